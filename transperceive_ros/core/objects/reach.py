"""The parts of an image that are worth a look for glassware."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.ndimage import binary_opening

from transperceive_ros.core.geometry.camera import WHOLE, Window, subsample
from transperceive_ros.core.objects.supports import find_support
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame

GRID_WIDTH_PX = 80
TALLEST_M = 0.3
LARGE_HOLE = 0.1  # of the image: a black table, or something too near to measure
MARGIN_SHARE = 0.05  # of the image's width, around objects
MAX_SHARE = 0.8  # of the image: a larger window would show little more detail than the whole


def reachable_window(frame: Frame, settings: Settings, least_px: tuple[int, int]) -> Window | None:
    """It is no smaller than `least_px`, and of that shape. None if nothing is in reach."""
    if frame.depth_m is None or frame.camera is None:
        return WHOLE
    stride = max(frame.camera.width // GRID_WIDTH_PX, 1)
    depth_m, rays = subsample(frame.depth_m, stride), subsample(frame.camera.rays, stride)
    near = _without_specks(depth_m < settings.objects.max_range_m)
    _, _, holes, _ = cv2.connectedComponentsWithStats(_without_specks(np.isnan(depth_m)).view("u1"))
    unmeasured = holes[1:][holes[1:, cv2.CC_STAT_AREA] > LARGE_HOLE * depth_m.size]
    if not near.any():
        return WHOLE if len(unmeasured) else None
    cells = np.argwhere(near)
    table = find_support(cells, rays, depth_m, cells.mean(0), GRID_WIDTH_PX, settings)
    if table is None:
        return WHOLE

    # Glass that the sensor missed may stand anywhere on the table.
    tops = (rays * depth_m[..., None])[tuple(table.points.T)] - TALLEST_M * table.down
    seen = tops @ frame.camera.matrix.T
    corners = np.vstack(
        [
            seen[:, :2] / seen[:, 2:].clip(1e-3),
            stride * cells[:, ::-1],
            stride * unmeasured[:, :2],
            stride * (unmeasured[:, :2] + unmeasured[:, 2:4]),
        ]
    )
    return _window(corners, 2 * stride, np.array(frame.camera.size), np.array(least_px))


def window_around(pixels: np.ndarray, least_px: tuple[int, int]) -> Window:
    left, top, width, height = cv2.boundingRect(pixels.view(np.uint8))
    corners, whole = np.array([[left, top], [left + width, top + height]]), pixels.shape[::-1]
    return _window(corners, int(MARGIN_SHARE * whole[0]), np.array(whole), np.array(least_px))


def _without_specks(cells: np.ndarray) -> np.ndarray:
    return np.asarray(binary_opening(cells, np.ones((2, 2))))


def _window(corners: np.ndarray, margin_px: int, whole: np.ndarray, least: np.ndarray) -> Window:
    low, high = (corners.min(0) - margin_px).clip(0), np.minimum(corners.max(0) + margin_px, whole)
    sides = np.minimum(least * max(((high - low) / least).max(), 1), whole).astype(int)
    if sides.prod() > MAX_SHARE * whole.prod():
        return WHOLE
    left, top = ((low + high - sides) / 2).clip(0, whole - sides).astype(int).tolist()
    return np.s_[top : top + sides[1], left : left + sides[0]]
