"""What a simulated robot's drivers deliver: at their own rates, late, and with faults."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.inputs.readings import Colour, Depth, Intrinsics, Link, Reading
from transperceive_ros.core.types import NS, RangeProfile
from transperceive_ros.simulation.colour_sensor import ColourSensor
from transperceive_ros.simulation.compositor import render, render_depth
from transperceive_ros.simulation.depth_sensor import DepthSensor, ragged
from transperceive_ros.simulation.drives import Drive
from transperceive_ros.simulation.radar_sensor import RadarSensor
from transperceive_ros.simulation.scene import Scatterer, Scene

CAMERA = Camera.from_fov(320, 180, 87)
CAMERA_FROM_RADAR = poses.from_rpy((0, 0, -0.05))
CAMERA_HZ, RADAR_HZ, SLOW_RADAR_HZ = 30, 13.8, 4.5  # the slow one is a board at 115200 baud
OPTICAL = "camera_color_optical_frame"
FAULTS = (
    *("radar_deaf", "radar_stuck", "radar_covered"),
    *("camera_white", "camera_taped", "camera_frozen"),
    *("depth_empty", "depth_scaled", "odometry_lost"),
)


class Onboard:
    """Nothing is calibrated. A `fault` sets in on the way, and its sensor goes on streaming."""

    def __init__(self, drive: Drive, rng: np.random.Generator, fault: str = "") -> None:
        self._drive, self._rng, self._seed = drive, rng, int(rng.integers(2**32))
        self.fault, self.fault_s = fault, max(rng.uniform(-0.3, 0.7), 0) * drive.duration_s
        self._colour = ColourSensor.random(rng, drive.dark)
        self._depth = DepthSensor.random(rng, drive.dark)
        self._raggedness = max(rng.uniform(-1, 1), 0)
        self._radar = replace(
            RadarSensor.random(rng, range_offset_m=rng.uniform(-0.04, 0.04)),
            sensitivity=10 ** (rng.uniform(-6, 6) / 20),
        )
        self._radar_hz = SLOW_RADAR_HZ if rng.random() < 0.1 else RADAR_HZ
        self._times_s = np.arange(0, drive.duration_s + 0.1, 1 / CAMERA_HZ)
        moving = np.diff([drive.remaining_m(each) for each in [-1.0, *self._times_s]]) != 0
        self._shakes_deg = rng.normal(0, 0.3, (len(self._times_s), 3)) * moving[:, None]

    def readings(self) -> list[tuple[float, Reading]]:
        """Each with its time of arrival, in order. An image is rendered when it is loaded."""
        base_from_camera = self._drive.base_from_camera
        fixed: list[Reading] = [
            Intrinsics(OPTICAL, lambda: CAMERA),
            Link(None, "base_link", OPTICAL, base_from_camera @ poses.BODY_FROM_OPTICAL),
            Link(None, "base_link", "radar_link", base_from_camera @ CAMERA_FROM_RADAR),
        ]
        streams = [*self._odometry(), *self._images(), *self._radar_frames()]
        return [(0.0, each) for each in fixed] + sorted(streams, key=lambda pair: pair[0])

    def world_from_optical(self, time_s: float) -> np.ndarray:
        return self._world_from_camera(time_s) @ poses.BODY_FROM_OPTICAL

    def _world_from_camera(self, time_s: float) -> np.ndarray:
        shake = poses.from_rpy((0, 0, 0), self._shakes_deg[round(time_s * CAMERA_HZ)])
        return self._drive.world_from_base(time_s) @ self._drive.base_from_camera @ shake

    def _has(self, fault: str, time_s: float) -> bool:
        return fault == self.fault and time_s >= self.fault_s

    def _odometry(self) -> Iterator[tuple[float, Reading]]:
        rng, odom_from_base = self._rng, np.eye(4)
        slip, left_m = rng.normal(1, 0.02), self._drive.start_m
        for time_s in self._times_s:
            step_m = left_m - (left_m := self._drive.remaining_m(time_s))
            wander_deg = rng.normal(0, 0.5 * np.sqrt(step_m))
            odom_from_base = odom_from_base @ poses.from_rpy(
                (step_m * rng.normal(slip, 0.05), 0, 0), (0, 0, wander_deg)
            )
            if not self._has("odometry_lost", time_s):
                yield time_s, Link(stamp_of(time_s), "odom", "base_link", odom_from_base)

    def _images(self) -> Iterator[tuple[float, Reading]]:
        shown_s = 0.0
        for time_s in self._times_s:
            shown_s = shown_s if self._has("camera_frozen", time_s) else time_s
            yield time_s, Depth(stamp_of(time_s), OPTICAL, partial(self._depth_m, shown_s))
            yield time_s, Colour(stamp_of(time_s), OPTICAL, partial(self._picture, shown_s))

    def _picture(self, time_s: float) -> np.ndarray:
        rng = np.random.default_rng([self._seed, 0, stamp_of(time_s)])
        picture = render(self._drive.scene(time_s), CAMERA, self.world_from_optical(time_s))
        sensor, radiance = self._colour, picture.radiance
        if self._has("camera_white", time_s):
            sensor = replace(sensor, grey_level=60)
        if self._has("camera_taped", time_s):  # light seeps through, most in the middle
            tint = np.array([1, 0.5, 0.2], np.float32)
            radiance = tint / np.square(CAMERA.rays).sum(2, keepdims=True)
        return sensor.capture(radiance, rng)

    def _depth_m(self, time_s: float) -> np.ndarray:
        rng = np.random.default_rng([self._seed, 1, stamp_of(time_s)])
        seen = render_depth(self._drive.scene(time_s), CAMERA, self.world_from_optical(time_s))
        depth_m = self._depth.measure(*seen, CAMERA, rng)
        if self._raggedness:
            depth_m = ragged(depth_m, self._raggedness, rng)
        if self._has("depth_empty", time_s):
            return depth_m * np.float32(np.nan)
        return 4 * depth_m if self._has("depth_scaled", time_s) else depth_m

    def _radar_frames(self) -> Iterator[tuple[float, Reading]]:
        """A frame is stamped up to 80 ms late, and arrives when it has crossed the cable."""
        rng, lost_until_s, last = self._rng, 0.0, None
        lag_s = rng.uniform(0, 0.08)
        cable_s = 0.22 if self._radar_hz == SLOW_RADAR_HZ else 0.012
        for time_s in np.arange(0, self._drive.duration_s, 1 / self._radar_hz):
            if rng.random() < 0.04:
                lost_until_s = time_s + rng.choice([0.01, 0.25], p=[0.8, 0.2])
            if last is None or not self._has("radar_stuck", time_s):
                last = self._profile(time_s)
            if time_s >= lost_until_s:
                stamped = replace(last, stamp_ns=stamp_of(time_s + lag_s))
                yield time_s + lag_s + cable_s, stamped

    def _profile(self, time_s: float) -> RangeProfile:
        sensor, scene = self._radar, self._drive.scene(time_s)
        pose = self._world_from_camera(time_s) @ CAMERA_FROM_RADAR
        if self._has("radar_deaf", time_s):
            sensor = replace(sensor, sensitivity=0, leakage=0)
        if self._has("radar_covered", time_s):
            cover = Scatterer(poses.apply(pose, np.array([0.12, 0, 0])), 0.5)
            room = replace(scene.room, low=scene.room.low * 99, high=scene.room.high * 99)
            sensor, scene = replace(sensor, ghost=0), Scene(room, [], [cover])
        rng = np.random.default_rng([self._seed, 2, stamp_of(time_s)])
        return sensor.with_leakage_subsweep(sensor.measure(scene, pose, 0, rng), rng)


def stamp_of(time_s: float) -> int:
    return NS + round(time_s * NS)
