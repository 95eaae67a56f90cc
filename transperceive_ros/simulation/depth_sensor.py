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
        # The second imager sees a pixel only if nothing to its right shifts over it.
        shifted = np.arange(camera.width) - disparity_px * (camera.fx / NATIVE_FOCAL_PX)
        nearest = np.minimum.accumulate(shifted[:, ::-1], axis=1)[:, ::-1]
        holes = (shifted > nearest + 0.5) | (shifted < 0) | (disparity_px > SEARCH_PX)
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


def measure_glassware(
    true_m: np.ndarray,
    behind_m: np.ndarray,
    instances: np.ndarray,
    camera: Camera,
    rng: np.random.Generator,
) -> np.ndarray:
    """A D435 on glassware: holes, the background bent by refraction, and a little true surface.

    `behind_m` is the first opaque surface, be it a cap or a label.
    """
    count = instances.max() + 1
    clear = true_m < behind_m
    bend = rng.uniform(0, 0.04, count)[instances] * smooth_noise(rng, camera.size, 10)
    seen_m = np.where(clear, np.maximum(behind_m * (1 + bend), true_m), true_m)
    dusty = smooth_noise(rng, camera.size, 12) > rng.uniform(1, 3, count)[instances]
    seen_m = np.where(clear & dusty, true_m, seen_m)
    # Rims scatter the projector's dots, so that even a vessel that is seen through has an outline.
    rims = cv2.morphologyEx(instances, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    failure = np.maximum(rng.beta(0.8, 0.8, count)[instances] * clear, rng.uniform(0.2, 0.7) * rims)
    # A dark or glossy table drops out in spots.
    failure[smooth_noise(rng, camera.size, 5) > rng.choice([3, 1.6, 0.7], p=[0.5, 0.3, 0.2])] = 1
    sensor = DepthSensor(0.05, rng.uniform(0.08, 0.2), rng.normal(1, 0.003), 4.0)
    return sensor.measure(np.minimum(seen_m, 50).astype(np.float32), failure, camera, rng)


def smooth_noise(
    rng: np.random.Generator, size: tuple[int, int], cell_px: int, how: int = cv2.INTER_CUBIC
) -> np.ndarray:
    coarse = rng.standard_normal((size[1] // cell_px + 2, size[0] // cell_px + 2), np.float32)
    return cv2.resize(coarse, size, interpolation=how)
