"""Glassware and clutter on a table, path-traced: training data for MODEST."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.simulation import pathtracer as pt
from transperceive_ros.simulation.assets import Assets, random_colour
from transperceive_ros.simulation.colour_sensor import ColourSensor
from transperceive_ros.simulation.depth_sensor import measure_glassware
from transperceive_ros.simulation.glassware import HELD_OUT_SHAPES, SHAPES, Vessel
from transperceive_ros.simulation.sample import Sample

SIZE = (490, 308)
VIEWS = 4  # a scene takes about as long to compile as to render
PATHS_ON_THINGS = 350_000  # shared among the pixels that show glassware or clutter


@dataclass
class Setting:
    """Mitsuba shapes. The table's top is the plane z = 0."""

    furniture: list[Any]
    clutter: list[Any] = field(default_factory=list)
    vessels: list[list[Any]] = field(default_factory=list)  # each one's glass, then what is on it


def samples(rng: np.random.Generator, assets: Assets) -> Iterator[Sample]:
    setting = Setting(table(rng, assets))
    lay(rng, assets, setting, [True] * rng.integers(2, 9) + [False] * rng.integers(1, 7), 0.3)
    views = (
        (Camera.from_fov(*SIZE, rng.uniform(52, 88)), viewpoint(rng, (0.42, 1.2), (14, 70)))
        for _ in range(VIEWS)
    )
    return photographs(rng, assets, setting, views)


def photographs(
    rng: np.random.Generator,
    assets: Assets,
    setting: Setting,
    views: Iterable[tuple[Camera, np.ndarray]],
) -> Iterator[Sample]:
    # A bare sun would only add sampling noise.
    sky = np.minimum(cv2.pyrDown(assets.panorama(rng).radiance), 6) + rng.uniform(0, 0.3)
    opaque = setting.furniture + setting.clutter
    stage = pt.Stage([*opaque, *chain(*setting.vessels), pt.environment(sky, rng.uniform(0, 360))])
    layers = [pt.Stage(shapes) for shapes in (opaque, *setting.vessels)]
    solid = pt.Stage(opaque + [part for parts in setting.vessels for part in parts[1:]])
    bare, stereo_rng = pt.Stage(setting.furniture), rng.spawn(1)[0]
    for camera, pose in views:
        depths_m = np.array([layer.depth_m(camera, pose) for layer in layers])
        instances, depth_m = depths_m.argmin(0).astype(np.uint8), depths_m.min(0)
        things = depth_m < bare.depth_m(camera, pose)
        paths = int(np.clip(PATHS_ON_THINGS / (things.sum() + 1), 10, 40))
        radiance = stage.radiance(camera, pose, things, paths)
        colour = cv2.bilateralFilter(ColourSensor.random(rng).capture(radiance, rng), 5, 22, 2)
        sensed_m = measure_glassware(
            depth_m, solid.depth_m(camera, pose), instances, camera, stereo_rng
        )
        height_m = pose[2, 3] + np.where(instances, depth_m, np.nan) * (camera.rays @ pose[2, :3])
        mask = (instances > 0) * np.uint8(255)
        yield Sample(colour, mask, camera, None, depth_m, sensed_m, height_m.clip(0.001), instances)


def viewpoint(
    rng: np.random.Generator,
    distances_m: tuple[float, float],
    elevations_deg: tuple[float, float],
    headings_deg: tuple[float, float] = (0, 360),
) -> np.ndarray:
    distance_m = np.exp(rng.uniform(*np.log(distances_m)))
    angles_deg = (rng.normal(0, 4), rng.uniform(*elevations_deg), rng.uniform(*headings_deg))
    target = poses.from_rpy((*rng.normal(0, 0.06, 2), 0.05), angles_deg)
    return target @ poses.from_rpy((-distance_m, 0, 0)) @ poses.BODY_FROM_OPTICAL


def finish(rng: np.random.Generator, assets: Assets) -> pt.Plugin:
    return pt.surface(pt.bitmap(assets.texture(rng), rng.uniform(1, 4)), rng.random() < 0.4)


