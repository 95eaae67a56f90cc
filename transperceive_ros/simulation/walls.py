"""Glass walls, doors, windows and their look-alikes: training data for GlassFormer."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.glass.prior import compute_prior
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.building import GLAZED, Builder, row_of_bays
from transperceive_ros.simulation.colour_sensor import ColourSensor
from transperceive_ros.simulation.compositor import Picture, render
from transperceive_ros.simulation.depth_sensor import DepthSensor
from transperceive_ros.simulation.radar_sensor import RadarSensor
from transperceive_ros.simulation.sample import Sample
from transperceive_ros.simulation.scene import Scene

VIEWS = 1
SIZES = [(424, 240), (384, 288), (320, 180), (320, 320)]
NOT_GLASS = ["open", "open", "open", "wall", "door", "poster", "screen"]


def samples(rng: np.random.Generator, assets: Assets) -> Iterator[Sample]:
    mobile = rng.random() < 0.5  # else a hand-held camera, or one on a tall robot
    distance_m, yaw_deg = (
        np.exp(rng.uniform(np.log(0.7), np.log(5))),
        np.clip(rng.normal(0, 28), -70, 70),
    )
    aim = poses.from_rpy((0, rng.normal(0, 0.4), 0), (0, 0, yaw_deg))
    height_m, tilt_deg = (
        (rng.uniform(0.25, 0.9), (0, rng.normal(0, 3), 0))
        if mobile
        else (rng.uniform(1, 1.7), rng.normal(0, (3, 10, 5)))
    )
    world_from_body = aim @ poses.from_rpy((-distance_m, 0, height_m), tilt_deg)
    yield photograph(rng, _scene(rng, assets, world_from_body[:3, 3]), world_from_body, mobile)


def photograph(
    rng: np.random.Generator,
    scene: Scene,
    world_from_body: np.ndarray,
    mobile: bool,
    render: Callable[[Scene, Camera, np.ndarray], Picture] = render,
    camera: Camera | None = None,
    dark_share: float = 0.12,
) -> Sample:
    """A view with its labels, and the prior that the pipeline makes of its depth and radar."""
    camera = camera or Camera.from_fov(
        *SIZES[rng.choice(4, p=[0.4, 0.35, 0.15, 0.1])],
        rng.uniform(65, 92) if mobile else rng.uniform(50, 85),
    )
    dark = rng.random() < dark_share
    picture = render(scene, camera, world_from_body @ poses.BODY_FROM_OPTICAL)
    colour = ColourSensor.random(rng, dark).capture(picture.radiance, rng)
    depth_m = DepthSensor.random(rng, dark).measure(
        picture.optical_depth_m, picture.stereo_failure, camera, rng
    )
    # One radar in ten is badly mounted, so that the network meets priors that mislead.
    offset_m = rng.normal(0, 0.25 if rng.random() < 0.1 else 0.015)
    radar = RadarSensor.random(rng, offset_m).measure(scene, world_from_body, 0, rng)
    settings = Settings().updated({"mount.range_tolerance_m": rng.choice([0.03, 0.08])})
    prior = compute_prior(
        analyse(Frame(0, colour, camera=camera, depth_m=depth_m, radar=radar), settings)
    )
    opening = None if picture.opening is None else picture.opening * np.uint8(255)
    return Sample(colour, picture.mask, camera, prior, sensor_depth_m=depth_m, opening=opening)


def _scene(rng: np.random.Generator, assets: Assets, viewpoint: np.ndarray) -> Scene:
    half_width_m = abs(viewpoint[1]) + rng.uniform(2, 7)
    builder = Builder(rng, assets, half_width_m, viewpoint)
    layout = rng.choice(["bare", "glass_free", "glazed", "mixed"], p=[0.12, 0.25, 0.38, 0.25])
    if layout != "bare":
        count = rng.integers(1, 9)
        glass = rng.choice(GLAZED, p=[0.7, 0.16, 0.06, 0.08])
        glazed_share = {"glass_free": 0, "glazed": 1, "mixed": 0.65}[layout]
        kinds = [
            glass if rng.random() < glazed_share else rng.choice(NOT_GLASS) for _ in range(count)
        ]
        if layout == "glass_free":
            # Rows of empty frames are rare in buildings, and would teach that frames mean nothing.
            kinds = [
                kind if kind != "open" or i % 3 == count // 2 % 3 or rng.random() < 0.15 else "wall"
                for i, kind in enumerate(kinds)
            ]
        sill_m = rng.uniform(0.3, 1.1) if "open" not in kinds and rng.random() < 0.35 else 0
        post_m = (
            rng.uniform(0.025, 0.12)
            if rng.random() < (0.5 if layout == "glass_free" else 0.8)
            else 0
        )
        bays = row_of_bays(kinds, rng.uniform(0.6, 1.7) * rng.uniform(0.8, 1.25, count), count // 2)
        builder.partition(bays, post_m, sill_m, rng.uniform(2, 2.9), walled=rng.random() < 0.85)
    if rng.random() < 0.25:
        builder.side_walls(abs(viewpoint[1]) + rng.uniform(0.5, 2), (-8, rng.choice([0, 8])))
    for _ in range(rng.integers(4)):
        x_m, y_m = rng.uniform(-2.5, 3), rng.uniform(-3, 3)
        if abs(x_m) > 0.5 and np.hypot(x_m - viewpoint[0], y_m - viewpoint[1]) > 1.1:
            (builder.pole if rng.random() < 0.35 else builder.furniture)(x_m, y_m)
    return builder.scene
