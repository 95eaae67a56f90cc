"""The depth of transparent objects in one frame.

One image tells an object's shape but not its distance. The network says how high each pixel is
above what the object stands on, and the measured table turns that into depth. Whatever the sensor
did measure of the object itself then corrects its distance and its shape.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt, find_objects
from scipy.special import expit

from transperceive_ros.core.geometry.camera import Window, subsample, widened
from transperceive_ros.core.objects import refining
from transperceive_ros.core.objects.supports import SupportPlane, find_support
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame, ObjectMaps

GRID_WIDTH_PX = 240
MAX_SIZE_M = 0.5  # the side of a square of its area; more is a pane or a piece of furniture
ALOFT_LOGIT = 0.0
HIDDEN_BASE_RISE = 0.02  # if no pixel is lower, the base is hidden
RING_PX = 9
OUTLINE_LOGIT = 0.7  # the mask errs on the wide side, and a box should not


@dataclass(frozen=True)
class Placement:
    """Images of a window, in which every pixel has the values of the object's nearest one."""

    depth_m: np.ndarray
    entry_m: np.ndarray  # where the ray enters the object's outline; in a mouth, before `depth_m`
    exit_m: np.ndarray
    measured: np.ndarray  # bool: the sensor's depth is taken for the object's
    up: np.ndarray  # in the optical frame
    bottom_m: float | None  # along `up`, if it stands on a support


@dataclass(frozen=True)
class Sighting:
    """One object in one frame."""

    window: Window
    pixels: np.ndarray  # bool, of the window
    outline: np.ndarray  # those of them that the network is sure of
    confidence: float
    placement: Placement | None  # None if its depth is unknown


class _NoGlassware(Exception):
    pass


def sight_objects(
    frame: Frame, maps: ObjectMaps, instances: np.ndarray, cores: np.ndarray, settings: Settings
) -> list[Sighting]:
    """Those of the instances that may be glassware within reach."""
    sightings, trusted = [], _trusted_pixels(frame, instances)
    for label, tight in enumerate(find_objects(instances), start=1):
        if tight is None:
            continue
        window = widened(tight, RING_PX, instances.shape)
        own = instances[window] == label
        sure = own & cores[window] if (own & cores[window]).any() else own
        try:
            placement = _placed(window, own, sure, trusted, frame, maps, settings)
        except _NoGlassware:
            continue
        confidence = float(expit(maps.logits[window][sure]).mean())
        outline = own & (
            maps.logits[window] > min(OUTLINE_LOGIT, maps.logits[window][own].max() - 1)
        )
        sightings.append(Sighting(window, own, outline, confidence, placement))
    return sightings


def _trusted_pixels(frame: Frame, instances: np.ndarray) -> np.ndarray:
    """A grid of measured pixels, as rows and columns. Depth is unreliable right beside glass."""
    if frame.depth_m is None:
        return np.zeros((0, 2), int)
    stride = max(round(instances.shape[1] / GRID_WIDTH_PX), 1)
    beside = cv2.dilate(subsample(instances, stride), np.ones((3, 3), np.uint8)) > 0
    return (
        np.argwhere(np.isfinite(subsample(frame.depth_m, stride)) & ~beside) * stride + stride // 2
    )


def _placed(
    window: Window,
    own: np.ndarray,
    sure: np.ndarray,
    trusted: np.ndarray,
    frame: Frame,
    maps: ObjectMaps,
    settings: Settings,
) -> Placement | None:
    if frame.camera is None or frame.depth_m is None:
        return None
    pixels = tuple((np.argwhere(sure) + [side.start for side in window]).T)
    rays, measured_m = frame.camera.rays[pixels], frame.depth_m[pixels]
    lowness = pixels[0] if maps.rise is None else -maps.rise[pixels]
    base = np.mean(pixels, axis=1, where=lowness >= np.percentile(lowness, 95))
    size_px = max(0.6 * np.sqrt(len(rays)), frame.camera.width / 40)
    if maps.rise is not None and np.percentile(maps.rise[pixels], 2) > HIDDEN_BASE_RISE:
        size_px *= 4  # what lies next to it in the image hides its base, and does not carry it
    up = None if frame.base_from_optical is None else frame.base_from_optical[2, :3]
    support = find_support(trusted, frame.camera.rays, frame.depth_m, base, size_px, settings, up)
    stands = support is not None and support.is_level(up)

    if support and stands:
        rise = _rise(pixels, base, support, frame, maps).clip(0)
        shape_m, behind_m, up = support.depth_m(rays, rise), support.depth_m(rays), -support.down
        stands = maps.aloft is None or maps.aloft[pixels].mean() < ALOFT_LOGIT
    else:  # then it is taken as flat, before whatever shows around it
        around_m = frame.depth_m[window][~own & np.isfinite(frame.depth_m[window])]
        shape_m = behind_m = np.full(len(rays), np.median(around_m) if len(around_m) else np.inf)
        shape_m = np.minimum(shape_m, 2 * settings.objects.max_range_m)
    scale = refining.scale(shape_m, measured_m, behind_m, stands, settings)

    distance_m = np.median(shape_m) * (scale or 1)
    size_m = distance_m * np.sqrt(len(rays)) / frame.camera.fx
    if scale is None:
        if support and not (support.is_level(up) and distance_m < 2 * settings.objects.max_range_m):
            raise _NoGlassware  # a patch of a wall, or of a far floor
        return None
    if distance_m > settings.objects.max_range_m or size_m > MAX_SIZE_M:
        raise _NoGlassware

    # A rim takes its own object's depth, and not one halfway to what lies behind.
    nearest = tuple(distance_transform_edt(~sure, return_distances=False, return_indices=True))
    nearest = (np.cumsum(sure).reshape(sure.shape) - 1)[nearest]
    depth_m, measured = refining.refined(
        (scale * shape_m)[nearest], frame.depth_m[window], behind_m[nearest], own, settings
    )
    before, behind = _chord(pixels, sure, frame, maps)
    return Placement(
        depth_m,
        depth_m * (1 - before[nearest]),
        depth_m * (1 + behind[nearest]),
        measured,
        np.array([0, -1.0, 0]) if up is None else up,
        -scale * support.distance_m if support and stands else None,
    )


def _rise(
    pixels: tuple[np.ndarray, ...],
    base: np.ndarray,
    support: SupportPlane,
    frame: Frame,
    maps: ObjectMaps,
) -> np.ndarray:
    """From a network that gives depth alone: that depth, scaled to meet the table at the base."""
    if maps.rise is not None:
        return np.asarray(maps.rise[pixels])
    assert frame.camera is not None and frame.depth_m is not None
    nearest = np.argsort(np.square(support.points - base).sum(1))[:40]
    table = tuple(support.points[nearest].T)
    scale = np.nanmedian(frame.depth_m[table] / maps.depth_m[table])
    return support.rise(frame.camera.rays[pixels], scale * maps.depth_m[pixels])


def _chord(
    pixels: tuple[np.ndarray, ...], sure: np.ndarray, frame: Frame, maps: ObjectMaps
) -> tuple[np.ndarray, np.ndarray]:
    """How much of the object lies before and behind what is seen, over depth."""
    if maps.before is not None and maps.behind is not None:
        return maps.before[pixels].clip(0), maps.behind[pixels].clip(0)
    assert frame.camera is not None
    # If the network does not say, it is as thick as it is wide.
    inset = distance_transform_edt(sure)[sure] / frame.camera.fx
    return np.zeros_like(inset), 2 * np.sqrt(inset * (2 * inset.max() - inset))
