"""Where each frame was taken, in the frame of the glass map: z up, and with no jumps."""

from __future__ import annotations

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.types import NS

JUMP_M, MAX_SPEED_M_S = 0.5, 3.0
JUMP_RAD, MAX_TURN_RAD_S = 0.5, 6.0
UPRIGHT = 0.9  # the cosine of a tilt


class Odometer:
    def __init__(self) -> None:
        self._map_from_odom: np.ndarray | None = None
        self._last: tuple[int, np.ndarray] | None = None
        self.since_ns = 0  # earlier poses are from before a jump

    def advance(self, stamp_ns: int, odom_from_level: np.ndarray) -> np.ndarray:
        """`map_from_level` of the next frame in time."""
        pose = self.place(odom_from_level)
        last_ns, last = self._last or (stamp_ns, pose)
        step, elapsed_s = poses.invert(last) @ pose, abs(stamp_ns - last_ns) / NS
        if (
            poses.length(step[:3, 3]) > JUMP_M + MAX_SPEED_M_S * elapsed_s
            or abs(poses.yaw_rad(step)) > JUMP_RAD + MAX_TURN_RAD_S * elapsed_s
        ):
            # Odometry has restarted. The robot is where it was, and so is the glass before it.
            self._map_from_odom = last @ poses.invert(pose) @ self._map_from_odom
            pose, self.since_ns = last, stamp_ns
        self._last = stamp_ns, pose
        return pose

    def place(self, odom_from_level: np.ndarray) -> np.ndarray:
        if self._map_from_odom is None:
            # Odometry is z-up by REP-105, but a camera's own tracker may start at any tilt.
            upright = odom_from_level[2, 2] > UPRIGHT
            self._map_from_odom = np.eye(4) if upright else poses.invert(odom_from_level)
        return poses.upright(self._map_from_odom @ odom_from_level)

    @property
    def odom_from_map(self) -> np.ndarray:
        """For a view from above. Where odometry is tilted, the map's own frame stands in for it."""
        if self._map_from_odom is None or self._map_from_odom[2, 2] < UPRIGHT:
            return np.eye(4)
        return poses.upright(poses.invert(self._map_from_odom))
