"""Panes in the forms that Nav2 takes: points to mark, rays to clear, and a scan."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import maximum_filter1d

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.fusion import Glass
from transperceive_ros.core.glass.observation import Observation
from transperceive_ros.core.types import Pane

ALONG_STEP_M = 0.04  # under a costmap cell, so that a pane has no gaps
UP_STEP_M = 0.15
FREE_RANGE_M = 3.5
FREE_MARGIN_M = 0.1
FREE_STEP_RAD = np.radians(0.7)  # a costmap cell at full range
FREE_HEIGHT_M = 0.3
DOUBT = 0.4  # a probability of glass at which nothing is called free
RADAR_CORE_DB = -1.5
SCAN_BEARINGS_RAD = np.linspace(-np.pi, np.pi, 720, endpoint=False)


def obstacle_points(glass: Glass) -> np.ndarray:
    """A grid of points on every pane, in the optical frame."""
    grids = [np.zeros((0, 3))]
    for pane in glass.panes:
        edge = np.linspace(pane.left, pane.right, int(pane.width_m / ALONG_STEP_M) + 2)
        heights_m = np.arange(min(0.1, pane.rise[2] / 2), pane.rise[2], UP_STEP_M)
        grids.append((edge[:, None] + heights_m[:, None] * poses.unit(pane.rise)).reshape(-1, 3))
    return poses.apply(glass.optical_from_level, np.vstack(grids))


def free_ray_ends(glass: Glass) -> np.ndarray:
    """Ends of level rays that a sensor able to notice glass found empty, in the optical frame."""
    observation = glass.observation
    surfaces, radar = observation.surfaces, observation.radar
    bins = np.rint(np.arctan2(surfaces.rays[..., 1], surfaces.rays[..., 0]) / FREE_STEP_RAD).astype(
        int
    )
    bearings = np.arange(bins.min(), bins.max() + 1) * FREE_STEP_RAD
    bins -= bins.min()
    directions = np.stack([np.cos(bearings), np.sin(bearings), 0 * bearings], 1)

    def share(pixels: np.ndarray) -> np.ndarray:
        # Bins are about a pixel wide, so some get none of their own.
        counts = [
            np.convolve(np.bincount(b, minlength=len(bearings)), [1, 1, 1], "same")
            for b in (bins[pixels], bins.ravel())
        ]
        return counts[0] / np.maximum(counts[1], 1)

    watched = np.zeros(len(bearings), bool)
    if radar is not None:
        watched |= radar.gain_db(radar.origin + directions) > RADAR_CORE_DB
    if observation.probability is not None:
        watched = share((observation.probability > DOUBT) & ~observation.disproved) < 0.02
    watched |= np.isfinite(crossing_range_m(glass.openings + glass.panes, bearings))
    watched &= share(np.isfinite(surfaces.depth_m)) > 0.2

    range_m = np.minimum(
        crossing_range_m(glass.panes, bearings), _first_unexplained_echo_m(observation)
    )
    low = surfaces.solid & (surfaces.points[..., 2] < 0.5)
    np.minimum.at(range_m, bins[low], poses.length(surfaces.points[low][:, :2]))
    # Beyond the farthest thing measured on a bearing, nothing is known.
    measured, reach_m = np.isfinite(surfaces.depth_m), np.zeros(len(bearings))
    np.maximum.at(reach_m, bins[measured], poses.length(surfaces.points[measured][:, :2]))
    range_m = np.minimum(range_m, maximum_filter1d(reach_m, 3))
    range_m = np.minimum(range_m - FREE_MARGIN_M, FREE_RANGE_M)
    ends = (directions * range_m[:, None])[watched & (range_m > FREE_MARGIN_M)]
    ends[:, 2] = 0 if surfaces.floor_z_m is None else surfaces.floor_z_m + FREE_HEIGHT_M
    return poses.apply(glass.optical_from_level, ends)


def _first_unexplained_echo_m(observation: Observation) -> float:
    radar = observation.radar
    if radar is None:
        return np.inf
    return next(
        (echo.range_m for echo in radar.direct_echoes() if not radar.accounts_for(echo)), np.inf
    )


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
