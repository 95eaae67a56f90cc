"""The simulated robot and its office."""

import numpy as np
import pytest

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.outputs.grids import OCCUPIED
from transperceive_ros.core.scene.echoes import detect_echoes
from transperceive_ros.core.settings import EchoSettings
from transperceive_ros.simulation.robot import RADIUS_M, Robot

AHEAD = np.array([0.5, 0.0])


def facing_north(x):
    robot = Robot()
    robot.world_from_base = poses.from_rpy((x, -0.6, 0), (0, 0, 90))
    return robot


def test_only_the_radar_measures_the_glass_and_the_floor_plan_lacks_it():
    robot = facing_north(-1.0)
    assert robot.lidar()[360] == pytest.approx(4.0, abs=0.05)
    assert np.nanmedian(robot.pictures(robot.world_from_base)[1][60:80, 150:170]) > 3.5
    assert detect_echoes(robot.radar(0), EchoSettings())[0].range_m == pytest.approx(1.5, abs=0.05)
    plan = robot.office.floor_plan()
    columns, rows = plan.cells_of(np.array([[-1.0, 1, 0], [0, 0.96, 0]])).T
    assert plan.cells[rows, columns].tolist() == [0, OCCUPIED]


@pytest.mark.parametrize(("x", "hit"), [(-1.0, "glass"), (0, "solid"), (-3.5, ""), (1.1, "")])
def test_it_stops_at_what_it_hits_backs_away_and_passes_both_kinds_of_door(x, hit):
    robot = facing_north(x)
    hits = {robot.drive(AHEAD, 0.04) for _ in range(130)}
    assert hits == {"", hit}
    assert robot.world_from_base[1, 3] == pytest.approx(1 - RADIUS_M if hit else 1.93, abs=0.08)
    assert not any(robot.drive(-AHEAD, 0.04) for _ in range(60))
    assert robot.odom_from_base[0, 3] == pytest.approx(robot.world_from_base[1, 3] + 0.6, abs=0.05)
