"""Glass is mostly square with the room's walls, and is placed at a slant only on evidence."""

import numpy as np
import pytest
from scenes import Robot, frame, frame_posts, pose, wall

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.scene.room import room_of
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Evidence

BACK = wall(5)


def direction_deg(robot):
    """Of the one wall's normal, in the world."""
    normals = [robot.at[:3, :3] @ x.normal for x in robot.glass.in_optical(robot.glass.panes)]
    (angle_deg,) = {round(np.degrees(np.arctan(y / x))) for x, y, _ in normals}
    return angle_deg


def slanted(angle_deg, along, z=(0, 3)):
    """A stretch of the wall that is 1.5 m from the origin."""
    turn = poses.from_rpy((0, 0, 0), (0, 0, angle_deg))
    return *(tuple(poses.apply(turn, np.array([1.5, y, 0]))[:2]) for y in along), z


@pytest.mark.parametrize("yaw_deg", [-30, 0, 12])
def test_the_largest_wall_in_view_gives_the_rooms_direction(yaw_deg):
    walls = [BACK, slanted(35, (-0.2, 0.2), (0, 0.5))]
    room = room_of(analyse(frame(walls, [], pose(yaw_deg=yaw_deg)), Settings()).surfaces)
    assert np.degrees(room.turn_rad(np.radians(-yaw_deg))) == pytest.approx(0, abs=0.5)


def test_without_a_wall_in_view_a_bare_pane_faces_the_radar():
    robot = Robot()
    robot.look([], [(1.5, 36)], pose(yaw_deg=20), frames=5)
    assert room_of(robot.scene.surfaces) is None
    assert direction_deg(robot) == 20


@pytest.mark.parametrize("yaw_deg", [-25, 15])
def test_a_bare_pane_is_square_with_the_room(yaw_deg):
    robot = Robot()
    robot.look([BACK], [(1.5, 36)], pose(yaw_deg=yaw_deg), frames=5)
    assert direction_deg(robot) == 0


def test_a_post_and_a_pole_far_behind_it_do_not_slant_its_pane():
    robot = Robot()
    robot.look([BACK, *frame_posts(1.5, 0.5), *frame_posts(2.4, -0.9)], [(1.5, 36)], frames=5)
    assert direction_deg(robot) == 0


@pytest.mark.parametrize("angle_deg", [-30, 18])
def test_a_slanted_wall_with_a_rail_keeps_its_slant(angle_deg):
    robot, ends = Robot(), np.array([-0.8, 0.8]) - 0.5 * np.tan(np.radians(angle_deg))
    posts = [slanted(angle_deg, (y - 0.04, y + 0.04)) for y in ends]
    walls = [BACK, *posts, slanted(angle_deg, ends, (0, 0.2))]
    panes = robot.look(walls, [(1.5, 36)], pose(yaw_deg=angle_deg / 2), frames=5)
    assert Evidence.SURROUND in panes[0].evidence
    assert direction_deg(robot) == pytest.approx(angle_deg, abs=2)


@pytest.mark.parametrize("angle_deg", [-28, 0, 20, 28])
def test_a_slanted_pane_with_no_frame_is_still_in_the_robots_way(angle_deg):
    robot, cosine = Robot(), np.cos(np.radians(angle_deg))
    for x in np.arange(0, 1.25, 0.05):  # the pane crosses the path at x = 2
        robot.look([BACK], [((2 - x) * cosine, 30)], pose(x))
    ahead = robot.obstacles[abs(robot.obstacles[:, 1]) < 0.1, 0]
    assert 1.5 < ahead.min() < 2.1
