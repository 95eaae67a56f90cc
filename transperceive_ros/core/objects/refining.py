"""What the sensor got right of a transparent object.

Stereo gives the true surface, or what lies behind it, or something bent in between, but never
anything nearer. So the nearest measurements that have the object's shape are its own.
"""

from __future__ import annotations

import cv2
import numpy as np

from transperceive_ros.core.settings import Settings

SHAPE_ERROR = 0.025  # of depth: how far the network's shape is from the true one
MIN_SHARE, MIN_PIXELS = 0.08, 12  # fewer may be the fattened edge of a neighbour
MOVING_SHARE = 0.25  # so much must be measured to move an object off its support
CLEAR_M = 0.006


def scale(
    shape_m: np.ndarray,
    measured_m: np.ndarray,
    behind_m: np.ndarray,
    stands: bool,
    settings: Settings,
) -> float | None:
    """What to multiply the shape's depth by; None if nothing tells."""
    out = _stands_out(measured_m, behind_m, settings)
    ratios = np.sort(np.log(measured_m[out] / shape_m[out]))
    # For each measurement, the number that put the object about where it does.
    votes = np.searchsorted(ratios, ratios + 2 * SHAPE_ERROR) - np.arange(len(ratios))
    needed = max((MOVING_SHARE if stands else MIN_SHARE) * len(shape_m), MIN_PIXELS)
    if votes.max(initial=0) < needed:
        return 1.0 if stands else None
    first = np.argmax(votes >= max(needed, 0.7 * votes.max()))
    found = float(np.exp(np.median(ratios[first : first + votes[first]])))
    return min(found, 1.0) if stands else found


def refined(
    depth_m: np.ndarray,
    measured_m: np.ndarray,
    behind_m: np.ndarray,
    own: np.ndarray,
    settings: Settings,
) -> tuple[np.ndarray, np.ndarray]:
    """Images of the depth, drawn towards the measurements that agree with it, and of those."""
    depth_m = depth_m.astype(np.float32)
    out = own & _stands_out(measured_m, behind_m, settings)
    agrees = out & (measured_m - depth_m < np.minimum(SHAPE_ERROR * depth_m, behind_m - measured_m))
    agrees &= depth_m - measured_m < 3 * SHAPE_ERROR * depth_m
    side = 2 * int(0.2 * np.sqrt(own.sum())) + 1
    error_m, share = (
        cv2.blur(cv2.blur(each.astype(np.float32), (side, side)), (side, side))
        for each in (np.where(agrees, measured_m - depth_m, 0), agrees)
    )
    return np.where(agrees, measured_m, depth_m + error_m / (share + 0.05)), agrees


def _stands_out(measured_m: np.ndarray, behind_m: np.ndarray, settings: Settings) -> np.ndarray:
    noise_m = settings.depth.noise_at_1m_m * measured_m**2
    return np.asarray(measured_m < behind_m - CLEAR_M - 3 * noise_m)
