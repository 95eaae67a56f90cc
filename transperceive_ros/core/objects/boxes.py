"""Upright boxes around objects."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses

_SIGNS = np.array(list(product((-0.5, 0.5), repeat=3)))
# The twelve pairs of corners that differ along one axis.
EDGES = np.argwhere(np.triu(abs(_SIGNS[:, None] - _SIGNS).sum(2) == 1))


@dataclass(frozen=True)
class Box:
    """`pose` is at its centre, with x along the longer level side and z up."""

    pose: np.ndarray
    size_m: np.ndarray

    @classmethod
    def around(cls, points: np.ndarray, up: np.ndarray) -> Box:
        """The upright one with the least footprint."""
        level = level_axes(up)
        flat = points @ level
        (x, y), sides, angle_deg = cv2.minAreaRect(flat[:, :2].astype(np.float32))
        yaw_deg = (angle_deg + 90 * (sides[1] > sides[0]) + 90) % 180 - 90
        low, high = flat[:, 2].min(), flat[:, 2].max()
        pose = poses.from_rpy((x, y, (low + high) / 2), (0, 0, yaw_deg))
        pose[:3] = level @ pose[:3]
        return cls(pose, np.array([max(sides), min(sides), high - low]))

    @property
    def centre(self) -> np.ndarray:
        return self.pose[:3, 3]

    @property
    def corners(self) -> np.ndarray:
        return poses.apply(self.pose, _SIGNS * self.size_m)

    def shares_ground(self, other: Box) -> bool:
        """Whether the other's centre lies within its footprint's ellipse."""
        offset_m = poses.apply(poses.invert(self.pose), other.centre)[:2]
        return bool(poses.length(offset_m / self.size_m[:2].clip(0.03)) < 0.5)

    def moved(self, pose: np.ndarray) -> Box:
        return Box(pose @ self.pose, self.size_m)


def level_axes(up: np.ndarray) -> np.ndarray:
    """As columns: two level directions, and up."""
    side = poses.unit(poses.cross(up, np.eye(3)[abs(up).argmin()]))
    return np.array([poses.cross(side, up), side, up]).T
