"""Costs that lead a robot squarely through each doorway of its map.

A doorway may be glazed, and the radar hears a pane only from about head-on. A planner left to
itself cuts the corner, and faces the glass only when it is too late to stop.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.outputs.grids import OCCUPIED, Grid

DOORWAY_M = (0.6, 1.7)
RUN_UP_M, LANE_M = 0.9, 0.25  # the lane's length on each side, and its width
KERB_COST, SILL_COST, SILL_M = 65, 99, 0.5  # the sill is the kerb's part next to the doorway
CORNERS = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])


def with_lanes(base: Grid) -> Grid:
    """Before and behind each doorway, all but a lane through its middle is costly."""
    kerbs, lanes, sills = np.zeros((3, *base.cells.shape), np.uint8)

    def fill(image: np.ndarray, middle: np.ndarray, across: np.ndarray, reach_m: float) -> None:
        ahead = poses.unit(across[::-1] * [-1, 1]) * reach_m / base.cell_m
        corners = middle + CORNERS @ [across / 2, ahead]
        cv2.fillConvexPoly(image, np.rint(corners[:, ::-1]).astype(np.int32), [1])

    for middle, across in _doorways(base):
        lane = poses.unit(across) * LANE_M / base.cell_m
        fill(kerbs, middle, across, RUN_UP_M)
        fill(lanes, middle, lane, RUN_UP_M)
        # No other doorway's lane may lead along this one, where the robot would graze it unheard.
        for side in (-1, 1):
            fill(sills, middle + side * (across + lane) / 4, (across - lane) / 2, SILL_M)
    return with_cost(base, np.where(sills, SILL_COST, KERB_COST * (kerbs > lanes)))


def with_cost(grid: Grid, cost: np.ndarray) -> Grid:
    """What is unknown stays so."""
    raised = np.maximum(grid.cells, cost.astype(np.int8))
    return replace(grid, cells=np.where(grid.cells < 0, grid.cells, raised))


def _doorways(base: Grid) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each one's middle, and the step from one jamb to the other, as rows and columns."""
    if not (base.cells == OCCUPIED).any():
        return
    clearance, nearest = ndimage.distance_transform_edt(base.cells != OCCUPIED, return_indices=True)
    narrow = (base.cells >= 0) & (2 * clearance * base.cell_m < DOORWAY_M[1])
    for step in np.eye(2, dtype=int):
        # Across a doorway's middle, the nearest thing changes from one jamb to the other.
        here = np.argwhere(narrow[: len(narrow) - step[0], : narrow.shape[1] - step[1]])
        first, second = (nearest[:, x[:, 0], x[:, 1]].T for x in (here, here + step))
        widths, middles = np.hypot(*(second - first).T), (first + second) / 2
        between = (widths * base.cell_m > DOORWAY_M[0]) & (abs(middles - here).max(1) <= 1)
        for middle, across, width in zip(
            middles[between], (second - first)[between], widths[between], strict=True
        ):
            # At least one of its sides ends there, as a corridor's does not.
            out = np.array([-across[1], across[0]])
            beside = middle + CORNERS @ [across, out] / 2
            if ndimage.map_coordinates(clearance, beside.T, order=0).max() > width / 3:
                yield middle, across
