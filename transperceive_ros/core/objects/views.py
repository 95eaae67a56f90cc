"""What one frame says of one object, kept so that later frames can be held against it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera, Window, widened
from transperceive_ros.core.objects.anchoring import Sighting

SAMPLES = 300
MEASURED_WEIGHT = 3.0


@dataclass(frozen=True)
class View:
    """What one frame says of one object. The images are of a window of the camera's."""

    camera: Camera
    optical_from_world: np.ndarray
    corner: tuple[int, int]  # the window's first row and column
    span_m: np.ndarray  # entry and exit depth on its pixels; NaN on others, and at unknown depth
    pixels: np.ndarray  # bool
    cover_m: np.ndarray  # on the other pixels, the depth beyond which it would be hidden
    up: np.ndarray | None  # this and what follows are in the world frame; None at unknown depth
    points: np.ndarray  # a few, on its near and far sides
    foot: np.ndarray | None  # a point of its support, right under it
    weight: float  # of its depth

    @property
    def eye(self) -> np.ndarray:
        return poses.invert(self.optical_from_world)[:3, 3]


def view_of(
    parts: list[Sighting], cover_m: np.ndarray, camera: Camera, world_from_optical: np.ndarray
) -> View:
    """Of an object that shows in several parts. The first is the largest."""
    tight = tuple(
        slice(min(x.window[axis].start for x in parts), max(x.window[axis].stop for x in parts))
        for axis in (0, 1)
    )
    window = widened((tight[0], tight[1]), camera.width // 25, cover_m.shape)
    pixels = np.zeros(cover_m[window].shape, bool)
    span_m, measured = np.full((2, *pixels.shape), np.nan, np.float32), 0
    for part in parts:
        inner = _within(part.window, window)
        pixels[inner] |= part.outline
        if part.placement:
            measured += part.placement.measured.sum()
            for side_m, depth_m in zip(
                span_m, (part.placement.entry_m, part.placement.exit_m), strict=True
            ):
                np.copyto(side_m[inner], depth_m, where=part.outline)

    known = np.isfinite(span_m[0])
    step = known.sum() // SAMPLES + 1
    points = camera.rays[window][known][::step] * span_m[:, known][:, ::step, None]
    points, placement, up, foot = points.reshape(-1, 3), parts[0].placement, None, None
    if placement:
        up = world_from_optical[:3, :3] @ placement.up
        if placement.bottom_m is not None:
            middle = points.mean(0)
            foot = middle + (placement.bottom_m - middle @ placement.up) * placement.up
            foot = poses.apply(world_from_optical, foot)
    return View(
        camera,
        poses.invert(world_from_optical),
        (window[0].start, window[1].start),
        span_m,
        pixels,
        cover_m[window].copy(),
        up,
        poses.apply(world_from_optical, points),
        foot,
        1 + MEASURED_WEIGHT * float(measured / pixels.sum()),
    )


def _within(inner: Window, outer: Window) -> Window:
    rows, columns = (
        slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True)
    )
    return rows, columns
