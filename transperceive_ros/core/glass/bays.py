"""Bays: the see-through stretches of a plane between its posts and walls."""

from __future__ import annotations

from bisect import bisect
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from transperceive_ros.core.ranks import percentiles
from transperceive_ros.core.scene.planes import Section
from transperceive_ros.core.types import Evidence, Pane

CELL_M = 0.04
REACH_M = 8.0
MAX_HEIGHT_M = 2.5  # above the camera
UNSEEN_DROP_M = 1.5  # how far down a pane is taken to go when neither it nor the floor ends in view


@dataclass(frozen=True)
class Bay:
    start_m: float
    end_m: float
    framed: bool  # opaque at both ends

    def holds(self, along_m: float) -> bool:
        return self.start_m - CELL_M <= along_m <= self.end_m + CELL_M

    def clipped(self, start_m: float, end_m: float) -> Bay:
        return Bay(max(self.start_m, start_m), min(self.end_m, end_m), False)

    def pixels(self, section: Section) -> np.ndarray:
        return (section.along_m >= self.start_m) & (section.along_m <= self.end_m)


def find_bays(section: Section, glass: np.ndarray, not_glass: np.ndarray) -> list[Bay]:
    """Runs along the plane where `glass` pixels prevail. What is hidden or unseen is bridged."""
    count = int(2 * REACH_M / CELL_M)
    cells = ((section.along_m + REACH_M) / CELL_M).clip(0, count - 1).astype(np.int16)
    for_glass, against = (
        np.bincount(cells[pixels], minlength=count) for pixels in (glass, not_glass)
    )
    posts = np.flatnonzero((against > for_glass) & (against > 1)).tolist()
    glazed = np.flatnonzero(for_glass > against).tolist()
    bays = []
    for gap, between in groupby(glazed, partial(bisect, posts)):
        run = list(between)
        first, last = run[0], run[-1]
        # Stereo shadow leaves a few unknown cells beside a post.
        closed_left = gap > 0 and first - posts[gap - 1] <= 6
        closed_right = gap < len(posts) and posts[gap] - last <= 6
        start = posts[gap - 1] + 0.5 if closed_left else first
        end = posts[gap] + 0.5 if closed_right else last + 1
        bays.append(
            Bay(start * CELL_M - REACH_M, end * CELL_M - REACH_M, closed_left and closed_right)
        )
    return bays


def bays_at_height(section: Section, z_m: float) -> list[Bay]:
    band = abs(section.z_m - z_m) < 0.25
    return find_bays(section, section.through & band, section.opaque & band)


def pane_in(
    bay: Bay,
    section: Section,
    glass: np.ndarray,
    evidence: set[Evidence],
    strength_db: float | None = None,
) -> Pane | None:
    """The pane that fills a bay, as tall as the `glass` pixels in it."""
    glass = glass & bay.pixels(section)
    if np.count_nonzero(glass) < 12:
        return None
    low_m, high_m = percentiles(section.z_m[glass], 0.2, 99.8)
    floor_z_m = section.surfaces.floor_z_m
    # Glass that leaves the bottom of the image goes on, and Nav2 looks for it near the floor.
    if glass[-1].any() or (floor_z_m is not None and low_m < floor_z_m + 0.25):
        low_m = min(low_m, -UNSEEN_DROP_M if floor_z_m is None else floor_z_m)
    pixel_m = section.plane.distance_m / section.surfaces.camera.fy
    rise = np.array([0, 0, max(min(high_m + pixel_m, MAX_HEIGHT_M) - low_m, pixel_m)])
    left, right = (section.plane.point(along_m, low_m) for along_m in (bay.start_m, bay.end_m))
    return Pane(left, right, rise, frozenset(evidence), strength_db)
