"""The pinhole camera with plumb-bob distortion. Optical frame: x right, y down, z forward."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.images import check_size

Window = tuple[slice, slice]
WHOLE = slice(None), slice(None)
FIELD_DEG, MAX_PIXEL_ASPECT = (5, 165), 3


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = (0.0,) * 5

    def __post_init__(self) -> None:
        check_size(self.size, "The camera's image")
        finite = np.isfinite([self.fx, self.fy, self.cx, self.cy, *self.distortion]).all()
        if not finite or min(self.width, self.height, self.fx, self.fy) <= 0:
            raise UserError(
                f"The camera's intrinsics are unusable ({self.width}x{self.height}, "
                f"fx {self.fx:g}, fy {self.fy:g}): calibrate the camera."
            )

    def check_lens(self) -> None:
        """Refuses numbers that no lens has, such as those in millimetres or shares of the image."""
        spans = np.divide(self.size, (self.fx, self.fy))
        fields_deg = np.degrees(2 * np.arctan(spans / 2))
        centred = abs(np.divide((self.cx, self.cy), self.size) - 0.5).max() < 0.48
        if not (centred and FIELD_DEG[0] < fields_deg.max() < FIELD_DEG[1]) or (
            abs(np.log(self.fx / self.fy)) > np.log(MAX_PIXEL_ASPECT)
        ):
            raise UserError(
                f"The intrinsics (fx {self.fx:g}, fy {self.fy:g}, cx {self.cx:g}, cy {self.cy:g}) "
                f"fit no {self.width}x{self.height} image: give them in pixels, for that size."
            )

    @classmethod
    def from_fov(cls, width: int, height: int, horizontal_deg: float) -> Camera:
        focal = width / 2 / float(np.tan(np.radians(horizontal_deg) / 2))
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1.0]])

    @property
    def rays(self) -> np.ndarray:
        """Each pixel's undistorted direction with z = 1, so that `rays * depth` is a point."""
        return _rays(self)

    def rays_along(self, axes: np.ndarray, window: Window) -> np.ndarray:
        """The components of `rays[window]` along each axis, as images."""
        if any(self.distortion):
            return poses.components(self.rays[window], axes)
        # A term for each row plus one for each column, which is fastest as a matrix product.
        x = self.rays[0, window[1], 0]
        y = (np.arange(self.height)[window[0]] - self.cy) / self.fy
        by_row = np.empty((len(axes), len(y), 2), np.float32)
        by_row[..., 0], by_row[..., 1] = axes[:, :1], axes[:, 1:2] * y + axes[:, 2:]
        return by_row @ np.array([x, np.ones_like(x)])

    def resized(self, width: int, height: int) -> Camera:
        x, y = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return replace(
            self, width=width, height=height, fx=self.fx * x, fy=self.fy * y, cx=cx, cy=cy
        )

    def strided(self, stride: int) -> Camera:
        """The camera that takes `subsample(image, stride)`."""
        return _strided(self, stride)

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Row and column of each point of an (n, 3) array, and whether it is in the image."""
        ahead = points[:, 2] > 1e-3
        x, y = (points[:, :2] / np.where(ahead, points[:, 2], 1)[:, None]).clip(-1e3, 1e3).T
        if any(self.distortion):
            # Far outside the image the polynomial folds back into it.
            ahead &= np.hypot(x, y) < 1.05 * np.hypot(*self.rays[[0, -1]][..., :2].T).max()
            k1, k2, p1, p2, k3, k4, k5, k6 = (*self.distortion, 0, 0, 0, 0)[:8]
            r2 = np.minimum(x * x + y * y, 1e2)
            radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
            x, y = (
                x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
                y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y),
            )
        row, column = np.rint(y * self.fy + self.cy), np.rint(x * self.fx + self.cx)
        inside = ahead & (row >= 0) & (row < self.height) & (column >= 0) & (column < self.width)
        return (row * inside).astype(int), (column * inside).astype(int), inside


def subsample(image: np.ndarray, stride: int) -> np.ndarray:
    return image[stride // 2 :: stride, stride // 2 :: stride]


def widened(window: Window, margin_px: int, shape: tuple[int, ...]) -> Window:
    rows, columns = (
        slice(max(side.start - margin_px, 0), min(side.stop + margin_px, length))
        for side, length in zip(window, shape, strict=True)
    )
    return rows, columns


@lru_cache(maxsize=8)
def _strided(camera: Camera, stride: int) -> Camera:
    first = stride // 2
    return Camera(
        len(range(first, camera.width, stride)),
        len(range(first, camera.height, stride)),
        camera.fx / stride,
        camera.fy / stride,
        (camera.cx - first) / stride,
        (camera.cy - first) / stride,
        camera.distortion,
    )


@lru_cache(maxsize=8)
def _rays(camera: Camera) -> np.ndarray:
    pixels = np.dstack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)))
    flat = cv2.undistortPoints(
        pixels.reshape(-1, 1, 2).astype(np.float32), camera.matrix, np.array(camera.distortion)
    )
    rays = np.ones((camera.height, camera.width, 3), np.float32)
    rays[..., :2] = flat.reshape(pixels.shape)
    rays.flags.writeable = False
    return rays