def table(rng: np.random.Generator, assets: Assets) -> list[Any]:
    half_m = (*rng.uniform(0.4, 0.9, 2), 0.02)
    return [
        pt.primitive("cube", poses.from_rpy((0, 0, -0.02)), half_m, finish(rng, assets)),
        pt.primitive("rectangle", poses.from_rpy((0, 0, -0.75)), (3, 3, 1), finish(rng, assets)),
    ]


def lay(
    rng: np.random.Generator,
    assets: Assets,
    setting: Setting,
    transparent: list[bool],
    spread_m: float,
) -> None:
    """Put a thing on the table for each entry of `transparent`, unless its spot is taken."""
    taken: list[tuple[np.ndarray, float]] = []
    for clear in transparent:
        vessel = Vessel.random(
            rng, rng.choice(list(HELD_OUT_SHAPES if assets.held_out else SHAPES))
        )
        pose, reach_m = _rest(rng, vessel)
        spot = rng.uniform(-spread_m, spread_m, 2)
        if any(np.hypot(*(spot - other)) < reach_m + margin for other, margin in taken):
            continue
        taken.append((spot, reach_m))
        pose[:2, 3] += spot
        if clear:
            setting.vessels.append(_transparent_vessel(rng, vessel, pose))
        elif rng.random() < 0.4:
            half_m = (reach_m, reach_m * rng.uniform(0.4, 1), rng.uniform(0.005, 0.07))
            box = poses.from_rpy((*spot, half_m[2]), (0, 0, rng.uniform(0, 180)))
            setting.clutter.append(pt.primitive("cube", box, half_m, finish(rng, assets)))
        else:
            metal = {"type": "roughconductor", "material": "Al", "alpha": rng.uniform(0.05, 0.3)}
            glaze = pt.surface(pt.rgb(random_colour(rng, rng.random())), glossy=True)
            setting.clutter.append(
                pt.mesh(vessel.solid(0.003, 0.1), pose, metal if rng.random() < 0.25 else glaze)
            )


def _rest(rng: np.random.Generator, vessel: Vessel) -> tuple[np.ndarray, float]:
    """A pose on the table, upright, lying or upside down, and the radius that it takes up."""
    roll_deg = rng.choice([0, 90, 180], p=[0.62, 0.28, 0.1])
    pose = poses.from_rpy((0, 0, 0), (roll_deg, 0, rng.uniform(0, 360)))
    vertices = poses.apply(pose, vessel.skin()[0])
    centre = (vertices.min(0) + vertices.max(0)) / 2
    pose[:3, 3] = -centre[0], -centre[1], 0.0005 - vertices[:, 2].min()
    return pose, 0.85 * float(poses.length((vertices - centre)[:, :2]).max())


def _transparent_vessel(rng: np.random.Generator, vessel: Vessel, pose: np.ndarray) -> list[Any]:
    """Thin plastic or thick glass, perhaps with water, a cap or a label."""
    tint = pt.rgb(1 - rng.random(3) * rng.choice([0.01, 0.12], p=[0.85, 0.15]))
    if rng.random() < 0.45:
        film = {
            "type": "thindielectric",
            "int_ior": rng.uniform(1.45, 1.9),
            "specular_transmittance": tint,
        }
        haze = pt.surface(pt.rgb(0.9))
        plastic = {"type": "blendbsdf", "weight": rng.uniform(0, 0.4) ** 2, "a": film, "b": haze}
        parts = [pt.mesh(vessel.skin(), pose, plastic)]
    else:
        filled = pose[2, 2] > 0.9 and rng.random() < 0.25
        body = vessel.solid(
            rng.uniform(0.001, 0.004), rng.uniform(0.3, 0.8) if filled else rng.uniform(0.02, 0.1)
        )
        parts = [pt.mesh(body, pose, {"type": "dielectric", "specular_transmittance": tint})]
    print_colour = pt.surface(pt.rgb(random_colour(rng, rng.random())))
    if vessel.radius_m[-1] < 0.6 * vessel.radius_m.max() and rng.random() < 0.35:
        parts.append(pt.mesh(vessel.cap(), pose, print_colour))
    if rng.random() < 0.06:
        parts.append(pt.mesh(vessel.skin(0.3, 0.55, 0.0005), pose, print_colour))
    return parts
