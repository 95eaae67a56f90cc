"""Transparent objects, each anchored to the measured surface that it stands on.

One image tells an object's shape but not its distance. The sensor cannot see the object, but it
sees the table. So the network says how high each pixel is above the table, and the table's plane
turns that into depth.
"""

from __future__ import annotations

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt, find_objects

from transperceive_ros.core.geometry.camera import subsample
from transperceive_ros.core.objects.instances import label_instances
from transperceive_ros.core.objects.supports import SupportPlane, find_support
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame, ObjectMaps, Objects

GRID_WIDTH_PX = 240
MAX_SIZE_M = 0.5  # the side of a square of its area; more is a pane or a piece of furniture
MAX_TILT_DEG = 25.0
MEASURED_SHARE = 0.75  # if the sensor sees this much of its surface, it is not transparent
CLEAR_OF_SUPPORT_M = 0.008


def locate_objects(frame: Frame, maps: ObjectMaps, settings: Settings) -> Objects:
    measured_m = frame.depth_m
    instances, cores = label_instances(maps, None if measured_m is None else np.isnan(measured_m))
    if measured_m is None:
        return Objects(instances, maps.depth_m)

    anchored_m = np.full(instances.shape, np.nan, np.float32)
    trusted = _trusted_pixels(measured_m, instances)
    kept = np.zeros(instances.max() + 1, bool)
    for label, window in enumerate(find_objects(instances), start=1):
        if window is None:
            continue
        own = instances[window] == label
        sure, corner = own & cores[window], [side.start for side in window]
        depth_m = _anchored(tuple((np.argwhere(sure) + corner).T), trusted, frame, maps, settings)
        if depth_m is not None:
            kept[label] = True
            anchored_m[window][sure] = depth_m
            # A rim takes its own object's depth, and not one halfway to what lies behind.
            nearest = distance_transform_edt(~sure, return_distances=False, return_indices=True)
            anchored_m[window][own] = anchored_m[window][tuple(nearest[:, own])]
    return Objects((np.cumsum(kept) * kept).astype(np.uint16)[instances], maps.depth_m, anchored_m)


def _trusted_pixels(measured_m: np.ndarray, instances: np.ndarray) -> np.ndarray:
    """A grid of measured pixels, as rows and columns. Depth is unreliable right beside glass."""
    stride = max(round(instances.shape[1] / GRID_WIDTH_PX), 1)
    beside = cv2.dilate(subsample(instances, stride), np.ones((3, 3), np.uint8)) > 0
    return np.argwhere(np.isfinite(subsample(measured_m, stride)) & ~beside) * stride + stride // 2


def _anchored(
    pixels: tuple[np.ndarray, ...],
    trusted: np.ndarray,
    frame: Frame,
    maps: ObjectMaps,
    settings: Settings,
) -> np.ndarray | None:
    """The depth of one object's pixels: NaN if unknown, None if it is no tabletop glassware."""
    assert frame.camera is not None and frame.depth_m is not None
    rays, measured_m = frame.camera.rays[pixels], frame.depth_m[pixels]
    lowness = pixels[0] if maps.rise is None else -maps.rise[pixels]
    base = np.mean(pixels, axis=1, where=lowness >= np.percentile(lowness, 95))
    size_px = max(0.6 * np.sqrt(len(rays)), frame.camera.width / 40)
    support = find_support(
        trusted, frame.camera.rays, frame.depth_m, base, size_px, settings.depth.noise_at_1m_m
    )
    if support is None:
        return None if np.isfinite(measured_m).mean() > MEASURED_SHARE else measured_m * np.nan

    rise = (
        _monocular_rise(pixels, base, support, frame, maps)
        if maps.rise is None
        else maps.rise[pixels]
    ).clip(0)
    depth_m = support.depth_m(rays, rise)
    distance_m = np.median(depth_m)
    size_m = distance_m * np.sqrt(len(rays)) / frame.camera.fx
    if distance_m > settings.objects.max_range_m or size_m > MAX_SIZE_M or _tilted(support, frame):
        return None

    # Caps and labels are measured truly. Through glass the sensor sees the table, or nothing.
    sensed = support.rise(rays, measured_m)
    stands_out = sensed > np.maximum(0.5 * rise, CLEAR_OF_SUPPORT_M / distance_m)
    if stands_out.mean() > MEASURED_SHARE:
        return None
    return np.where(stands_out & (measured_m < depth_m), measured_m, depth_m)


def _tilted(support: SupportPlane, frame: Frame) -> bool:
    """Nothing stands on a wall. Without the camera's mount, a wall looks like a table below."""
    return frame.base_from_optical is not None and bool(
        -frame.base_from_optical[2, :3] @ support.down < np.cos(np.radians(MAX_TILT_DEG))
    )


def _monocular_rise(
    pixels: tuple[np.ndarray, ...],
    base: np.ndarray,
    support: SupportPlane,
    frame: Frame,
    maps: ObjectMaps,
) -> np.ndarray:
    """For a network that gives depth alone: that depth, scaled to meet the table at the base."""
    assert frame.camera is not None and frame.depth_m is not None
    nearest = np.argsort(np.square(support.points - base).sum(1))[:40]
    table = tuple(support.points[nearest].T)
    scale = np.median(frame.depth_m[table] / maps.depth_m[table])
    return support.rise(frame.camera.rays[pixels], scale * maps.depth_m[pixels])
