"""Which way is up in a depth image, and where the floor is."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera

MIN_FLOOR_PX = 150
MAX_TILT_DEG = 12  # of the floor, from what the mount or the walls give
MAX_PITCH_DEG = 50  # beyond this, an unknown camera's floor is taken for a wall
OPTICAL_UP = np.array([0, -1.0, 0])
STIFFNESS = np.diag([0.1, 0, 0.01])  # cameras are rarely rolled, and often pitched
TRIPLES = np.random.default_rng(0).random((96, 3))  # the same for every frame


@dataclass(frozen=True)
class Level:
    level_from_optical: np.ndarray
    floor_z_m: float | None  # measured if the floor is in view, else from the mount
    lowest_z_m: float | None = None  # of a flat plane in view that has nothing below it


def level(
    camera: Camera, depth_m: np.ndarray, normals: np.ndarray, base_from_optical: np.ndarray | None
) -> Level:
    if base_from_optical is None:
        up, floor_z_m = _up_from_planes(camera, depth_m), None
    else:
        up = base_from_optical[2, :3]
        floor_z_m = -float(base_from_optical[2, 3]) if base_from_optical[2, 3] > 0 else None
    if (flat := _flat_plane(camera, depth_m, normals, up)) is None:
        return Level(_level_frame(up), floor_z_m)
    normal, z_m = flat
    drops = poses.components(camera.rays, normal[None])[0] * depth_m / z_m
    lowest = z_m < 0 and np.sum(drops > 1.25) < np.sum(abs(drops - 1) < 0.05) / 3
    # A table is flat too. The mount tells it from the floor, or else what lies below it does.
    if lowest if floor_z_m is None else z_m < floor_z_m + 0.15:
        up, floor_z_m = normal, z_m
    return Level(_level_frame(up), floor_z_m, z_m if lowest else None)


def _up_from_planes(camera: Camera, depth_m: np.ndarray) -> np.ndarray:
    """The direction that best makes the largest planes either upright or flat."""
    pixels = np.flatnonzero(depth_m < 5)
    pixels = pixels[:: len(pixels) // 800 + 1]
    rays, inverse = camera.rays.reshape(-1, 3)[pixels].astype(float), 1 / depth_m.ravel()[pixels]
    costs = STIFFNESS.copy()
    for _ in range(3):
        if len(rays) < 50:
            break
        triples = (TRIPLES * len(rays)).astype(int)
        triples = triples[abs(np.linalg.det(rays[triples])) > 1e-3]
        if not len(triples):
            break
        # A plane's inverse depth is linear in the ray, and its normal is the gradient.
        guesses = np.linalg.solve(rays[triples], inverse[triples, None])[..., 0]
        slopes = guesses[(abs(guesses @ rays.T / inverse - 1) < 0.015).sum(1).argmax()]
        for _ in range(2):
            held = abs(rays @ slopes / inverse - 1) < 0.025
            slopes = np.linalg.lstsq(rays[held], inverse[held], rcond=None)[0]
        normal = poses.unit(slopes)
        flat = abs(normal @ OPTICAL_UP) > math.cos(math.radians(MAX_PITCH_DEG))
        along = np.outer(normal, normal)
        costs += (held.sum() / len(pixels)) ** 2 * 10 * (np.eye(3) - along if flat else along)
        rays, inverse = rays[~held], inverse[~held]
    up = np.linalg.eigh(costs)[1][:, 0]
    return np.asarray(up * math.copysign(1, up @ OPTICAL_UP))


def _flat_plane(
    camera: Camera, depth_m: np.ndarray, normals: np.ndarray, up: np.ndarray
) -> tuple[np.ndarray, float] | None:
    """The normal of the largest plane that faces up, and its height over the camera."""
    facing = poses.components(normals, up[None]) < -math.cos(math.radians(2 * MAX_TILT_DEG))
    flat = np.flatnonzero(facing & (depth_m < 5))
    if len(flat) < MIN_FLOOR_PX:
        return None
    every = max(len(flat) // 600, 1)
    flat = flat[::every]
    points = camera.rays.reshape(-1, 3).take(flat, 0) * depth_m.take(flat)[:, None]
    chosen = np.arange(24) * (len(flat) - 1) // 23
    seeds = normals.reshape(-1, 3)[flat[chosen]]
    held = abs(seeds @ points.T - (points[chosen] * seeds).sum(1, keepdims=True)) < 0.03
    if (plane := _broad_plane(points, held[held.sum(1).argmax()], MIN_FLOOR_PX / every)) is None:
        return None
    normal = plane[0] * math.copysign(1, plane[0] @ up)
    level_enough = normal @ up > math.cos(math.radians(MAX_TILT_DEG))
    return (normal, float(normal @ plane[1])) if level_enough else None


def _broad_plane(
    points: np.ndarray, inliers: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """The normal and centre of the plane that a guess grows into, if enough points hold it."""
    for _ in range(3):
        if (count := np.count_nonzero(inliers)) < 3:
            return None
        [centre], axes, variances = cv2.PCACompute2(points.compress(inliers, 0), np.zeros(0))
        slack_m = 0.02 + math.sqrt(max(variances[2, 0], 0) * count / len(points))
        before, inliers = inliers, abs(points @ axes[2] - centre @ axes[2]) <= slack_m
        if (before == inliers).all():
            break
    broad = np.count_nonzero(inliers) >= least and variances[1, 0] > 0.04**2
    return (axes[2], centre) if broad else None


def _level_frame(up: np.ndarray) -> np.ndarray:
    # The image's x axis stays horizontal even when the camera looks straight down.
    sideways = np.array([1.0, 0, 0]) if abs(up[0]) < 0.7 else np.array([-up[1], up[0], 0])
    ahead = poses.unit(poses.cross(up, sideways))
    pose = np.eye(4)
    pose[:3, :3] = ahead, poses.cross(up, ahead), up
    return pose
