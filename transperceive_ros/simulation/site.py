"""One building to try `adapt` on: a recording without labels, and other views with true masks."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from transperceive_ros.core import poses
from transperceive_ros.core.camera import Camera
from transperceive_ros.core.images import UNLABELLED
from transperceive_ros.core.types import NS, Frame
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.building import Builder, row_of_bays
from transperceive_ros.simulation.colour_sensor import ColourSensor
from transperceive_ros.simulation.compositor import render
from transperceive_ros.simulation.depth_sensor import DepthSensor
from transperceive_ros.simulation.folder_writer import write_folder
from transperceive_ros.simulation.radar_sensor import RadarSensor
from transperceive_ros.simulation.sample import Sample
from transperceive_ros.simulation.scene import Scene

CAMERA = Camera.from_fov(424, 240, 87)
BAYS = ["clear", "clear", "open", "clear", "wall", "clear", "clear"]
FRAMES, RATE_HZ, TEST_VIEWS, HEIGHT_M = 200, 4, 50, 0.6


def write_site(assets_folder: Path, out: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    builder = Builder(rng, Assets(assets_folder, held_out=True), 7, np.array([-2.0, 0]))
    builder.partition(row_of_bays(BAYS, np.full(len(BAYS), 1.2), 3), rng.uniform(0.04, 0.09))
    scene, colour = builder.scene, ColourSensor.random(rng)
    write_folder(_patrol(scene, colour, rng), out / "recording", digits=3)
    for number in range(TEST_VIEWS):
        body = poses.from_rpy(
            (rng.uniform(-4, -1), rng.uniform(-3, 3), HEIGHT_M), (0, 0, rng.uniform(-60, 60))
        )
        picture = render(scene, CAMERA, body @ poses.BODY_FROM_OPTICAL)
        mask = (picture.glass * 255 + picture.unlabelled * UNLABELLED).astype(np.uint8)
        Sample(colour.capture(picture.radiance, rng), mask).save(out / "test", f"{number:03d}")


def _patrol(scene: Scene, colour: ColourSensor, rng: np.random.Generator) -> Iterator[Frame]:
    """Along the partition, to and fro, and looking about, with odometry that drifts."""
    depth, radar, drift = DepthSensor.random(rng, dark=False), RadarSensor.random(rng), np.eye(4)
    for number, share in enumerate(np.linspace(0, 1, FRAMES)):
        place = (-2.2 + np.sin(25 * share), -3.6 + 7.2 * share, HEIGHT_M)
        body = poses.from_rpy(place, (0, 0, 45 * np.sin(40 * share)))
        drift = drift @ poses.from_rpy((*rng.normal(0, 0.002, 2), 0), (0, 0, rng.normal(0, 0.05)))
        picture, stamp_ns = (
            render(scene, CAMERA, body @ poses.BODY_FROM_OPTICAL),
            NS + number * NS // RATE_HZ,
        )
        yield Frame(
            stamp_ns,
            colour.capture(picture.radiance, rng),
            camera=CAMERA,
            depth_m=depth.measure(picture.optical_depth_m, picture.stereo_failure, CAMERA, rng),
            radar=radar.measure(scene, body, stamp_ns, rng),
            odom_from_optical=drift @ body @ poses.BODY_FROM_OPTICAL,
        )
