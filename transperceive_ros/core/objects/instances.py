"""From MODEST's maps to one label an object."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from transperceive_ros.core.geometry.camera import widened
from transperceive_ros.core.types import ObjectMaps

MIN_AREA_SHARE = 1e-4
REACH_SHARE = 0.02  # of the image's width: how far an object may grow into holes
SURE_LOGIT = 1.0  # an object needs one pixel this sure; glare and creases seldom have one
SEAM_LEVELS = (-2.0, -1.0)  # logits; a pool that appears at one of these is an object
BASIN = 4  # if it is this many times the least area
SEAM_LOGIT = 0.0  # on a seam, the rise is that of neither object
HOLE_LOGIT = 1.3  # stereo fails on glass, so a hole beside an object speaks for the object


def label_instances(maps: ObjectMaps, holes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """A 16-bit image that numbers the objects from 1, and the pixels that are surely theirs."""
    likely = maps.logits > 0
    instances, cores = np.zeros(likely.shape, np.uint16), np.zeros_like(likely)
    if not likely.any():
        return instances, cores
    reach_px = REACH_SHARE * likely.shape[1]
    left, top, width, height = cv2.boundingRect(likely.view(np.uint8))
    window = widened(np.s_[top : top + height, left : left + width], int(reach_px), likely.shape)
    logits, least_px = maps.logits[window], MIN_AREA_SHARE * likely.size
    seams = np.full_like(logits, -np.inf) if maps.seams is None else maps.seams[window]

    likely = _sure_parts(logits, least_px)
    if likely.any():
        instances[window], cores[window] = (
            _flooded(likely, seams, least_px),
            likely & (seams < SEAM_LOGIT),
        )
        distance_px, nearest = distance_transform_edt(~likely, return_indices=True)
        if holes is not None:
            likely |= holes[window] & (logits > -HOLE_LOGIT) & (distance_px <= reach_px)
        instances[window] = instances[window][tuple(nearest)] * likely
    return instances, cores


def _sure_parts(logits: np.ndarray, least_px: float) -> np.ndarray:
    _, labels, stats, _ = cv2.connectedComponentsWithStats((logits > 0).view(np.uint8))
    kept = stats[:, cv2.CC_STAT_AREA] >= least_px
    kept &= np.bincount(labels[logits > SURE_LOGIT], minlength=len(kept)) > 0
    return np.asarray(kept[labels])


def _flooded(likely: np.ndarray, seams: np.ndarray, least_px: float) -> np.ndarray:
    """Seams are faint or strong, so no one threshold suits all. Basins fill until they meet."""
    labels = np.zeros(likely.shape, np.int32)
    for level in (*SEAM_LEVELS, np.inf):
        wet = likely & (seams < level)
        _, pools, stats, _ = cv2.connectedComponentsWithStats(wet.view(np.uint8), connectivity=4)
        is_old = np.bincount(pools[labels > 0], minlength=len(stats)) > 0
        is_new = ~is_old & (
            stats[:, cv2.CC_STAT_AREA] >= least_px * (BASIN if level < np.inf else 1)
        )
        is_new[0] = False
        if is_old.any():
            nearest = distance_transform_edt(
                labels == 0, return_distances=False, return_indices=True
            )
            labels = labels[tuple(nearest)] * is_old[pools]
        labels += ((labels.max() + np.cumsum(is_new)) * is_new)[pools].astype(np.int32)
    return labels
