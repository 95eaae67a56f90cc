"""From MODEST's maps to one label an object."""

from __future__ import annotations

import cv2
import numpy as np

from transperceive_ros.core.types import ObjectMaps

MIN_AREA_SHARE = 1e-4
REACH_SHARE = 0.02  # of the image's width: how far an object may grow into holes
SURE_LOGIT = 1.0  # an object needs one pixel this sure; glare and creases seldom have one
HOLE_LOGIT = 1.3  # stereo fails on glass, so a hole beside an object speaks for the object


def label_instances(maps: ObjectMaps, holes: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """A 16-bit image that numbers the objects from 1, and the pixels that are surely theirs."""
    likely = maps.logits > 0
    cores = likely if maps.seams is None else likely & ~maps.seams
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cores.view(np.uint8))
    kept = stats[:, cv2.CC_STAT_AREA] >= MIN_AREA_SHARE * likely.size
    kept &= np.bincount(labels[maps.logits > SURE_LOGIT], minlength=len(kept)) > 0
    kept[0] = False
    cores = kept[labels]
    if not kept.any():
        return np.zeros(likely.shape, np.uint16), cores
    distance_px, nearest = cv2.distanceTransformWithLabels((~cores).view(np.uint8), cv2.DIST_L2, 3)
    reach_px = REACH_SHARE * likely.shape[1]
    likely &= distance_px <= 3 * reach_px  # wide seams join the nearest core; far specks do not
    if holes is not None:
        likely |= holes & (maps.logits > -HOLE_LOGIT) & (distance_px <= reach_px)
    return (nearest * likely).astype(np.uint16), cores
