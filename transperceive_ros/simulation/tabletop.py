"""Glassware and clutter on a table, path-traced: training data for MODEST."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.simulation import pathtracer as pt
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.colour_sensor import ColourSensor
from transperceive_ros.simulation.glassware_depth import Response, measure_glassware
from transperceive_ros.simulation.sample import Layout, Sample
from transperceive_ros.simulation.table_setting import Setting

SIZE = (392, 252)
VIEWS = 4  # a scene takes about as long to compile as to render
PATHS_ON_THINGS = 200_000  # shared among the pixels that show glassware or clutter
View = tuple[Camera, np.ndarray]


def samples(rng: np.random.Generator, assets: Assets) -> Iterator[Sample]:
    setting, small = Setting(rng, assets), rng.random() < 0.25
    things = [True] * rng.integers(2, 9) + [False] * rng.integers(1, 7)
    setting.lay(things, 0.25, 0.08 if small else 1)
    views = ((lens(rng, (40, 85)), viewpoint(rng, (0.42, 1.1), (14, 75))) for _ in range(VIEWS))
    return photographs(setting, views)


def photographs(setting: Setting, views: Iterable[View]) -> Iterator[Sample]:
    rng, glassware = setting.rng, setting.glassware
    # A bare sun would only add sampling noise.
    sky = np.minimum(cv2.pyrDown(setting.assets.panorama(rng).radiance), 6) + rng.uniform(0, 0.3)
    opaque = setting.furniture + setting.clutter + setting.shiny
    bodies, trimmings = (
        [x for each in glassware for x in each.parts[cut]] for cut in np.s_[:1, 1:]
    )
    stage = pt.Stage([*opaque, *bodies, *trimmings, pt.environment(sky, rng.uniform(0, 360))])
    layers = [pt.Stage(shapes) for shapes in (opaque, *(each.parts for each in glassware))]
    envelopes = [pt.Stage([each.envelope]) for each in glassware]
    bare, solid = pt.Stage(setting.furniture), pt.Stage(opaque + trimmings)
    matte = pt.Stage(setting.furniture + setting.clutter)
    bottoms_m = np.array([np.nan, *(each.box.corners[:, 2].min() for each in glassware)])
    stereo_rng = rng.spawn(1)[0]
    response = Response.random(stereo_rng, len(layers))
    for camera, pose in views:
        depths_m = np.array([layer.depth_m(camera, pose) for layer in layers])
        instances, depth_m = depths_m.argmin(0).astype(np.uint8), depths_m.min(0)
        things = depth_m < bare.depth_m(camera, pose)
        paths = int(np.clip(PATHS_ON_THINGS / (things.sum() + 1), 10, 40))
        colour = ColourSensor.random(rng).capture(stage.radiance(camera, pose, things, paths), rng)
        shiny = (instances == 0) & (depth_m < matte.depth_m(camera, pose))
        behind_m = solid.depth_m(camera, pose)
        z_m = pose[2, 3] + np.where(instances, depth_m, 0) * (camera.rays @ pose[2, :3])
        yield Sample(
            _denoised(colour, paths, rng),
            (instances > 0) * np.uint8(255),
            camera,
            depth_m=depth_m,
            sensor_depth_m=measure_glassware(
                depth_m, behind_m, instances, shiny, response, camera, stereo_rng
            ),
            height_m=(z_m - bottoms_m[instances]).clip(0.001),
            instances=instances,
            envelope_m=_envelope_m(envelopes, instances, camera, pose),
            layout=Layout(pose, [x.box for x in glassware], [x.aloft for x in glassware]),
        )


def lens(rng: np.random.Generator, fields_deg: tuple[float, float]) -> Camera:
    """MODEST is shown a window of the image, whose pixels are seldom square once it is resized."""
    camera = Camera.from_fov(*SIZE, rng.uniform(*fields_deg))
    return replace(camera, fy=camera.fx * rng.uniform(0.85, 1.17))


def viewpoint(
    rng: np.random.Generator,
    distances_m: tuple[float, float],
    elevations_deg: tuple[float, float],
    headings_deg: tuple[float, float] = (0, 360),
) -> np.ndarray:
    distance_m = np.exp(rng.uniform(*np.log(distances_m)))
    angles_deg = (rng.normal(0, 4), rng.uniform(*elevations_deg), rng.uniform(*headings_deg))
    return aimed((*rng.normal(0, 0.06, 2), 0.05), angles_deg, distance_m)


def aimed(target: poses.Vector, rpy_deg: poses.Vector, distance_m: float) -> np.ndarray:
    back = poses.from_rpy((-distance_m, 0, 0))
    return poses.from_rpy(target, rpy_deg) @ back @ poses.BODY_FROM_OPTICAL


def _denoised(colour: np.ndarray, paths: int, rng: np.random.Generator) -> np.ndarray:
    """More glass leaves fewer paths a pixel, and real glass has no speckle."""
    if paths > 25:
        return cv2.bilateralFilter(colour, 5, 22, 2)
    strength = rng.uniform(4, 9)
    return cv2.fastNlMeansDenoisingColored(colour, None, strength, strength, 5, 9)


def _envelope_m(
    envelopes: list[pt.Stage], instances: np.ndarray, camera: Camera, pose: np.ndarray
) -> np.ndarray:
    """The depths at which each object's rays enter and leave it."""
    depths_m, beyond_m = np.full((2, *instances.shape), np.nan, np.float32), 5.0
    for number, envelope in enumerate(envelopes, start=1):
        if (own := instances == number).any():
            rays = camera.rays[own] @ pose[:3, :3].T
            ways, eye = poses.unit(rays), np.broadcast_to(pose[:3, 3], rays.shape)
            ranges_m = envelope.meet(
                np.array([eye, eye + beyond_m * ways]), np.array([ways, -ways])
            )
            entry_m, back_m = ranges_m[0]
            depths_m[:, own] = np.array([entry_m, beyond_m - back_m]) / poses.length(rays)
    return np.where(np.isfinite(depths_m), depths_m, np.nan)
