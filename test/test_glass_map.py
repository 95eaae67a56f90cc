"""Evidence over time: what makes a pane, what keeps it, and what takes it away."""

import numpy as np
import pytest
from scenes import NOTHING, Robot, doorway, frame, frame_posts, known, network_sees, pose, wall

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass import glass_map
from transperceive_ros.core.glass.walls import Wall
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.types import Evidence

BACK = wall(5)
DOOR, DOORS_GLASS = [*doorway(2, 0.7), BACK], wall(2, (-0.7, 0.7))
ROW = [*doorway(2, 1.6), *frame_posts(2, -0.5, 0.5), BACK]  # three bays


@pytest.fixture
def robot():
    robot = Robot()
    assert robot.look(DOOR, [(2, 32)], frames=3)
    return robot


def in_lane(robot, half_width_m=0.3):
    return np.count_nonzero(abs(robot.obstacles[:, 1]) < half_width_m)


@pytest.mark.parametrize(
    ("at", "echoes"),
    [
        (pose(yaw_deg=100), []),
        (pose(yaw_deg=180), []),
        (pose(x=-0.5, y=-2, yaw_deg=45), []),
        (pose(x=1.65), [(0.35, 47)]),
    ],
    ids=["turned aside", "turned round", "oblique", "too near"],
)
def test_a_pane_stays_where_silence_proves_nothing(robot, at, echoes):
    robot.time_s += 2
    (pane,) = robot.look(DOOR, echoes, at, frames=12)
    assert Evidence.MEMORY in pane.evidence
    points = robot.obstacles
    assert points[:, 0] == pytest.approx(2, abs=0.03)
    assert (points[:, 1].min(), points[:, 1].max()) == pytest.approx((-0.7, 0.7), abs=0.08)


def test_a_pane_stays_when_the_radar_fails_or_someone_stands_before_it(robot):
    assert robot.look(DOOR, None, frames=12)
    assert robot.look([wall(1, (-0.3, 0.3)), *DOOR], [(1, 30)], frames=12)


@pytest.mark.parametrize(("half_width_m", "x"), [(0.5, 0), (1.2, 0), (0.6, 1.55)])
def test_an_opened_door_clears_and_rays_then_go_through_it(half_width_m, x):
    robot, walls, range_m = Robot(), [*doorway(2, half_width_m), BACK], 2 - x
    for place in np.linspace(0, x, 12):
        robot.look(walls, [(2 - place, 38 - 20 * np.log10(2 - place))], pose(place))
    assert not len(robot.rays_through(2))
    assert robot.look(walls, [], pose(x)), "one lost echo is not enough"
    jambs = (np.hypot(range_m, half_width_m), 14)
    assert not robot.look(walls, [jambs], pose(x), frames=6)
    robot.look(walls, [jambs], pose(x), frames=4)
    assert np.ptp(robot.rays_through(2)) > 0.8 * min(2 * half_width_m, 1.8 * range_m)
    assert robot.look(walls, [(range_m, 38 - 20 * np.log10(range_m))], pose(x), frames=3)


def test_a_door_that_opens_while_the_robot_nears_it_aslant_leaves_nothing_behind():
    robot = Robot()
    for step, x in enumerate(np.arange(0, 0.9, 0.05)):
        echoes = [(2 - x, 38 - 20 * np.log10(2 - x))] * (step < 10)
        robot.look(DOOR, echoes, pose(x, 0.3 * x - 0.4, yaw_deg=17))
    assert not robot.glass.panes


def test_silence_at_a_gap_in_frameless_glass_does_not_free_the_glass():
    robot = Robot()
    for y in np.arange(-0.8, 0.6, 0.1):
        robot.look([BACK], [(2, 32)] * bool(y < 0), pose(y=y))
    robot.look([BACK], [], pose(y=0.5), frames=10)
    assert robot.obstacles[:, 1].min() < -0.8
    assert -0.3 < robot.obstacles[:, 1].max() < 0.2
    assert not len(robot.rays_through(2))


def test_bays_beside_an_echo_are_suspected_until_the_radar_faces_them():
    robot = Robot()
    robot.look(ROW, [(2, 34)], pose(y=-1), frames=4)
    assert any(pane.left[1] > 1 > pane.right[1] for pane in robot.glass.suspected)
    robot.time_s += 0.3
    robot.look(ROW, [], frames=8)
    assert not any(pane.left[1] > 0 > pane.right[1] for pane in robot.glass.suspected)
    assert not in_lane(robot)
    assert (robot.obstacles[:, 1] < -0.6).any()


