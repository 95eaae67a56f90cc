"""Sensor depth with glass put right. Every other pixel stays exactly as measured."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from transperceive_ros.core.camera import Camera
from transperceive_ros.core.fusion import Glass
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import GLASS, Evidence, Objects, Pane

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
    repaired_m = depth_m.copy()
    in_outline, on_pane = np.zeros((2, *depth_m.shape), bool)
    for pane in panes:
        window = _window(pane, camera)
        measured_m, pane_m = depth_m[window], pane.depth_along(camera.rays[window])
        in_outline[window] |= (inside := pane_m < np.inf)
        front_m = measured_m * (1 - 2 * settings.depth.noise_at_1m_m * measured_m) - IN_PLANE_M
        behind = inside & ~(front_m <= pane_m) & ~(repaired_m[window] <= pane_m)
        np.copyto(repaired_m[window], pane_m, where=behind)
        on_pane[window] |= behind

    unplaced = np.zeros_like(on_pane)
    if probability is not None and glass.observation.probability is not None:
        unplaced = (probability >= GLASS) & ~in_outline
        if glass.observation.disproved.any():
            disproved = cv2.dilate(
                glass.observation.disproved.view(np.uint8), np.ones((3, 3), np.uint8)
            )
            unplaced &= cv2.resize(disproved, camera.size, interpolation=cv2.INTER_NEAREST) == 0
        np.copyto(repaired_m, np.nan, where=unplaced)

    if objects is not None:
        mask, labels = objects.mask, objects.instances[objects.mask]
        anchored_m = np.nan if objects.anchored_m is None else objects.anchored_m[mask]
        # What lies wholly on a pane is the pane or is behind it, unless it is anchored before it.
        apart = np.bincount(labels, ~on_pane[mask], 1) >= 0.1 * np.bincount(labels, None, 1)
        repaired_m[mask] = np.where(
            apart[labels], anchored_m, np.fmin(anchored_m, repaired_m[mask])
        )
    return Repair(repaired_m, on_pane | unplaced)


def _window(pane: Pane, camera: Camera) -> tuple[slice, slice]:
    """The part of the image that is worth a fine look, by a coarse one."""
    coarse = pane.nearness_along(camera.strided(COARSE_PX).rays) > 0
    coarse |= not coarse.any()  # a sliver can fall between its rays
    left, top, width, height = (COARSE_PX * x for x in cv2.boundingRect(coarse.view(np.uint8)))
    return np.s_[
        max(top - COARSE_PX, 0) : top + height + COARSE_PX,
        max(left - COARSE_PX, 0) : left + width + COARSE_PX,
    ]
