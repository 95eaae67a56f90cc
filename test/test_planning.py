"""What a planner gets: lanes through doorways, and untested glass that it may try."""

from dataclasses import replace

import numpy as np
import pytest

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.outputs import planning
from transperceive_ros.core.outputs.grids import OCCUPIED, UNKNOWN, Chart, Grid
from transperceive_ros.core.outputs.lanes import KERB_COST, SILL_COST, with_lanes


def edges(*lines):
    return np.pad(np.reshape(lines, (-1, 2, 2)), ((0, 0), (0, 0), (0, 1))).astype(float)


def plan(*walls):
    room = Grid("map", poses.from_rpy((-5, -3, 0)), 0.05, np.zeros((120, 160), np.int8))
    return room.with_lines(edges(*walls))


def at(grid, x, y):
    column, row = grid.cells_of(np.array([x, y, 0.0]))
    return grid.cells[row, column]


TWO_DOORS = plan((0, -3, 0, -2), (0, -1, 0, 1), (0, 2, 0, 3))
SOUTH, NORTH = (0, -2, 0, -1), (0, 1, 0, 2)


def merged(glass, tested):
    stretches = None if tested is None else edges(*tested)
    chart = Chart("map", edges(*glass), edges(*glass), stretches, None)
    return planning.merged(TWO_DOORS, chart, 0.35)


def test_untested_glass_is_lethal_while_there_is_a_way_round_it():
    assert at(merged([SOUTH], []), 0, -1.5) == OCCUPIED


def test_glass_that_shuts_a_room_is_only_costly_until_the_radar_has_tested_it():
    grid = merged([SOUTH, NORTH], [NORTH])
    assert (at(grid, 0, -1.5), at(grid, 0, 1.5)) == (planning.COST, OCCUPIED)
    assert 0 == at(grid, -1.2, -1.5) < at(grid, -0.8, -1.5) < planning.COST
    assert (grid.cells[TWO_DOORS.cells == OCCUPIED] == OCCUPIED).all()
    assert at(merged([SOUTH, NORTH], [NORTH, SOUTH]), 0, -1.5) == OCCUPIED


def test_no_glass_is_drawn_under_the_robot_and_its_own_map_is_left_whole():
    chart = Chart("map", edges(SOUTH), edges(SOUTH), None, np.array([0.1, -1.1, 0]))
    grid = planning.merged(TWO_DOORS, chart, 0.3)
    assert [at(grid, 0, y) for y in (-1.6, -1.2, -0.9)] == [OCCUPIED, 0, OCCUPIED]


def test_without_a_radar_no_glass_is_offered_for_trying():
    assert at(merged([SOUTH, NORTH], None), 0, -1.5) == OCCUPIED


@pytest.mark.parametrize("side", [-1, 1])
def test_a_lane_leads_squarely_through_a_doorway(side):
    grid = with_lanes(TWO_DOORS)
    costs = [
        at(grid, side * x, y)
        for x, y in ((0.7, 1.5), (0.7, 1.2), (0.7, 1.8), (1.2, 1.2), (0.3, 1.2))
    ]
    assert costs == [0, KERB_COST, KERB_COST, 0, SILL_COST]
    np.testing.assert_array_equal(grid.cells == OCCUPIED, TWO_DOORS.cells == OCCUPIED)


def test_a_narrow_corridor_and_an_empty_or_unknown_map_get_no_lanes():
    corridor = plan((-5, -0.6, 3, -0.6), (-5, 0.6, 3, 0.6))
    unknown = replace(TWO_DOORS, cells=np.where(TWO_DOORS.cells, OCCUPIED, UNKNOWN).astype("i1"))
    for grid in (corridor, unknown, plan()):
        np.testing.assert_array_equal(with_lanes(grid).cells, grid.cells)
