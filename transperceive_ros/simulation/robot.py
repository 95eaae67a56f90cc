"""A round differential-drive robot in the office, and what its sensors measure."""

from __future__ import annotations

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.types import RangeProfile
from transperceive_ros.simulation.colour_sensor import ColourSensor
from transperceive_ros.simulation.compositor import render
from transperceive_ros.simulation.depth_sensor import DepthSensor
from transperceive_ros.simulation.office import Office
from transperceive_ros.simulation.onboard import CAMERA, CAMERA_FROM_RADAR
from transperceive_ros.simulation.radar_sensor import RadarSensor

RADIUS_M, HEIGHT_M = 0.22, 0.55
START = poses.from_rpy((-3.3, -0.3, 0), (0, 0, 20))
BASE_FROM_CAMERA = poses.from_rpy((0.1, 0, 0.5), (0, 3, 0))
BASE_FROM_OPTICAL = BASE_FROM_CAMERA @ poses.BODY_FROM_OPTICAL
BASE_FROM_RADAR = BASE_FROM_CAMERA @ CAMERA_FROM_RADAR
BASE_FROM_LIDAR = poses.from_rpy((0, 0, 0.2))
LIDAR_BEARINGS_RAD, LIDAR_NOISE_M = np.linspace(-np.pi, np.pi, 720, endpoint=False), 0.01
TOP_SPEEDS, ACCELERATIONS = np.array([1.0, 2.5]), np.array([1.5, 4.0])  # ahead in m, round in rad
SLIP = 0.01  # of the wheels, which odometry does not see


class Robot:
    def __init__(self, seed: int = 0) -> None:
        self.world_from_base, self.odom_from_base = START.copy(), np.eye(4)
        self.speeds = np.zeros(2)
        self.furnish(seed, dark=False)

    def furnish(self, seed: int, dark: bool) -> None:
        """Another office of the same plan, and other specimens of each sensor."""
        self._rng = rng = np.random.default_rng(seed)
        self.office, self._slips = Office(rng), rng.normal(1, SLIP, 2)
        self._radar = RadarSensor.random(rng, range_offset_m=rng.uniform(-0.02, 0.02))
        self._colour, self._depth = ColourSensor.random(rng, dark), DepthSensor.random(rng, dark)

    def drive(self, wanted: np.ndarray, elapsed_s: float) -> str:
        """Moves on as near to the wanted speeds as it can. Gives what it hit: glass or solid."""
        self.office.pass_time(elapsed_s, self.world_from_base[:3, 3])
        most = ACCELERATIONS * elapsed_s
        self.speeds += (wanted.clip(-TOP_SPEEDS, TOP_SPEEDS) - self.speeds).clip(-most, most)
        here = self.world_from_base[:3, 3]
        there, hit = (self.world_from_base @ _step(self.speeds * elapsed_s))[:3, 3], ""
        for kind, edges in (("solid", self.office.solid_edges), ("glass", self.office.glass_edges)):
            before_m, after_m = (poses.distances_m(each, edges) for each in (here, there))
            if ((after_m < RADIUS_M) & (after_m < before_m)).any():
                self.speeds[0], hit = 0, kind
        self.world_from_base = self.world_from_base @ _step(self.speeds * elapsed_s)
        self.odom_from_base = self.odom_from_base @ _step(self.speeds * self._slips * elapsed_s)
        return hit

    def pictures(self, world_from_base: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Colour and depth, from where it was when they were taken."""
        pose = world_from_base @ BASE_FROM_OPTICAL
        seen = render(self.office.scene(pose[:3, 3]), CAMERA, pose)
        depth_m = self._depth.measure(seen.optical_depth_m, seen.stereo_failure, CAMERA, self._rng)
        return self._colour.capture(seen.radiance, self._rng), depth_m

    def radar(self, stamp_ns: int) -> RangeProfile:
        pose = self.world_from_base @ BASE_FROM_RADAR
        heard = self._radar.measure(self.office.scene(pose[:3, 3]), pose, stamp_ns, self._rng)
        return self._radar.with_leakage_subsweep(heard, self._rng)

    def lidar(self) -> np.ndarray:
        """The range at each bearing. It sees straight through glass."""
        lidar_from_world = poses.invert(self.world_from_base @ BASE_FROM_LIDAR)
        edges = poses.apply(lidar_from_world, self.office.solid_edges)
        starts, ends = (edges[..., 0] + 1j * edges[..., 1]).T
        # Turned so that a ray is the real axis, which an edge crosses or not.
        starts, ends = (np.outer(np.exp(-1j * LIDAR_BEARINGS_RAD), x) for x in (starts, ends))
        with np.errstate(divide="ignore", invalid="ignore"):
            ranges_m = (starts * ends.conj()).imag / (starts.imag - ends.imag)
        ranges_m[(starts.imag * ends.imag > 0) | ~(ranges_m > 0)] = np.inf
        return np.asarray(ranges_m.min(1) + self._rng.normal(0, LIDAR_NOISE_M, len(ranges_m)))


def _step(motion: np.ndarray) -> np.ndarray:
    ahead_m, turn_rad = motion
    chord_m = ahead_m * np.array([np.cos(turn_rad / 2), np.sin(turn_rad / 2), 0])
    return poses.from_rpy(chord_m, (0, 0, np.degrees(turn_rad)))
