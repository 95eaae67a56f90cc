"""Sensor depth with glass put right. Every other pixel stays exactly as measured."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from transperceive_ros.core.camera import Camera
from transperceive_ros.core.fusion import Glass
from transperceive_ros.core.observation import GLASS
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Evidence, Objects, Pane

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
    pane_depth_m = _pane_depth_m(panes, camera)
    margin_m = IN_PLANE_M + 2 * settings.depth.noise_at_1m_m * np.square(depth_m)
    in_outline = np.isfinite(pane_depth_m)
    on_pane = in_outline & ~(depth_m <= pane_depth_m + margin_m)
    repaired_m = np.where(on_pane, pane_depth_m, depth_m)

    unplaced = np.zeros_like(on_pane)
    if probability is not None and glass.observation.probability is not None:
        disproved = cv2.dilate(
            glass.observation.disproved.view(np.uint8), np.ones((3, 3), np.uint8)
        )
        unplaced = (
            (probability >= GLASS)
            & ~in_outline
            & (cv2.resize(disproved, camera.size, interpolation=cv2.INTER_NEAREST) == 0)
        )
        repaired_m[unplaced] = np.nan

    if objects is not None:
        labels = objects.instances[objects.mask]
        # What lies wholly on a pane is the pane, or is behind it. An object before one has a base.
        standing = np.bincount(labels, ~on_pane[objects.mask], 1) >= 0.1 * np.bincount(
            labels, None, 1
        )
        anchored_m = np.nan if objects.anchored_m is None else objects.anchored_m[objects.mask]
        repaired_m[objects.mask] = np.where(standing[labels], anchored_m, repaired_m[objects.mask])
    return Repair(repaired_m, on_pane | unplaced)


def _pane_depth_m(panes: list[Pane], camera: Camera) -> np.ndarray:
    nearest_m = np.full((camera.height, camera.width), np.inf, np.float32)
    for pane in panes:
        # A coarse look finds the part of the image that is worth a fine one.
        coarse = np.isfinite(pane.depth_along(camera.rays[::COARSE_PX, ::COARSE_PX]))
        coarse |= not coarse.any()  # a sliver can fall between its rays
        left, top, width, height = COARSE_PX * np.array(cv2.boundingRect(coarse.view(np.uint8)))
        window = np.s_[
            max(top - COARSE_PX, 0) : top + height + COARSE_PX,
            max(left - COARSE_PX, 0) : left + width + COARSE_PX,
        ]
        np.minimum(nearest_m[window], pane.depth_along(camera.rays[window]), out=nearest_m[window])
    return nearest_m
