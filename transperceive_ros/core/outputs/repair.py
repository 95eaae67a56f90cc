"""Sensor depth with glass put right. Every other pixel stays exactly as measured."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from transperceive_ros.core.geometry.camera import Camera, Window
from transperceive_ros.core.glass.fusion import Glass
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import MASK_LEVEL, Evidence, Objects, Pane

IN_PLANE_M = 0.06  # a frame or a sticker, already measured where it is
COARSE_PX = 8


@dataclass(frozen=True)
class Repair:
    depth_m: np.ndarray
    glass: np.ndarray  # bool: on a pane, or glass of unknown depth


def repair_depth(
    depth_m: np.ndarray,
    camera: Camera,
    glass: Glass,
    probability: np.ndarray | None,
    objects: Objects | None,
    settings: Settings,
) -> Repair:
    # A remembered pane is good enough to steer around, but not to overwrite a measurement with.
    panes = [pane for pane in glass.optical_panes if Evidence.MEMORY not in pane.evidence]
    panes.sort(key=lambda pane: abs(pane.distance_m))  # of two close ones, the first stays
    repaired_m = depth_m.astype(np.float32, "C")
    on_pane, unplaced = np.zeros(depth_m.shape, bool), _called_glass(probability, glass, camera)
    for pane in panes:
        window = _window(pane, camera)
        inside, nearness = pane.in_image(camera, window)
        unplaced[window] &= ~inside
        on_pane[window] |= _put_before(repaired_m[window], inside, nearness, settings)
    repaired_m[unplaced] = np.nan

    if objects is not None:
        pixels = np.flatnonzero(objects.mask)
        labels = objects.instances.take(pixels)
        anchored_m = np.nan if objects.anchored_m is None else objects.anchored_m.take(pixels)
        # What lies wholly on a pane is the pane or is behind it, unless it is anchored before it.
        apart = np.bincount(labels, ~on_pane.take(pixels), 1) >= 0.1 * np.bincount(labels, None, 1)
        nearer_m = np.fmin(anchored_m, repaired_m.take(pixels))
        repaired_m.put(pixels, np.where(apart[labels], anchored_m, nearer_m))
    return Repair(repaired_m, np.logical_or(on_pane, unplaced, out=on_pane))


def _called_glass(probability: np.ndarray | None, glass: Glass, camera: Camera) -> np.ndarray:
    """The network's mask, as far as it is believed."""
    if probability is None or glass.observation.probability is None:
        return np.zeros(camera.size[::-1], bool)
    mask = probability >= MASK_LEVEL
    if glass.observation.disproved.any():
        disproved = cv2.dilate(
            glass.observation.disproved.view(np.uint8), np.ones((3, 3), np.uint8)
        )
        mask &= cv2.resize(disproved, camera.size, interpolation=cv2.INTER_NEAREST) == 0
    return mask


def _put_before(
    depth_m: np.ndarray, inside: np.ndarray, nearness: np.ndarray, settings: Settings
) -> np.ndarray:
    """Writes a pane over the holes and all that lies clearly behind it, and gives those pixels."""
    with np.errstate(all="ignore"):  # beside the pane, its plane may run to the horizon
        pane_m = np.divide(1, nearness, out=nearness)
        limit_m = (2 * settings.depth.noise_at_1m_m * pane_m + 1) * pane_m + IN_PLANE_M
    # OpenCV, since NumPy is slow on a part of an image.
    behind = inside & (cv2.compare(depth_m, limit_m, cv2.CMP_LE) == 0)
    cv2.copyTo(pane_m, behind.view(np.uint8), depth_m)
    return behind


def _window(pane: Pane, camera: Camera) -> Window:
    """The part of the image that is worth a fine look, by a coarse one."""
    coarse, _ = pane.in_image(camera.strided(COARSE_PX))
    coarse |= not coarse.any()  # a sliver can fall between its rays
    left, top, width, height = (COARSE_PX * x for x in cv2.boundingRect(coarse.view(np.uint8)))
    return np.s_[
        max(top - COARSE_PX, 0) : top + height + COARSE_PX,
        max(left - COARSE_PX, 0) : left + width + COARSE_PX,
    ]
