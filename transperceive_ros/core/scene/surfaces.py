"""What a depth image shows: the floor, opaque surfaces, their edges, and holes that need a cause.

All of it lies on a coarse grid in the *level* frame: origin at the camera, z up, x ahead.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera, subsample
from transperceive_ros.core.scene.levelling import level
from transperceive_ros.core.settings import DepthSettings

GRID_WIDTH_PX = 160  # resolves a 5 cm mullion at 4 m
FLOOR_BAND_M = 0.04
Metres = TypeVar("Metres", np.ndarray, float)


@dataclass(frozen=True, eq=False)
class Surfaces:
    camera: Camera  # of the grid
    stride: int
    settings: DepthSettings
    level_from_optical: np.ndarray
    floor_z_m: float | None
    lowest_z_m: float | None
    rays: np.ndarray  # `rays * depth_m` gives `points`
    depth_m: np.ndarray
    points: np.ndarray
    normals: np.ndarray  # away from the camera
    floor: np.ndarray
    solid: np.ndarray  # measured, and not floor
    edges: np.ndarray  # solid, beside something farther or a hole
    holes: np.ndarray  # no depth, and stereo geometry is not the reason

    def noise_m(self, depth_m: Metres) -> Metres:
        return self.settings.noise_at_1m_m * depth_m * depth_m

    def pixels_of(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.camera.project(points @ self.level_from_optical[:3, :3])


def find_surfaces(
    depth_m: np.ndarray,
    camera: Camera,
    base_from_optical: np.ndarray | None,
    settings: DepthSettings,
) -> Surfaces:
    stride = max(round(camera.width / GRID_WIDTH_PX), 1)
    camera, depth_m = camera.strided(stride), np.ascontiguousarray(subsample(depth_m, stride))
    valid = np.isfinite(depth_m)
    # Inverse depth is linear across a plane, and stereo noise is constant in it.
    inverse = cv2.copyTo(1 / depth_m, valid.view(np.uint8))
    normals = _normals(inverse, valid, camera)
    found = level(camera, depth_m, normals, base_from_optical)
    level_from_optical, floor_z_m = found.level_from_optical, found.floor_z_m
    rays, normals = (
        poses.as_vectors(poses.components(each, level_from_optical[:3, :3]))
        for each in (camera.rays, normals)
    )
    points = rays * depth_m[..., None]
    floor = np.zeros_like(valid)
    if floor_z_m is not None:
        # Points below the floor are its reflections.
        spread_m = 2 * settings.noise_at_1m_m * depth_m * abs(floor_z_m)
        floor = points[..., 2] < floor_z_m + FLOOR_BAND_M + spread_m
    holes = _unexplained_holes(inverse, valid, camera, settings)
    solid = valid & ~floor
    edges = solid & _edges(inverse, valid | holes, settings)
    return Surfaces(
        camera, stride, settings, level_from_optical, floor_z_m, found.lowest_z_m,
        rays, depth_m, points, normals, floor, solid, edges, holes,
    )  # fmt: skip


def _normals(inverse: np.ndarray, valid: np.ndarray, camera: Camera) -> np.ndarray:
    smooth = cv2.blur(inverse, (5, 5)) / np.maximum(
        cv2.blur(valid.astype(np.float32), (5, 5)), 1e-3
    )
    by_x = cv2.Sobel(smooth, cv2.CV_32F, 1, 0, scale=camera.fx / 8)
    by_y = cv2.Sobel(smooth, cv2.CV_32F, 0, 1, scale=camera.fy / 8)
    by_z = smooth - camera.rays[..., 0] * by_x - camera.rays[..., 1] * by_y
    return poses.unit(poses.as_vectors(np.array([by_x, by_y, by_z])))


def _unexplained_holes(
    inverse: np.ndarray, valid: np.ndarray, camera: Camera, settings: DepthSettings
) -> np.ndarray:
    """Holes other than stereo shadow, the left band, the range limits and speckle."""
    left, right = _last_column(valid), camera.width - 1 - _last_column(valid[:, ::-1])[:, ::-1]
    on_left, on_right = _from_columns(inverse, left), _from_columns(inverse, right)
    # The second imager cannot see a strip to the left of anything nearer. The left band is the
    # same strip, with nothing before it.
    shadow_px = camera.fx * settings.baseline_m * (on_right - on_left)
    shadowed = right - left - 1 <= 1.3 * shadow_px + 1
    nearest = np.maximum(on_left, on_right)
    too_near = nearest * settings.min_range_m > 0.85
    too_far = (nearest > 0) & (nearest * settings.max_range_m < 1.15)
    holes = ~(valid | shadowed | too_near | too_far)
    return cv2.morphologyEx(holes.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0


def _edges(inverse: np.ndarray, known: np.ndarray, settings: DepthSettings) -> np.ndarray:
    """The near side of each jump in depth. A slope, however steep, bulges nowhere."""
    # A stereo shadow hides the farther surface, which is the one on its left.
    source = _last_column(known)
    filled = _from_columns(inverse, source)
    bulges = [filled - cv2.blur(filled, size) for size in ((3, 1), (1, 3))]
    after_left_band = source >= 0
    inside = cv2.erode(after_left_band.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    return inside & (np.maximum(*bulges) > 0.007 + 3.5 * settings.noise_at_1m_m)


def _last_column(pixels: np.ndarray) -> np.ndarray:
    """The column of the nearest of `pixels` at or to the left of each place; -1 for none."""
    numbers = np.arange(1, pixels.shape[1] + 1, dtype=np.int16)
    return np.maximum.accumulate(pixels * numbers, axis=1) - 1


def _from_columns(image: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Each pixel taken from the given column of its row; 0 where that is outside."""
    rows = np.indices(columns.shape, np.int16)[0]
    return cv2.remap(image, cv2.merge([columns, rows]), np.zeros(0), cv2.INTER_NEAREST)
