"""Glass in the forms that Nav2 takes: points to mark, and rays to clear."""

from __future__ import annotations

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.known_glass import KnownGlass
from transperceive_ros.core.types import Pane

ALONG_STEP_M = 0.04  # under a costmap cell, so that a pane has no gaps
UP_STEP_M = 0.15
FREE_HEIGHT_M = 0.3
SCAN_BEARINGS_RAD = np.linspace(-np.pi, np.pi, 720, endpoint=False)


def points_on(panes: list[Pane], glass: KnownGlass) -> np.ndarray:
    """A grid of points on each of these panes, in the optical frame."""
    grids = [np.zeros((0, 3))]
    for pane in panes:
        # Rounded, since a pane is a whole number of steps wide, give or take a rounding error.
        edge = np.linspace(pane.left, pane.right, round(pane.width_m / ALONG_STEP_M) + 2)
        heights_m = np.arange(min(0.1, pane.up[2] / 2), pane.up[2], UP_STEP_M)
        grids.append((edge[:, None] + heights_m[:, None] * poses.unit(pane.up)).reshape(-1, 3))
    return poses.apply(glass.optical_from_level, np.vstack(grids))


def free_ray_ends(glass: KnownGlass) -> np.ndarray:
    """In the optical frame, at a height that costmaps take."""
    floor_z_m = glass.scene.surfaces.floor_z_m
    height_m = 0 if floor_z_m is None else floor_z_m + FREE_HEIGHT_M
    return poses.apply(glass.optical_from_level, glass.free_ends() + [0, 0, height_m])