def test_a_radar_frame_counts_once_however_many_images_it_is_nearest_to():
    robot = Robot()
    robot.look([BACK], [(5, 20)], frames=3)
    stray = frame([BACK], [(1.2, 30)], time_s=robot.time_s + 0.1).radar
    robot.look([BACK], [], radar=stray)
    sheet = min(robot.locator._map.walls, key=lambda each: each.centre[0])
    once = sheet.heard.copy()
    robot.look([BACK], [], radar=stray, frames=3)
    np.testing.assert_array_equal(sheet.heard, once)
    assert once.any()


def test_one_stray_echo_does_not_last():
    robot = Robot()
    assert robot.look([BACK], [(1.2, 36)])
    robot.time_s += 4
    assert not robot.look([BACK], [], pose(yaw_deg=120), frames=8)


def test_looks_from_one_spot_do_not_add_up_and_those_from_many_do():
    parked, driving = Robot(), Robot()
    for x in np.arange(0, 1.5, 0.05):
        parked.look([wall(6)], [(2.5, 25 - 20 * np.log10(2.5))])
        driving.look([wall(6)], [(2.5 - x, 25 - 20 * np.log10(2.5 - x))], pose(x))
    assert (bool(parked.glass.panes), bool(driving.glass.panes)) == (False, True)


def test_a_faint_echo_is_a_pane_only_if_it_closes_as_a_plane_would():
    ahead, alongside = Robot(), Robot()
    for x in np.arange(0, 0.7, 0.05):
        for robot, range_m in ((ahead, 1.7 - x), (alongside, np.hypot(1.1 - x, 1.3))):
            robot.look([wall(6)], [(range_m, 25 - 20 * np.log10(range_m))], pose(x))
    assert ahead.glass.panes
    assert not alongside.glass.panes


def test_a_pane_whose_echo_is_faint_is_not_freed_by_it():
    robot = Robot()
    for x in np.arange(0, 1, 0.05):
        robot.look(DOOR, [(2 - x, 19 - 20 * np.log10(2 - x))], pose(x), sees=DOORS_GLASS)
    assert in_lane(robot)


def test_what_the_robot_has_driven_through_is_no_glass():
    robot = Robot()
    robot.look(ROW, None, sees=wall(2, (-1.6, 1.6)), frames=4)
    for x in np.arange(0.2, 2.3, 0.2):
        robot.look(ROW, None, pose(x))
    assert len(robot.obstacles)
    assert not in_lane(robot, 0.15)


