"""Sensor depth with glass put right. No obstacle is ever removed.

A measured pixel is replaced by something nearer, or erased if it lies clearly behind the rim of
glass that could not be placed. Every other pixel stays exactly as measured.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from transperceive_ros.core.geometry.camera import Camera, Window, widened
from transperceive_ros.core.glass.known_glass import KnownGlass
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import MASK_LEVEL, Evidence, Objects, Pane

IN_PLANE_M = 0.12  # a post or a sticker, already measured where it is
BEHIND_RIM = 1.25  # times the depth of the rim's far side
BEHIND_HOLDER = 1.05
COARSE_PX = 8


@dataclass(frozen=True)
class Repair:
    depth_m: np.ndarray
    glass: np.ndarray  # bool: on a pane, or glass of unknown depth


def repair_depth(
    glass: KnownGlass, probability: np.ndarray | None, objects: Objects | None, settings: Settings
) -> Repair:
    measured_m, camera = glass.scene.frame.depth_m, glass.scene.frame.camera
    assert measured_m is not None and camera is not None
    # A remembered pane is good enough to steer around, but not to overwrite a measurement with.
    panes = glass.in_optical([x for x in glass.panes if Evidence.MEMORY not in x.evidence])
    panes.sort(key=lambda pane: abs(pane.distance_m))  # of two close ones, the first stays
    repaired_m = measured_m.astype(np.float32, "C")
    on_pane, unplaced = np.zeros(measured_m.shape, bool), _called_glass(glass, probability, camera)
    for pane in panes:
        window = _window(pane, camera)
        inside, nearness = pane.in_image(camera, window)
        unplaced[window] &= ~inside
        on_pane[window] |= _put_before(repaired_m[window], inside, nearness, settings)
    # A ray to what lies behind glass would clear that glass from a planner's map.
    for region in glass.unplaced:
        behind = measured_m > BEHIND_RIM * region.rim_m[1]
        repaired_m[unplaced & behind & _enlarged(region.pixels, camera)] = np.nan

    if objects is not None and objects.anchored_m is not None:
        _put_objects(repaired_m, objects.instances, objects.anchored_m)
    return Repair(repaired_m, np.logical_or(on_pane, unplaced, out=on_pane))


def _put_objects(depth_m: np.ndarray, ids: np.ndarray, anchored_m: np.ndarray) -> None:
    pixels = np.flatnonzero(ids)
    depth_m.put(pixels, np.fmin(anchored_m.take(pixels), depth_m.take(pixels)))
    # An object of unknown depth may be as near as whatever touches it, such as a gripper.
    for number in np.unique(ids.take(pixels)[np.isnan(anchored_m.take(pixels))]):
        own = (ids == number) & np.isnan(anchored_m)
        around = cv2.dilate(own.view(np.uint8), np.ones((COARSE_PX + 1,) * 2, np.uint8)) > 0
        if len(around_m := depth_m[around & np.isfinite(depth_m)]):
            depth_m[own & (depth_m > BEHIND_HOLDER * np.percentile(around_m, 2))] = np.nan


def _called_glass(glass: KnownGlass, probability: np.ndarray | None, camera: Camera) -> np.ndarray:
    """The network's mask, as far as it is believed."""
    if probability is None or glass.believed is None:
        return np.zeros(camera.size[::-1], bool)
    return np.asarray((probability >= MASK_LEVEL) & _enlarged(glass.believed, camera))


def _enlarged(pixels: np.ndarray, camera: Camera) -> np.ndarray:
    return cv2.resize(pixels.view(np.uint8), camera.size, interpolation=cv2.INTER_NEAREST).view(
        bool
    )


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
    return widened(np.s_[top : top + height, left : left + width], COARSE_PX, camera.size[::-1])
