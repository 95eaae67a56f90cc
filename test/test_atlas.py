"""Glass that lasts: on the site, across jumps of localisation, and in files."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from scenes import Robot, doorway, pose, wall

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass import map_file
from transperceive_ros.core.glass.locator import NOT_LOCALISED, GlassLocator
from transperceive_ros.core.outputs import planning
from transperceive_ros.core.outputs.grids import OCCUPIED, UNKNOWN, Grid, local_grid
from transperceive_ros.core.settings import Settings

DOOR = [*doorway(2, 0.6), wall(5)]
SITE = poses.from_rpy((10, 20, 0), (0, 0, 90))  # so the door is at y = 22
SHIFTED = poses.from_rpy((0, 0.45, 0)) @ SITE
AWAY = 180


def after_seeing_the_door(site=SITE):
    robot = Robot()
    assert robot.look(DOOR, [(2, 34)], frames=5, site_from_odom=site)
    robot.time_s += 1  # to turn round in
    return robot


def drive(robot, start, end, site=SITE):
    for x in np.linspace(start, end, int(abs(end - start) / 0.5) + 1):
        robot.look(DOOR, [], pose(x, yaw_deg=AWAY), site_from_odom=site)


def door_y(robot):
    (edge,) = robot.locator.chart().edges
    return pytest.approx(edge[:, 1].mean(), abs=0.04)


def save(robot, path):
    map_file.save(path, robot.locator.saved(), robot.locator.chart().grid(1.0))
    return path


def load(path, **settings):
    return map_file.load(Settings().updated({"map.file": str(path), **settings}))


def next_day(path):
    robot = Robot()
    robot.locator = GlassLocator(robot.settings, load(path))
    return robot


def test_a_pane_just_seen_stays_before_the_robot_when_localisation_jumps():
    robot = after_seeing_the_door()
    cells = (robot.locator.chart().grid(1.0).cells == OCCUPIED).sum()
    for site, y in ((SHIFTED, 22.45), (SITE, 22)):
        robot.look(DOOR, [], pose(yaw_deg=AWAY), frames=2, site_from_odom=site)
        assert robot.obstacles[:, 0] == pytest.approx(2, abs=0.04)
        assert door_y(robot) == y
    assert (robot.locator.chart().grid(1.0).cells == OCCUPIED).sum() == cells > 20


def test_a_pane_just_seen_keeps_its_place_on_the_site_while_the_wheels_slip():
    robot = after_seeing_the_door()
    (before,) = robot.locator.chart().edges
    for yaw_deg in range(20, 361, 20):
        slipped = SITE @ poses.from_rpy((0, 0, 0), (0, 0, -0.02 * yaw_deg))
        robot.look([], None, pose(yaw_deg=yaw_deg), site_from_odom=slipped)
    assert robot.locator.chart().edges[0] == pytest.approx(before, abs=0.02)


def test_a_pane_left_behind_stays_on_the_site_while_odometry_drifts():
    robot = after_seeing_the_door()
    drive(robot, 0, -14)
    assert not robot.glass.panes
    robot.time_s += 4000
    drive(robot, -14, -1, SHIFTED)
    assert door_y(robot) == 22
    assert robot.obstacles[:, 0] == pytest.approx(1.55, abs=0.04)
    drive(robot, -1, 0)
    assert robot.obstacles[:, 0] == pytest.approx(2, abs=0.04)


def test_on_odometry_alone_an_old_pane_stays_on_the_map_and_is_no_obstacle():
    robot = after_seeing_the_door(None)
    drive(robot, 0, -14, None)
    drive(robot, -14, -1, None)
    chart = robot.locator.chart()
    assert (chart.frame_id, len(chart.edges), len(chart.obstacles)) == ("odom", 1, 0)
    assert not robot.glass.panes
    drive(robot, -1, 0)  # localisation starts
    assert (robot.locator.chart().frame_id, door_y(robot)) == ("map", 22)


def test_a_saved_pane_is_an_obstacle_unseen_and_a_door_that_is_open_today_clears(tmp_path):
    robot = next_day(save(after_seeing_the_door(), tmp_path / "glass.yaml"))
    assert door_y(robot) == 22
    robot.look(DOOR, [], pose(yaw_deg=AWAY), frames=2)
    assert NOT_LOCALISED in robot.glass.notes
    assert len(robot.locator.saved().walls) == 1

    drive(robot, -1, 0)
    assert robot.obstacles[:, 0] == pytest.approx(2, abs=0.04)
    robot.time_s += 1
    assert robot.look(DOOR, [(2, 34)], frames=5, site_from_odom=SITE)
    assert door_y(robot) == 22

    robot = next_day(tmp_path / "glass.yaml")
    assert not robot.look(DOOR, [(5, 20)], frames=25, site_from_odom=SITE)
    assert not len(robot.locator.chart().edges)


def test_the_map_outlasts_a_clock_that_steps_back_and_goes_when_told_to():
    robot = after_seeing_the_door()
    robot.time_s = 0.0
    drive(robot, -1, 0)
    assert door_y(robot) == 22
    robot.locator.forget()
    drive(robot, 0, -1)
    assert not len(robot.locator.chart().edges) + len(robot.glass.panes)


def test_a_robot_carried_round_a_pane_has_not_driven_through_it():
    robot = after_seeing_the_door()
    robot.time_s += 20
    assert robot.look(DOOR, [], pose(x=3), site_from_odom=SITE)[0].width_m > 1


def test_the_image_is_map_servers_with_glass_black_and_nothing_free(tmp_path):
    header = yaml.safe_load(save(after_seeing_the_door(), tmp_path / "glass.yaml").read_text())
    image = cv2.imread(str(tmp_path / header["image"]), cv2.IMREAD_UNCHANGED)
    occupancy = 1 - image / 255
    assert (occupancy > header["free_thresh"]).all()
    rows, columns = np.nonzero(occupancy[::-1] > header["occupied_thresh"])
    x, y = (header["origin"][:2] + header["resolution"] * (np.c_[columns, rows] + 0.5)).T
    assert y == pytest.approx(22, abs=0.06)
    assert (x.min(), x.max()) == pytest.approx((9.4, 10.6), abs=0.12)


def test_glass_is_added_to_the_robots_map_and_to_the_grid_around_it():
    robot = after_seeing_the_door()
    base = Grid("map", poses.from_rpy((9.7, 18, 0)), 0.1, np.zeros((60, 50), np.int8))
    merged = planning.merged(base, robot.locator.chart(), 0.35)
    assert set(np.nonzero(merged.cells)[0]) <= {39, 40}
    assert (merged.cells.any(0)[:8].all(), base.cells.any()) == (True, False)

    near = local_grid(robot.glass, robot.at)
    assert set(near.cells.ravel()) == {OCCUPIED, UNKNOWN}
    column, row = near.cells_of(np.array([2.0, 0, 0]))
    assert near.cells[row, column - 1 : column + 2].max() == OCCUPIED


@pytest.mark.parametrize("sound_writes", [0, 1, 2])
def test_a_save_that_is_cut_off_leaves_the_earlier_map_whole(tmp_path, monkeypatch, sound_writes):
    path, moves = save(after_seeing_the_door(), tmp_path / "glass.yaml"), iter(range(sound_writes))
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(Path, "replace", lambda *x, real=Path.replace: (next(moves), real(*x)))
        save(after_seeing_the_door(SHIFTED), path)
    assert {file: file.read_bytes() for file in before} == before
    save(after_seeing_the_door(SHIFTED), path)
    assert door_y(next_day(path)) == 22.45
    assert len(list(tmp_path.iterdir())) == 3


def test_a_copy_of_the_yaml_keeps_its_map(tmp_path):
    path = save(after_seeing_the_door(), tmp_path / "glass.yaml")
    shutil.copy(path, tmp_path / "backup.yaml")
    save(after_seeing_the_door(SHIFTED), path)
    assert door_y(next_day(tmp_path / "backup.yaml")) == 22


def test_what_is_no_sound_glass_map_is_named_and_never_replaced(tmp_path):
    robot, theirs = after_seeing_the_door(), tmp_path / "lidar.yaml"
    theirs.write_text("image: lidar.pgm\n")
    for attempt in (load, lambda path: save(robot, path)):
        with pytest.raises(UserError, match="not a glass map"):
            attempt(theirs)
    assert theirs.read_text() == "image: lidar.pgm\n"

    path = save(robot, tmp_path / "glass.yaml")
    with pytest.raises(UserError, match="set mount.map_frame"):
        load(path, **{"mount.map_frame": "floor_2"})
    for pattern, change, cause in (
        ("*.npz", lambda data: data[:-40], "missing or damaged"),
        ("*.pgm", lambda data: data[:-1] + b"\0", "has been edited"),
        ("glass.yaml", lambda data: data.replace(b"version: 1", b"version: 2"), "format version 2"),
    ):
        (file,) = tmp_path.glob(pattern)
        file.write_bytes(change(file.read_bytes()))
        with pytest.raises(UserError, match=cause):
            load(path)
