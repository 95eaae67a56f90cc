"""Level rays that are known to hold no glass. Whatever is merely not suspected is left out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.scene.surfaces import Surfaces
from transperceive_ros.core.types import Evidence, Pane

RANGE_M, MARGIN_M = 3.5, 0.1
STEP_RAD = np.radians(0.7)  # a costmap cell at full range
BEARINGS_RAD = np.arange(-128, 129) * STEP_RAD
STEPS_M = np.arange(MARGIN_M, RANGE_M + MARGIN_M, MARGIN_M)
MASKS = 4  # the latest few must agree, since any one may miss a pane
EDGE_BINS = 4  # masks stop short of their glass


@dataclass(frozen=True)
class Clearance:
    """How far one mask showed each bearing to be free of glass; NaN outside its image."""

    level_from_map: np.ndarray
    range_m: np.ndarray

    def beyond_m(self, map_points: np.ndarray) -> np.ndarray:
        points = poses.apply(self.level_from_map, map_points)
        return np.asarray(poses.length(points[..., :2]) - self.range_m[_bins(points)])


def clear_range_m(surfaces: Surfaces, doubtful: np.ndarray, panes: list[Pane]) -> np.ndarray:
    """Without end on bearings with no doubt, and else only up to a pane that is firmly placed."""
    bins = _bins(surfaces.rays)
    pixels, doubts = (_per_bin(bins[each]) for each in (np.ones_like(doubtful), doubtful))
    doubted = maximum_filter1d(doubts > 0.02 * pixels, 2 * EDGE_BINS + 1)
    firm = [
        pane
        for pane in panes
        if {Evidence.RADAR, Evidence.SURROUND, Evidence.NETWORK} <= pane.evidence
    ]
    before_m = np.nan_to_num(crossing_range_m(firm, BEARINGS_RAD), posinf=0)
    in_image = pixels > np.median(pixels[pixels > 0]) / 2
    return np.where(in_image, np.where(doubted, before_m, np.inf), np.nan)


def free_ends(
    surfaces: Surfaces,
    map_from_level: np.ndarray,
    clearances: list[Clearance],
    barriers: list[Pane],
    openings: list[Pane],
) -> np.ndarray:
    """In the level frame. The newest clearance vouches for a ray, and any may object to it."""
    directions = np.stack([np.cos(BEARINGS_RAD), np.sin(BEARINGS_RAD), 0 * BEARINGS_RAD], 1)
    range_m = np.zeros(len(directions))
    if clearances:
        points = poses.apply(map_from_level, directions[:, None] * STEPS_M[:, None])
        beyond_m = np.array([each.beyond_m(points) for each in clearances])
        clear = (beyond_m[-1] < 0) & ~(beyond_m > 0).any(0)
        range_m = MARGIN_M * np.cumprod(clear, 1).sum(1)
    # Marks on a door that the radar has heard go must be cleared, in any light.
    through_m = crossing_range_m(openings, BEARINGS_RAD) + 3 * MARGIN_M
    range_m = np.maximum(range_m, np.nan_to_num(through_m, posinf=0))

    range_m = np.minimum(range_m, crossing_range_m(barriers, BEARINGS_RAD))
    range_m = np.minimum(np.minimum(range_m, _measured_m(surfaces)) - MARGIN_M, RANGE_M)
    return np.asarray((directions * range_m[:, None])[range_m > MARGIN_M])


def crossing_range_m(panes: list[Pane], bearings_rad: np.ndarray) -> np.ndarray:
    """Range to the first pane, high or low, along each bearing of a z-up frame; inf for none."""
    x, y = np.cos(bearings_rad), np.sin(bearings_rad)
    nearest_m = np.full(len(bearings_rad), np.inf)
    for pane in panes:
        start, edge = pane.left, pane.right - pane.left
        with np.errstate(divide="ignore", invalid="ignore"):
            range_m, along = np.array(
                [start[0] * edge[1] - start[1] * edge[0] + 0 * x, start[0] * y - start[1] * x]
            ) / (x * edge[1] - y * edge[0])
        nearest_m = np.where(
            (range_m > 0) & (along >= 0) & (along <= 1), np.minimum(nearest_m, range_m), nearest_m
        )
    return nearest_m


def _measured_m(surfaces: Surfaces) -> np.ndarray:
    """On each bearing, the first low obstacle, or else the farthest thing that was measured."""
    bins, range_m = _bins(surfaces.rays), poses.length(surfaces.points[..., :2])
    measured, reach_m = np.isfinite(range_m), np.zeros(len(BEARINGS_RAD))
    np.maximum.at(reach_m, bins[measured], range_m[measured].astype(float))
    reach_m = maximum_filter1d(reach_m, 3)
    low = surfaces.solid & (surfaces.points[..., 2] < 0.5)
    np.minimum.at(reach_m, bins[low], range_m[low].astype(float))
    return reach_m


def _bins(vectors: np.ndarray) -> np.ndarray:
    bins = np.rint((np.arctan2(vectors[..., 1], vectors[..., 0]) - BEARINGS_RAD[0]) / STEP_RAD)
    return bins.astype(int).clip(0, len(BEARINGS_RAD) - 1)


def _per_bin(bins: np.ndarray) -> np.ndarray:
    # Bins are about a pixel wide, so some get none of their own.
    return np.convolve(np.bincount(bins, minlength=len(BEARINGS_RAD)), [1, 1, 1], "same")