class TestWithTheNetwork:
    def test_the_radar_overrules_it_in_one_bay_and_the_bays_beside_stay(self):
        robot = Robot()
        assert len(robot.look(ROW, None, sees=wall(2, (-1.6, 1.6)), frames=4)) == 3
        assert len(robot.look(ROW, [], sees=wall(2, (-1.6, 1.6)), frames=8)) == 2
        assert 0.1 < abs(robot.rays_through(2)).max() < 0.5

    @pytest.mark.parametrize("echoes", [None, [(2, 32)]])
    def test_a_sidelight_stays_when_the_radar_faces_the_gap_beside_it(self, echoes):
        robot, walls = Robot(), [*doorway(2, 1.1), BACK]
        robot.look(walls, echoes, sees=wall(2, (-1.1, 1.1)), frames=4)
        robot.look(walls, [], sees=wall(2, (0.35, 1.1)), frames=25)
        assert np.sort(robot.obstacles[:, 1])[[0, -1]] == pytest.approx([0.35, 1.1], abs=0.1)
        assert -1.1 < robot.rays_through(2).min() < robot.rays_through(2).max() < 0.35

    def test_a_door_that_it_takes_back_leaves_no_rest_out_of_view(self):
        robot, walls = Robot(), [*doorway(2, 1.1), BACK]
        assert robot.look(walls, None, sees=wall(2, (-1.1, 1.1)), frames=12)
        robot.look(walls, [], sees=wall(2, (-1.1, 1.1)), frames=8)
        assert not robot.look(walls, [], pose(1.4), sees=NOTHING, frames=25)

    @pytest.mark.parametrize(("rests_odds", "width_m"), [(-0.3, 1.6), (-2.0, 0.4)])
    def test_a_pane_fills_its_bay_but_for_what_is_seen_open(self, rests_odds, width_m):
        bay = Wall(np.zeros(3), 0, Evidence.SURROUND)
        bay.span, bay.posts[[199, 240]], bay.open[200:240] = slice(199, 241), True, True
        bay.solid[bay.posts], bay.seen[200:210], bay.seen[210:240] = 1, 2.0, rests_odds
        bay.settle()
        ((pane, _),) = bay.sheets(0.2)[0]
        assert pane.width_m == pytest.approx(width_m)

    def test_it_takes_back_a_door_that_the_radar_no_longer_faces(self, robot):
        robot.look(DOOR, [(2, 32)], sees=DOORS_GLASS, frames=8)
        robot.time_s += 1
        assert not robot.look(DOOR, [], pose(0.5, -1.3, 40), sees=NOTHING, frames=20)

    def test_it_cannot_take_back_a_pane_that_it_never_saw(self, robot):
        robot.time_s += 1
        assert robot.look(DOOR, [], pose(0.5, -1.3, 40), sees=NOTHING, frames=20)
        assert not len(robot.rays_through(2))

    def test_it_cannot_take_back_a_pane_from_close_up(self):
        robot = Robot()
        robot.look(DOOR, None, sees=DOORS_GLASS, frames=4)
        robot.time_s += 1
        robot.look(DOOR, None, pose(1.4), sees=NOTHING, frames=20)
        assert in_lane(robot)
        assert not len(robot.rays_through(2))

    def test_a_wall_loses_the_glass_that_its_rim_now_places_elsewhere(self):
        robot = Robot()
        robot.look(DOOR, None, sees=DOORS_GLASS, frames=4)
        robot.look([*doorway(3, 1.05), BACK], None, sees=wall(3, (-1.05, 1.05)), frames=15)
        assert robot.obstacles[:, 0] == pytest.approx(3, abs=0.1)

    def test_one_mask_that_misses_frees_no_ray(self):
        robot, unplaceable = Robot(), wall(2, (-0.5, 0.5), (0.8, 1))
        robot.look([BACK], None, sees=unplaceable, frames=3)
        robot.look([BACK], None, sees=NOTHING)
        assert abs(robot.rays_through(2)).min() > 0.5
        robot.look([BACK], None, sees=NOTHING, frames=4)
        assert abs(robot.rays_through(2)).min() < 0.05

    def test_glass_that_leaves_the_image_at_the_bottom_reaches_the_floor(self):
        robot, walls = Robot(), [*doorway(0.7, 0.5), BACK]
        robot.look(walls, None, sees=wall(0.7, (-0.5, 0.5)), frames=3)
        assert robot.obstacles[:, 2].min() < 0.15, "the image ends at 0.23 m"

    def test_what_it_sees_and_cannot_place_counts_for_the_wall_that_echoed(self):
        def width_m(sees):
            robot = Robot()
            return sum(x.width_m for x in robot.look([wall(6)], [(2, 19)], sees=sees, frames=6))

        assert width_m(NOTHING) == 0
        assert width_m(wall(2, (-1, 1), (-9, 9))) > 1

    def test_beside_a_radar_it_takes_two_masks_to_suspect_glass_with_no_plane(self):
        robot, walls = Robot(), [*frame_posts(1.5, 0.5), wall(4.5)]
        suspected = []
        for sees in (NOTHING, *[wall(1.5, (-0.6, 0.46), (0.6, 2))] * 2):
            robot.look(walls, [(4.5, 20)], sees=sees)
            suspected.append(bool(robot.glass.suspected))
        assert suspected == [False, False, True]

    def test_beside_a_radar_it_must_be_surer_of_glass_with_no_plane(self):
        walls = [*frame_posts(1.5, 0.5), wall(4.5)]
        unsure = network_sees(wall(1.5, (-0.6, 0.46), (0.6, 2)), walls).clip(max=160)
        assert known(frame(walls, None), unsure).suspected
        assert not known(frame(walls, [(4.5, 20)]), unsure).suspected

    def test_a_late_mask_lands_where_its_image_was_taken(self):
        robot = Robot()
        robot.look(DOOR, None)
        then, mask = robot.scene, network_sees(DOORS_GLASS, DOOR)
        for step in range(1, 5):
            robot.look(DOOR, None, pose(0.1 * step, yaw_deg=10 * step))
        assert robot.glass.blind
        robot.locator.see(then, mask)
        robot.glass = robot.locator.newest()
        assert not robot.glass.blind
        assert robot.obstacles[:, 0] == pytest.approx(2, abs=0.03)


def test_a_late_radar_frame_is_held_against_the_depth_of_its_own_time():
    robot, walker = Robot(), wall(1.5, (-0.25, 0.25), (0, 1.8))
    robot.look([walker, BACK], None)
    late = frame([], [(1.5, 34)], time_s=robot.time_s).radar
    robot.time_s += 0.2
    assert not robot.look([BACK], None, earlier_radar=((late, poses.OPTICAL_FROM_BODY),))
    assert not robot.glass.blind


def test_without_odometry_only_the_current_frame_is_reported():
    robot = Robot(odometry=False)
    assert robot.look(DOOR, [(2, 32)], frames=3)
    assert not robot.look(DOOR, [], pose(yaw_deg=100))


@pytest.mark.parametrize(("back_s", "blind"), [(0.001, False), (0.8, True)])
def test_one_image_out_of_order_loses_nothing(robot, back_s, blind):
    early = frame(DOOR, None, time_s=robot.time_s - back_s, odometry=True)
    assert robot.locator.sense(analyse(early, robot.settings)).blind == blind
    assert robot.look(DOOR, None)


