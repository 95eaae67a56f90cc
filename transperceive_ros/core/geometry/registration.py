"""Depth from the depth camera's viewpoint, moved to the colour camera's."""

from __future__ import annotations

import cv2
import numpy as np

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera


def register(
    depth_m: np.ndarray, source: Camera, target: Camera, target_from_source: np.ndarray
) -> np.ndarray:
    valid = np.isfinite(depth_m)
    points = poses.apply(
        target_from_source.astype(np.float32), source.rays[valid] * depth_m[valid, None]
    )
    # Projected onto a finer image, points would leave gaps between them.
    scale = min(0.95 * source.fx / target.fx, 1)
    coarse = target.resized(round(target.width * scale), round(target.height * scale))
    rows, columns, inside = coarse.project(points)
    nearest_m = np.full(coarse.width * coarse.height, np.inf, np.float32)
    np.minimum.at(nearest_m, (rows * coarse.width + columns)[inside], points[inside, 2])
    nearest_m[np.isinf(nearest_m)] = np.nan
    return cv2.resize(
        nearest_m.reshape(coarse.height, coarse.width),
        target.size,
        interpolation=cv2.INTER_NEAREST_EXACT,
    )


def rescale_aligned(depth_m: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Depth that shares the colour camera's viewpoint, at its size."""
    height, width = depth_m.shape
    if not same_shape((width, height), size):
        raise UserError(
            f"Depth ({width}x{height}) and colour ({size[0]}x{size[1]}) differ in shape: align "
            "depth to colour."
        )
    return (
        depth_m
        if (width, height) == size
        else cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT)
    )


def same_shape(a: tuple[int, int], b: tuple[int, int]) -> bool:
    return abs(a[0] * b[1] / (a[1] * b[0]) - 1) < 0.015
