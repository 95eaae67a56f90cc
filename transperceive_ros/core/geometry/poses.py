"""Rigid poses as 4x4 matrices. `a_from_b` takes a point in frame b to frame a."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

Vector = Sequence[float] | np.ndarray

# REP-103: body frames are x forward, y left, z up; optical frames x right, y down, z forward.
BODY_FROM_OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
OPTICAL_FROM_BODY = BODY_FROM_OPTICAL.T


def from_rpy(xyz_m: Vector, rpy_deg: Vector = (0, 0, 0)) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_euler("xyz", rpy_deg, degrees=True).as_matrix(), xyz_m
    return pose


def from_quaternion(xyz_m: Vector, xyzw: Vector) -> np.ndarray:
    """By hand, since TF brings a thousand a second and SciPy is slow on a single one."""
    scale = math.sqrt(2) / math.hypot(*xyzw)
    x, y, z, w = (scale * each for each in xyzw)
    return np.array(
        [
            [1 - y * y - z * z, x * y - z * w, x * z + y * w, xyz_m[0]],
            [x * y + z * w, 1 - x * x - z * z, y * z - x * w, xyz_m[1]],
            [x * z - y * w, y * z + x * w, 1 - x * x - y * y, xyz_m[2]],
            [0, 0, 0, 1],
        ]
    )


def quaternion(pose: np.ndarray) -> np.ndarray:
    return Rotation.from_matrix(pose[:3, :3]).as_quat()


def upright(pose: np.ndarray) -> np.ndarray:
    """The pose without its roll and pitch."""
    return from_rpy(pose[:3, 3], (0, 0, math.degrees(yaw_rad(pose))))


def yaw_rad(pose: np.ndarray) -> float:
    return math.atan2(pose[1, 0] - pose[0, 1], pose[0, 0] + pose[1, 1])


def invert(pose: np.ndarray) -> np.ndarray:
    inverse = np.eye(4)
    inverse[:3, :3] = pose[:3, :3].T
    inverse[:3, 3] = -pose[:3, :3].T @ pose[:3, 3]
    return inverse


def apply(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ pose[:3, :3].T + pose[:3, 3]


def components(vectors: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """An image of vectors along each of some axes: (rows, columns, 3) to (axes, rows, columns)."""
    flat = axes.astype(vectors.dtype) @ vectors.reshape(-1, 3).T
    return flat.reshape(len(axes), *vectors.shape[:2])


def as_vectors(planes: np.ndarray) -> np.ndarray:
    """The reverse view. Each plane stays whole in memory, which NumPy works through faster."""
    return planes.transpose(1, 2, 0)


def interpolate(start: np.ndarray, end: np.ndarray, fraction: float) -> np.ndarray:
    """The pose that far from `start` to `end`. A fraction above 1 extrapolates."""
    pose = start + fraction * (end - start)
    turn = cv2.Rodrigues(start[:3, :3].T @ end[:3, :3])[0]  # SciPy's is far slower on one pose
    pose[:3, :3] = start[:3, :3] @ cv2.Rodrigues(turn * fraction)[0]
    return pose


def unit(vectors: np.ndarray) -> np.ndarray:
    if vectors.ndim == 1:  # most are, and NumPy's overhead would be most of their time
        return vectors / max(math.hypot(*vectors.tolist()), 1e-9)
    return vectors / np.maximum(length(vectors), 1e-9)[..., None]


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def distances_m(point: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """From a point to each of some segments, (n, 2, 3), seen from above."""
    offsets, steps = point[:2] - edges[:, 0, :2], edges[:, 1, :2] - edges[:, 0, :2]
    shares = ((offsets * steps).sum(1) / np.square(steps).sum(1)).clip(0, 1)
    return length(offsets - shares[:, None] * steps)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For single vectors, on which NumPy's own takes ten times as long."""
    (ax, ay, az), (bx, by, bz) = a.tolist(), b.tolist()
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
