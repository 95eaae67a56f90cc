"""Transparent objects: instances, and monocular depth scaled to the sensor's depth around each."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.ndimage import find_objects

from transperceive_ros.core.settings import ObjectSettings

MIN_AREA_SHARE = 1e-4
MIN_RING_PX = 30
MAX_SCALE_ERROR = 2.5


def label_instances(mask: np.ndarray) -> np.ndarray:
    """A 16-bit image that numbers the connected objects from 1. Specks get 0."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    kept = stats[:, cv2.CC_STAT_AREA] >= MIN_AREA_SHARE * mask.size
    kept[0] = False
    return (np.cumsum(kept) * kept).astype(np.uint16)[labels]


def anchored_depth_m(
    instances: np.ndarray, predicted_m: np.ndarray, measured_m: np.ndarray, settings: ObjectSettings
) -> Iterator[tuple[tuple[slice, ...], np.ndarray, np.ndarray]]:
    """For each object in range: its window in the image, its pixels there, and their depth.

    The network gets shape right and scale wrong. The surface that an object stands on, which
    is around its lower part, is both measured and predicted, and so gives the scale.
    """
    gap_px = max(instances.shape[1] // 160, 2)  # depth is unreliable right beside glass
    for label, box in enumerate(find_objects(instances), start=1):
        if box is None:
            continue
        window = tuple(
            slice(max(side.start - 4 * gap_px, 0), side.stop + 4 * gap_px) for side in box
        )
        pixels, measured, predicted = (
            instances[window] == label,
            measured_m[window],
            predicted_m[window],
        )
        clearance_px = cv2.distanceTransform(
            (instances[window] == 0).view(np.uint8), cv2.DIST_L2, 3
        )
        ring = (clearance_px > gap_px) & np.isfinite(measured)
        lower = ring & (np.arange(len(ring))[:, None] > 0.6 * len(ring))
        ring = lower if lower.sum() >= MIN_RING_PX else ring
        if ring.sum() < MIN_RING_PX:
            yield window, pixels, np.array(np.nan)
            continue
        scale = np.median(measured[ring] / predicted[ring])
        if np.median(measured[ring]) <= settings.max_range_m:
            plausible = 1 / MAX_SCALE_ERROR < scale < MAX_SCALE_ERROR
            yield window, pixels, predicted[pixels] * (scale if plausible else np.nan)