def test_the_map_is_forgotten_when_a_bag_loops(robot):
    robot.time_s = 0.0
    assert not robot.look(DOOR, [], pose(yaw_deg=100), frames=2)
    assert not robot.glass.blind


@pytest.mark.parametrize("restart", [pose(x=-40, y=7), pose(yaw_deg=140)])
def test_a_pane_stays_before_the_robot_when_odometry_restarts(robot, restart):
    robot.look(DOOR, None, odom_from_optical=restart, frames=2)
    assert robot.obstacles[:, 0] == pytest.approx(2, abs=0.03)
    assert in_lane(robot)


def test_odometry_need_not_be_upright():
    robot, tilt = Robot(), poses.from_rpy((1, 2, 3), (80, 20, 0))
    for x in (0, 0.1, 0.2, 0.4):
        robot.look(
            DOOR, [(2 - x, 32)] if x < 0.4 else None, pose(x), odom_from_optical=tilt @ pose(x)
        )
    assert robot.obstacles[:, 0] == pytest.approx(2, abs=0.03)


def test_old_panes_are_forgotten_unless_they_are_near(robot):
    robot.time_s += 1000
    assert robot.look(DOOR, [], pose(x=1, yaw_deg=180))
    robot.time_s += 1
    assert not robot.look(DOOR, [], pose(x=0, yaw_deg=180))


def test_the_map_is_bounded(monkeypatch):
    monkeypatch.setattr(glass_map, "MAX_WALLS", 3)
    robot = Robot()
    for number, yaw_deg in enumerate(range(0, 360, 72)):
        robot.time_s += 0.3
        robot.look([], [(3.5 - 0.5 * number, 32)], pose(yaw_deg=yaw_deg), frames=3)
    assert sorted(round(pane.distance_m, 1) for pane in robot.glass.panes) == [1.5, 2, 2.5]


def test_driving_along_a_pane_with_the_radar_facing_away_takes_nothing_from_it():
    robot, wide = Robot(), [*doorway(2, 1.2), BACK]
    robot.look(wide, [(2, 30)], frames=4)
    before = robot.obstacles
    robot.time_s += 1
    for y in [*np.linspace(-1, 1, 15)] * 3:
        robot.look(wide, [], pose(x=1, y=y, yaw_deg=90))
        robot.time_s += 0.5
    assert len(robot.obstacles) == len(before) > 0


@pytest.mark.parametrize("range_m", [0.33, 0.9])
def test_a_loud_echo_from_close_by_is_a_pane_at_once_and_stays_when_the_robot_turns(range_m):
    robot = Robot()
    robot.look([BACK], [(5, 20)], frames=2)
    assert robot.look([BACK], [(range_m, 42), (5, 20)])
    robot.look([BACK], [(range_m, 42), (5, 20)])
    robot.time_s += 5
    robot.look([BACK], [], pose(yaw_deg=120))
    assert robot.obstacles[:, 0] == pytest.approx(range_m, abs=0.06)


def test_a_pane_first_heard_at_a_slant_is_straight_ahead_once_the_robot_has_turned_to_it():
    robot = Robot()
    for x, yaw_deg in zip(np.linspace(0, 0.45, 10), np.linspace(45, 0, 10), strict=True):
        robot.look([BACK], [(0.9 - x, 42)], pose(x, yaw_deg=yaw_deg))
    ahead = robot.obstacles[abs(robot.obstacles[:, 1]) < 0.05]
    assert ahead[:, 0].min() == pytest.approx(0.9, abs=0.06)


def test_silence_clears_a_phantom_that_is_nearer_than_the_first_bin():
    robot = Robot()
    robot.look([BACK], [(1.2, 32)], frames=3)
    robot.time_s += 1
    assert not robot.look([BACK], [(4, 22)], pose(x=0.98), frames=25)


def test_an_open_door_clears_though_its_top_has_left_the_image():
    robot, door = Robot(), [*doorway(4, 0.6), wall(7)]
    robot.look(door, None, frames=8, sees=wall(4, (-0.6, 0.6)))
    robot.time_s += 2
    assert not robot.look(door, [(3.8, 22)], pose(x=3.2), frames=25, sees=NOTHING)


def test_glass_that_the_robot_stands_before_counts_as_tried_for_a_while():
    robot = Robot()

    def wait(seconds, x):
        robot.time_s += 1
        robot.look(DOOR, None, pose(x=x), frames=10 * seconds, sees=wall(2, (-1, 1)))
        return any(each.tested().any() for each in robot.locator._map.walls)

    assert [wait(4, 0), wait(2, 1.4), wait(1, 1.4), wait(1, 0)] == [False, False, True, True]
    robot.time_s += 15
    assert not wait(1, 0)
