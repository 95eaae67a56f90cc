"""The robot's own map with the glass in it, for its planner.

An open door between panes passes for glass until the radar has faced it. If it were lethal, no
plan would lead there, and the room behind it would stay shut for good. So where untested glass
cuts off a part of the map, it is only costly. The robot drives up to it, and the radar decides.
"""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from transperceive_ros.core.outputs.grids import OCCUPIED, Chart, Grid
from transperceive_ros.core.outputs.lanes import with_cost

# A cheapest path bends towards the normal of a slope, so it meets the glass head-on, as the radar
# needs. The top is low enough for the inflation of posts to keep the path in the bay's middle.
SLOPE_M, COST = (1.0, 0.5), 45
SPARE_M, BORDER_M = 0.05, 0.35


def merged(base: Grid, chart: Chart, radius_m: float) -> Grid:
    if base.frame_id != chart.frame_id:
        return base
    walled = base.with_glass(chart.obstacles, chart.position, radius_m)
    if (
        chart.tested is None
        or not (
            cut_off := _cut_off(base, base.with_lines(chart.obstacles), radius_m + SPARE_M)
        ).any()
    ):
        return walled
    tested = replace(base, cells=np.zeros_like(base.cells)).with_lines(chart.tested).cells > 0
    to_try = walled.cells != base.cells
    to_try &= _distance_m(cut_off, base) < radius_m + BORDER_M
    to_try &= _distance_m(tested, base) > 1.5 * base.cell_m
    cost = np.interp(-_distance_m(to_try, base), np.negative(SLOPE_M), (0, COST))
    return with_cost(replace(base, cells=np.where(to_try, base.cells, walled.cells)), cost)


def _cut_off(base: Grid, walled: Grid, radius_m: float) -> np.ndarray:
    """Of each area that the glass splits for a robot of this radius, all but the largest part."""
    areas, parts = (
        cv2.connectedComponents((_distance_m(x.cells == OCCUPIED, x) > radius_m).view("u1"))[1]
        for x in (base, walled)
    )
    sizes = np.bincount(parts.ravel())
    area_of, largest = np.zeros_like(sizes), np.zeros(areas.max() + 1, int)
    area_of[parts], sizes[0] = areas, 0  # part 0 is where the robot does not fit
    by_size = np.argsort(sizes)
    largest[area_of[by_size]] = by_size  # the last one written stays
    return np.asarray(((sizes > 0) & (np.arange(len(sizes)) != largest[area_of]))[parts])


def _distance_m(cells: np.ndarray, grid: Grid) -> np.ndarray:
    return cv2.distanceTransform((~cells).view("u1"), cv2.DIST_L2, 5) * grid.cell_m
