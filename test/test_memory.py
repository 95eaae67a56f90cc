import numpy as np
import pytest
from scenes import doorway, frame, frame_posts, network_sees, pose, wall

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass import memory
from transperceive_ros.core.glass.fusion import GlassLocator
from transperceive_ros.core.outputs import obstacles
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Evidence

DOOR = [*doorway(2, 0.7), wall(5)]


class Robot:
    def __init__(self, odometry=True, **settings):
        self.locator, self.time_s, self.odometry = (
            GlassLocator(Settings().updated(settings)),
            1.0,
            odometry,
        )

    def look(self, walls, echoes, at=None, frames=1):
        self.at = pose() if at is None else at
        for _ in range(frames):
            self.time_s += 0.1
            self.glass = self.locator.update(
                frame(walls, echoes, self.at, self.time_s, self.odometry), None
            )
        return self.glass.panes

    def in_world(self, points_of):
        return poses.apply(self.at, points_of(self.glass))


@pytest.fixture
def robot():
    robot = Robot()
    assert robot.look(DOOR, [(2, 30)], frames=3)
    return robot


@pytest.mark.parametrize(
    "at",
    [
        pose(yaw_deg=100),
        pose(yaw_deg=180),
        pose(x=-0.5, y=-2, yaw_deg=45),
        pose(x=1.7),
        pose(x=-0.9, yaw_deg=35),
    ],
    ids=["turned aside", "turned round", "oblique", "too near", "reversed"],
)
def test_a_pane_stays_where_silence_proves_nothing(robot, at):
    robot.time_s += 2
    (pane,) = robot.look(DOOR, [], at, frames=12)
    assert Evidence.MEMORY in pane.evidence
    points = robot.in_world(obstacles.obstacle_points)
    assert points[:, 0] == pytest.approx(2, abs=0.03)
    assert (points[:, 1].min(), points[:, 1].max()) == pytest.approx((-0.7, 0.7), abs=0.08)


def test_a_pane_stays_when_the_radar_fails_or_someone_stands_before_it(robot):
    assert robot.look(DOOR, None, frames=12)
    assert robot.look([wall(1, (-0.3, 0.3)), *DOOR], [(1, 30)], frames=12)


def test_an_opened_door_clears_and_rays_then_go_through_it(robot):
    assert robot.in_world(obstacles.free_ray_ends)[:, 0].max() < 2
    assert robot.look(DOOR, []), "one lost echo is not enough"
    assert not robot.look(DOOR, [(2.12, 14)], frames=3)
    ends = robot.in_world(obstacles.free_ray_ends)
    beyond = ends[ends[:, 0] > 2.5]
    assert np.ptp(beyond[:, 1] * 2 / beyond[:, 0]) > 1.25, "the whole doorway is cleared"
    assert robot.look(DOOR, [(2, 30)]), "and it closes again at once"


def test_without_odometry_only_the_current_frame_is_reported():
    robot = Robot(odometry=False)
    assert robot.look(DOOR, [(2, 30)], frames=3)
    assert not robot.look(DOOR, [], pose(yaw_deg=100))


def test_memory_resets_when_time_or_odometry_jumps(robot):
    robot.time_s = 0.0
    assert not robot.look(DOOR, [], pose(yaw_deg=100))
    robot.look(DOOR, [(2, 30)], frames=3)
    assert not robot.look([], [], pose(x=-4, yaw_deg=100))


def test_old_panes_are_forgotten_unless_they_are_near(robot):
    robot.time_s += 1000
    assert robot.look(DOOR, [], pose(x=1, yaw_deg=180))
    robot.time_s += 1
    assert not robot.look(DOOR, [], pose(x=0, yaw_deg=180))


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(memory, "MAX_TRACKS", 4)
    robot = Robot()
    for yaw_deg in range(0, 360, 40):
        robot.look([], [(2, 32)], pose(yaw_deg=yaw_deg), frames=2)
    assert len(robot.glass.panes) == 4


def test_a_faint_echo_is_a_pane_only_if_it_closes_as_a_plane_would():
    ahead, alongside = Robot(), Robot()
    for x in np.arange(0, 0.4, 0.05):
        ahead.look([wall(6)], [(1.5 - x, 20)], pose(x))
        alongside.look([wall(6)], [(np.hypot(0.9 - x, 1.2), 20)], pose(x))
    assert ahead.glass.panes
    assert not alongside.glass.panes


@pytest.mark.parametrize(("level_db", "looks"), [(20, 3), (30, 1)])
def test_a_faint_echo_close_by_takes_three_looks_to_stop_the_robot(level_db, looks):
    robot = Robot()
    stopped = [bool(robot.look([wall(6)], [(1.0, level_db)])) for _ in range(4)]
    assert stopped == [look >= looks for look in range(1, 5)]


class TestBayThatOnlyTheNetworkSees:
    WALLS = [*doorway(2, 1.6), *frame_posts(2, -0.5, 0.5), wall(5)]
    SEEN = network_sees(wall(2, (-1.6, 1.6)), WALLS)

    def look(self, locator, echoes, start_s):
        for time_s in start_s + np.arange(4) / 10:
            made = frame(self.WALLS, echoes, time_s=time_s, odometry=True)
            glass = locator.update(made, self.SEEN)
        return glass

    def test_it_is_refuted_even_while_its_posts_echo_from_a_little_farther(self):
        locator = GlassLocator(Settings().updated({"mount.range_tolerance_m": 0.03}))
        glass = self.look(locator, [(2.15, 21)], 1)
        assert glass.openings
        assert not glass.panes

    def test_its_neighbours_become_unknown_and_not_free(self):
        locator = GlassLocator(Settings())
        assert len(self.look(locator, None, 1).panes) == 3
        glass = self.look(locator, [], 1.4)
        free = poses.apply(pose(), obstacles.free_ray_ends(glass))
        free = free[free[:, 0] > 2]
        assert not glass.panes
        assert len(free)
        assert abs(free[:, 1] / free[:, 0] * 2).max() < 0.6

    def test_beside_a_door_that_once_echoed_the_neighbours_stay(self):
        locator = GlassLocator(Settings())
        self.look(locator, [(2, 34)], 1)
        assert len(self.look(locator, [], 1.4).panes) == 2


@pytest.mark.parametrize("pole", [True, False])
def test_a_faint_echo_is_no_pane_if_a_pole_that_left_the_image_is_at_its_range(pole):
    robot, things = Robot(), [wall(5), *frame_posts(2, 0.8) * pole]
    robot.look(things, [], pose(x=0.5))
    robot.time_s += 1
    assert bool(robot.look(things, [(1.0, 25)], pose(x=1.35), frames=4)) != pole


@pytest.mark.parametrize(("later", "stays"), [(150, True), (110, False)])
def test_the_network_takes_back_an_unheard_pane_once_it_is_below_its_threshold(later, stays):
    locator, seen = GlassLocator(Settings()), network_sees(wall(2, (-0.7, 0.7)), DOOR) > 0
    for step, probability in enumerate([250] * 4 + [later] * 4):
        glass = locator.update(
            frame(DOOR, None, time_s=1 + step / 10, odometry=True), seen * np.uint8(probability)
        )
    assert bool(glass.panes) == stays
