"""What a depth image shows: the floor, opaque surfaces, their edges, and holes that need a cause.

All of it lies on a coarse grid in the *level* frame: origin at the camera, z up, x ahead.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from transperceive_ros.core import poses
from transperceive_ros.core.camera import Camera, subsample
from transperceive_ros.core.settings import DepthSettings

GRID_WIDTH_PX = 160  # resolves a 5 cm mullion at 4 m
FLOOR_BAND_M = 0.04
OPTICAL_UP = np.array([0, -1.0, 0])


@dataclass(frozen=True)
class Surfaces:
    camera: Camera  # of the grid
    stride: int
    settings: DepthSettings
    level_from_optical: np.ndarray
    floor_z_m: float | None
    rays: np.ndarray  # `rays * depth_m` gives `points`
    depth_m: np.ndarray
    points: np.ndarray
    normals: np.ndarray  # away from the camera
    floor: np.ndarray
    solid: np.ndarray  # measured, and not floor
    edges: np.ndarray  # solid, beside something farther or a hole
    holes: np.ndarray  # no depth, and stereo geometry is not the reason

    def noise_m(self, depth_m: np.ndarray | float) -> np.ndarray:
        return np.asarray(self.settings.noise_at_1m_m * np.square(depth_m))

    def pixels_of(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.camera.project(points @ self.level_from_optical[:3, :3])


def analyse(
    depth_m: np.ndarray,
    camera: Camera,
    base_from_optical: np.ndarray | None,
    settings: DepthSettings,
) -> Surfaces:
    stride = max(round(camera.width / GRID_WIDTH_PX), 1)
    camera, depth_m = camera.strided(stride), np.ascontiguousarray(subsample(depth_m, stride))
    valid = np.isfinite(depth_m)
    # Inverse depth is linear across a plane, and stereo noise is constant in it.
    inverse = np.where(valid, 1 / depth_m, np.float32(0))
    normals = _normals(inverse, valid, camera)
    points = camera.rays * cv2.merge([depth_m] * 3)
    up, floor_z_m = _floor(points.reshape(-1, 3), normals.reshape(-1, 3), base_from_optical)

    level_from_optical = _level_frame(up)
    rays, points, normals = (
        cv2.transform(each, level_from_optical[:3, :3]) for each in (camera.rays, points, normals)
    )
    floor = np.zeros_like(valid)
    if floor_z_m is not None:
        # Points below the floor are its reflections.
        spread_m = 2 * settings.noise_at_1m_m * depth_m * abs(floor_z_m)
        floor = points[..., 2] < floor_z_m + FLOOR_BAND_M + spread_m
    holes = _unexplained_holes(inverse, valid, camera, settings)
    solid = valid & ~floor
    edges = solid & _edges(inverse, valid | holes, settings)
    return Surfaces(
        camera, stride, settings, level_from_optical, floor_z_m,
        rays, depth_m, points, normals, floor, solid, edges, holes,
    )  # fmt: skip


def _normals(inverse: np.ndarray, valid: np.ndarray, camera: Camera) -> np.ndarray:
    smooth = cv2.blur(inverse, (5, 5)) / np.maximum(
        cv2.blur(valid.astype(np.float32), (5, 5)), 1e-3
    )
    by_x = cv2.Sobel(smooth, cv2.CV_32F, 1, 0, scale=camera.fx / 8)
    by_y = cv2.Sobel(smooth, cv2.CV_32F, 0, 1, scale=camera.fy / 8)
    by_z = smooth - camera.rays[..., 0] * by_x - camera.rays[..., 1] * by_y
    length = np.maximum(np.sqrt(by_x * by_x + by_y * by_y + by_z * by_z), 1e-9)
    return cv2.merge([by_x / length, by_y / length, by_z / length])


def _floor(
    points: np.ndarray, normals: np.ndarray, base_from_optical: np.ndarray | None
) -> tuple[np.ndarray, float | None]:
    """The direction up and the floor's height: measured if it is in view, else from the mount."""
    up, height_m, slack_deg = OPTICAL_UP, None, 55
    if base_from_optical is not None:
        up, slack_deg = base_from_optical[2, :3], 20
        height_m = float(base_from_optical[2, 3]) if base_from_optical[2, 3] > 0 else None
    min_facing = math.cos(math.radians(slack_deg))
    flat = np.flatnonzero((normals @ up.astype(np.float32) < -min_facing) & (points[:, 2] < 5))
    if len(flat) >= 150:
        every = max(len(flat) // 600, 1)
        sample, seeds = (each.take(flat[::every], 0) for each in (points, normals))
        chosen = np.linspace(0, len(sample) - 1, 24).astype(int)
        offsets_m = sample @ seeds[chosen].T - (sample[chosen] * seeds[chosen]).sum(1)
        inliers = abs(offsets_m[:, (abs(offsets_m) < 0.03).sum(0).argmax()]) < 0.03
        for _ in range(3):
            centre = inliers @ sample / max(np.count_nonzero(inliers), 1)
            offsets = sample - centre
            spreads, axes = np.linalg.eigh(offsets.T * inliers @ offsets)
            normal = axes[:, 0] * np.sign(axes[:, 0] @ up)
            inliers = abs(offsets @ normal) <= 0.02 + np.sqrt(max(spreads[0], 0) / len(sample))
        measured_m = float(-normal @ centre)
        broad = inliers.sum() * every >= 150 and spreads[1] / inliers.sum() > 0.04**2
        # A table is flat too, and the mount tells it from the floor.
        plausible = measured_m > (0.05 if height_m is None else height_m - 0.15)
        if broad and plausible and normal @ up > min_facing:
            return normal, -measured_m
    return up, None if height_m is None else -height_m


def _level_frame(up: np.ndarray) -> np.ndarray:
    # The image's x axis stays horizontal even when the camera looks straight down.
    sideways = np.array([1.0, 0, 0]) if abs(up[0]) < 0.7 else np.array([-up[1], up[0], 0])
    ahead = poses.unit(poses.cross(up, sideways))
    pose = np.eye(4)
    pose[:3, :3] = ahead, poses.cross(up, ahead), up
    return pose


def _unexplained_holes(
    inverse: np.ndarray, valid: np.ndarray, camera: Camera, settings: DepthSettings
) -> np.ndarray:
    """Holes other than stereo shadow, the left band, the range limits and speckle."""
    columns = np.arange(camera.width, dtype=np.int16)
    left = np.maximum.accumulate(np.where(valid, columns, -1), axis=1)
    right = np.minimum.accumulate(np.where(valid, columns, camera.width)[:, ::-1], axis=1)[:, ::-1]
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
    source = np.maximum.accumulate(known * np.arange(inverse.shape[1], dtype=np.int16), axis=1)
    filled = _from_columns(inverse, source)
    bulges = [filled - cv2.blur(filled, size) for size in ((3, 1), (1, 3))]
    after_left_band = _from_columns(known.view(np.uint8), source)
    inside = cv2.erode(after_left_band, np.ones((3, 3), np.uint8)) > 0
    return inside & (np.maximum(*bulges) > 0.007 + 3.5 * settings.noise_at_1m_m)


def _from_columns(image: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Each pixel taken from the given column of its row; 0 where that is outside."""
    rows = np.indices(columns.shape, np.int16)[0]
    return cv2.remap(image, cv2.merge([columns, rows]), np.zeros(0), cv2.INTER_NEAREST)
