"""One building to try `adapt` on: a recording without labels, and other views with true masks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.glass.prior import compute_prior
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.settings import Settings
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
    robot = _Robot(builder.scene, rng)
    write_folder(robot.patrol(), out / "recording", digits=3)
    for number in range(TEST_VIEWS):
        body = poses.from_rpy(
            (rng.uniform(-4, -1), rng.uniform(-3, 3), HEIGHT_M), (0, 0, rng.uniform(-60, 60))
        )
        frame, mask = robot.look(body, stamp_ns=0)
        prior = compute_prior(analyse(frame, Settings()))
        Sample(frame.colour, mask, CAMERA, prior).save(out / "test", f"{number:03d}")


class _Robot:
    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        self._scene, self._rng, self._colour = scene, rng, ColourSensor.random(rng)
        self._depth, self._radar = DepthSensor.random(rng, dark=False), RadarSensor.random(rng)

    def patrol(self) -> Iterator[Frame]:
        """Along the partition, to and fro, and looking about, with odometry that drifts."""
        rng, drift = self._rng, np.eye(4)
        for number, share in enumerate(np.linspace(0, 1, FRAMES)):
            place = (-2.2 + np.sin(25 * share), -3.6 + 7.2 * share, HEIGHT_M)
            body = poses.from_rpy(place, (0, 0, 45 * np.sin(40 * share)))
            slip = poses.from_rpy((*rng.normal(0, 0.002, 2), 0), (0, 0, rng.normal(0, 0.05)))
            drift = drift @ slip
            frame, _ = self.look(body, NS + number * NS // RATE_HZ)
            yield replace(frame, odom_from_optical=drift @ body @ poses.BODY_FROM_OPTICAL)

    def look(self, world_from_body: np.ndarray, stamp_ns: int) -> tuple[Frame, np.ndarray]:
        """What the sensors give, and the true mask."""
        picture = render(self._scene, CAMERA, world_from_body @ poses.BODY_FROM_OPTICAL)
        rng = self._rng
        frame = Frame(
            stamp_ns,
            self._colour.capture(picture.radiance, rng),
            camera=CAMERA,
            depth_m=self._depth.measure(
                picture.optical_depth_m, picture.stereo_failure, CAMERA, rng
            ),
            radar=self._radar.measure(self._scene, world_from_body, stamp_ns, rng),
        )
        return frame, picture.mask
