"""A sensor that streams and does not work is named, and its silence counts for nothing."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import (
    CAMERA,
    LEAKAGE,
    NOTHING,
    RANGES_M,
    Robot,
    depth_of,
    doorway,
    frame,
    known,
    pose,
    profile,
    wall,
)

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.scene import checks
from transperceive_ros.core.scene.watch import ODOMETRY_LOST
from transperceive_ros.core.types import NS

DOOR, GLASS = [*doorway(2, 0.7), wall(5)], wall(2, (-0.7, 0.7))
NO_MASK = np.zeros((CAMERA.height, CAMERA.width), np.uint8)


def only(bins, made):
    return replace(made, range_m=made.range_m[bins], amplitude=made.amplitude[bins])


RADARS = {
    "noise": (lambda seed: profile(seed=seed), checks.RADAR_DEAF),
    "constant": (lambda _: replace(profile(), amplitude=RANGES_M * 0 + 32767), checks.RADAR_STUCK),
    "two frames in turn": (lambda seed: profile(LEAKAGE, seed=seed % 2), checks.RADAR_STUCK),
    "covered": (lambda seed: profile((0.1, 68), seed=seed), checks.RADAR_COVERED),
    "short": (lambda seed: only(RANGES_M < 0.9, profile(LEAKAGE, seed=seed)), checks.RADAR_SHORT),
    "with a gap": (
        lambda seed: only(abs(RANGES_M - 2) > 0.8, profile((5, 20), seed=seed)),
        checks.RADAR_SHORT,
    ),
}


@pytest.mark.parametrize("name", RADARS)
@pytest.mark.parametrize("sees", [None, GLASS])
def test_a_failed_radar_clears_no_door_and_the_camera_carries_on(name, sees):
    robot, (broken, fault) = Robot(), RADARS[name]
    robot.look(DOOR, [(2, 32)], sees=sees, frames=6)
    for seed in range(12):
        radar = replace(broken(seed), stamp_ns=round((robot.time_s + 0.1) * NS))
        assert robot.look(DOOR, [], sees=sees, radar=radar)
        assert not len(robot.rays_through(2))
    assert robot.glass.notes == (fault,)
    assert robot.glass.blind == (sees is None)


def test_leakage_shows_that_a_radar_works_unless_it_misses_a_wall():
    assert not known(frame([], [])).blind
    assert known(frame([wall(1.5)], [])).notes == (checks.RADAR_MUFFLED,)


def test_a_radar_that_points_outside_the_image_is_not_used():
    aside = poses.OPTICAL_FROM_BODY @ poses.from_rpy((0, 0, 0), (0, 0, 90))
    glass = known(replace(frame(DOOR, [(2, 32)]), optical_from_radar=aside))
    assert (glass.blind, glass.notes) == (True, (checks.RADAR_ASIDE,))


def taped(noise):
    shading = 1 / np.square(CAMERA.rays).sum(2, keepdims=True)
    colour = shading * [150, 80, 60] + np.random.default_rng(0).normal(0, noise, CAMERA.rays.shape)
    return colour.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    "colour",
    [np.full_like(taped(0), 255), taped(0), taped(10), (frame([], []).colour > 90) * np.uint8(255)],
    ids=["white", "taped", "taped and noisy", "overexposed"],
)
def test_an_image_that_shows_nothing_is_no_sight(colour):
    alone, helped = (known(replace(frame(DOOR, x), colour=colour), NO_MASK) for x in (None, []))
    assert (alone.blind, helped.blind) == (True, False)
    assert alone.notes == helped.notes == (checks.IMAGE_BLANK,)
    assert not len(helped.free_ends())


def test_rays_straight_ahead_are_free_below_a_bright_window():
    made = frame([wall(5)], None)
    made.colour[:50, 140:180] = 255
    ends = known(made, NO_MASK).free_ends()
    assert np.diff(np.arctan2(ends[:, 1], ends[:, 0])).max() < np.radians(1)


def test_no_ray_is_free_through_glare():
    made = frame([wall(5)], None)
    made.colour[:100, 140:180] = 255
    ends = known(made, NO_MASK).free_ends()
    assert 0.12 < abs(ends[:, 1] / ends[:, 0]).min() < 0.25


@pytest.mark.parametrize(
    ("stream", "fault"), [("colour", checks.IMAGE_FROZEN), ("depth_m", checks.DEPTH_FROZEN)]
)
def test_an_image_that_stays_the_same_is_a_fault_only_if_the_robot_moves(stream, fault):
    robot, frozen = Robot(), {stream: getattr(frame(DOOR, None), stream)}
    robot.look(DOOR, None, sees=NOTHING, frames=5, **frozen)
    assert not robot.glass.blind
    robot.look(DOOR, None, pose(0.1), sees=NOTHING, **frozen)
    assert (robot.glass.blind, robot.glass.notes) == (True, (fault,))
    robot.look(DOOR, None, pose(0.2), sees=NOTHING)
    assert not robot.glass.blind


def test_depth_may_stay_the_same_along_a_corridor():
    robot, depth_m = Robot(), depth_of([((-50, y), (50, y), (0, 3)) for y in (-1, 1)], pose())
    for x in np.arange(0, 1, 0.1):
        robot.look([], [], pose(x), depth_m=depth_m)
        assert not robot.glass.blind


def mounted(walls, scale=1.0, at=None, mount=None):
    made = frame(walls, [(2, 32)], at)
    mount = pose() if mount is None else mount
    return replace(made, depth_m=made.depth_m * np.float32(scale), base_from_optical=mount)


@pytest.mark.parametrize(
    "made",
    [
        *(mounted(DOOR, scale) for scale in (np.nan, 0.001, 0.1, 0.5, 4, 10)),
        mounted(DOOR, at=pose() @ poses.from_rpy((0, 0, 0), (0, 0, 180))),
        mounted(DOOR, mount=poses.from_rpy((0, 0, 0.6))),
    ],
    ids=["empty", "x0.001", "x0.1", "x0.5", "x4", "x10", "upside down", "body frame"],
)
def test_depth_that_does_not_fit_the_mount_is_blind(made):
    glass = known(made)
    assert glass.blind
    assert "depth.metres_per_count" in glass.notes[0].text


def test_a_base_frame_above_the_floor_is_named_and_stops_nothing():
    glass = known(mounted(DOOR, mount=poses.from_rpy((0, 0, -0.3)) @ pose()))
    assert (glass.blind, glass.notes) == (False, (checks.FLOOR_ELSEWHERE,))
    assert glass.panes


def test_once_the_floor_has_been_found_a_table_is_no_fault():
    robot = Robot()
    for scale in (1, 0.5):
        robot.look([], [], depth_m=mounted([wall(6)], scale).depth_m, base_from_optical=pose())
        assert not robot.glass.notes


def test_lost_odometry_is_blindness_and_the_map_outlasts_it():
    robot = Robot()
    robot.look(DOOR, [(2, 32)], frames=3)
    robot.look(DOOR, [(2, 32)], odom_from_optical=None)
    assert (robot.glass.blind, robot.glass.notes) == (True, (ODOMETRY_LOST,))
    assert robot.look(DOOR, None)
