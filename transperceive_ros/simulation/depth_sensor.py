"""Depth as an active stereo camera measures it, faults included."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from transperceive_ros.core.geometry.camera import Camera

NATIVE_FOCAL_PX = 447.0  # a RealSense matches at 848x480, whatever size is rendered here
SEARCH_PX = 126
SUBPIXELS = 32


@dataclass(frozen=True)
class DepthSensor:
    baseline_m: float = 0.095
    disparity_noise_px: float = 0.12  # 0.08 is the datasheet's best case
    scale: float = 1.0
    reach_m: float = 9.0  # in the dark, only as far as the projector

    @classmethod
    def random(cls, rng: np.random.Generator, dark: bool) -> DepthSensor:
        return cls(
            0.095,
            rng.uniform(0.08, 0.2),
            rng.normal(1, 0.003),
            rng.uniform(4.5, 6) if dark else rng.uniform(7, 12),
        )

    def measure(
        self, depth_m: np.ndarray, failure: np.ndarray, camera: Camera, rng: np.random.Generator
    ) -> np.ndarray:
        field = partial(smooth_noise, rng, camera.size)
        focal_baseline = NATIVE_FOCAL_PX * self.baseline_m
        disparity_px = focal_baseline / depth_m
        holes = shadowed(disparity_px * (camera.fx / NATIVE_FOCAL_PX)) | (disparity_px > SEARCH_PX)
        holes |= depth_m > self.reach_m * (1 + 0.1 * field(8))
        holes |= (field(5) > 2.4) | (0.5 + 0.5 * np.tanh(0.8 * field(camera.width // 12)) < failure)

        # Matching windows smear some edges into points that float between two surfaces.
        disparity_px = np.where(field(4) > 1, cv2.blur(disparity_px, (3, 3)), disparity_px)
        disparity_px += self.disparity_noise_px * (0.8 * field(3) + 0.6 * field(16))
        disparity_px = np.maximum(np.rint(disparity_px * SUBPIXELS), 1) / SUBPIXELS
        return np.where(
            holes, np.nan, np.round(self.scale * focal_baseline / disparity_px, 3)
        ).astype(np.float32)


def ragged(depth_m: np.ndarray, amount: float, rng: np.random.Generator) -> np.ndarray:
    """What stereo makes of bare walls and sharp edges: gaps, fattened rims and false matches."""
    height, width = depth_m.shape
    field = partial(smooth_noise, rng, (width, height))
    inverse = np.nan_to_num(1 / depth_m)
    inverse = np.where(field(10) > 1.5 - amount, cv2.dilate(inverse, np.ones((5, 5))), inverse)
    inverse = np.where(field(5) > 3.2 - amount, inverse * np.exp(0.5 * field(20)), inverse)
    gaps = (inverse == 0) | (0.8 * field(24) + 0.6 * field(4) > 2.5 - 2.2 * amount)
    return np.where(gaps, np.nan, 1 / np.maximum(inverse, 1e-3)).astype(np.float32)


def shadowed(shift_px: np.ndarray) -> np.ndarray:
    """The second imager sees a pixel only if nothing to its right shifts over it."""
    shifted = np.arange(shift_px.shape[1]) - shift_px
    nearest = np.minimum.accumulate(shifted[:, ::-1], axis=1)[:, ::-1]
    return np.asarray((shifted > nearest + 0.5) | (shifted < 0))


def smooth_noise(
    rng: np.random.Generator, size: tuple[int, int], cell_px: int, how: int = cv2.INTER_CUBIC
) -> np.ndarray:
    coarse = rng.standard_normal((size[1] // cell_px + 2, size[0] // cell_px + 2), np.float32)
    return cv2.resize(coarse, size, interpolation=how)
