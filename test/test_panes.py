from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import (
    CAMERA,
    HEIGHT_M,
    Robot,
    depth_of,
    doorway,
    frame,
    frame_posts,
    known,
    network_sees,
    pose,
    profile,
    wall,
)

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.prior import BEYOND_GRADE, compute_prior
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.scene.surfaces import find_surfaces
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import MASK_LEVEL, Evidence
from transperceive_ros.simulation.depth_sensor import ragged

BACK = wall(5)


def panes(made, probability=None, **settings):
    glass = known(made, probability, **settings)
    return glass.in_optical(glass.panes)


def prior_of(made, **settings):
    return compute_prior(analyse(made, Settings().updated(settings)))


def bearing_deg(pane):
    return np.degrees(np.arctan2(pane.normal[0], pane.normal[2]))


def test_a_pane_before_a_stronger_wall_is_found_where_the_papers_prior_misses_it():
    made = frame([wall(3)], [(1.5, 28), (3.0, 38)])
    (pane,) = panes(made)
    assert (pane.distance_m, bearing_deg(pane)) == pytest.approx((1.5, 0), abs=0.02)
    assert pane.evidence == {Evidence.RADAR}
    assert prior_of(made)[60, 160] == 255
    assert not prior_of(made)[175].any(), "the floor before the pane is not glass"
    assert not prior_of(made, **{"prior.method": "paper"}).any()


CORRIDOR = [((-5, y), (9, y), (0, 3)) for y in (-0.8, 1.0)]
GLASS_FREE = {
    "pole": ([*frame_posts(1.5, 0.1), BACK], [(1.5, 35), (5, 20)]),
    "two poles": ([*frame_posts(1.5, -0.5, 0.5), BACK], [(1.57, 26), (5, 20)]),
    "open doorway": ([*doorway(2), BACK], [(2.06, 24), (5, 20)]),
    "opaque wall": ([wall(2)], [(2, 35)]),
    "opaque wall, radar off by 6 cm": ([wall(2)], [(1.94, 35)]),
    "noise": ([BACK], []),
    "ghost of a pole": ([*frame_posts(1.2, 0.2), BACK], [(1.2, 40), (2.42, 26)]),
    "side walls and floor": (CORRIDOR, [(0.6, 22), (1.0, 20)]),
}


@pytest.mark.parametrize("name", GLASS_FREE)
def test_no_pane_without_glass(name):
    made = frame(*GLASS_FREE[name])
    assert panes(made) == []
    assert prior_of(made).max() < MASK_LEVEL


def test_an_opening_whose_frame_may_have_echoed_is_suspected_the_more_the_louder():
    def prior(level_db, y=0.0):
        return prior_of(frame([*doorway(2, 0.7), BACK], [(2.06, level_db)], pose(y=y)))

    quiet, loud, facing_the_wall = prior(14), prior(26), prior(26, y=1.0)
    assert BEYOND_GRADE < quiet[60, 160] < facing_the_wall.max() < loud[60, 160] < MASK_LEVEL
    assert not loud[:, :90].any(), "the wall"
    assert not loud[175].any(), "the floor before it"
    assert not prior_of(frame([wall(2)], [(2, 35)])).any()


def test_what_lies_past_the_first_echo_is_faint_even_with_no_plane_to_hold_it():
    def prior(echoes):
        made = frame([*frame_posts(1.5, 0), wall(4.5)], echoes)
        made.depth_m[40:60, 40:60] = np.nan
        return prior_of(made)

    heard = prior([(1.5, 35), (4.5, 30)])
    assert heard[50, 250] / BEYOND_GRADE == pytest.approx(1 - 1.5 / 4.5, abs=0.05), "the wall"
    assert heard[50, 50] == heard.max() == BEYOND_GRADE, "a hole"
    assert heard[50, 160] == 0, "the pole"
    assert not heard[130:].any(), "the floor, near or far"
    assert not prior([]).any()


def test_the_papers_prior_is_its_square_window_beyond_the_strongest_bin():
    made = frame([*frame_posts(1.5, 0), wall(4)], [(1.5, 35)])
    made.depth_m[130:] = 1.0
    prior = prior_of(made, **{"prior.method": "paper"}) > 0
    half_px = int(np.radians(40) * CAMERA.fx) // 2
    expected = np.zeros_like(prior)
    expected[89 - half_px : 130, 159 - half_px : 159 + half_px] = True
    np.testing.assert_array_equal(prior, expected & (made.depth_m > 1.6))


def test_the_floor_accounts_for_no_echo_though_it_spans_every_range():
    assert panes(frame([], [(2.0, 30)], pose(pitch_deg=12)))[0].distance_m == pytest.approx(
        2, abs=0.03
    )


@pytest.mark.parametrize("yaw_deg", [0, 12, -17])
def test_a_frame_gives_the_direction_and_the_extent(yaw_deg):
    found = panes(frame([*frame_posts(2, -0.9, 0.9), BACK], [(2.0, 27)], pose(yaw_deg=yaw_deg)))
    (pane,) = (pane for pane in found if Evidence.RADAR in pane.evidence)
    assert Evidence.SURROUND in pane.evidence
    assert pane.distance_m == pytest.approx(2, abs=0.02)
    assert bearing_deg(pane) == pytest.approx(yaw_deg, abs=2)
    if yaw_deg == 0:
        assert pane.width_m == pytest.approx(1.75, abs=0.15)


def test_a_loud_echo_tells_a_narrow_glazed_bay_from_an_empty_one():
    posts = [*frame_posts(2.5, -0.45, 0.45), BACK]
    assert panes(frame(posts, [(2.5, 30)]))
    assert not panes(frame(posts, [(2.53, 14)]))


def test_a_mirrors_phantom_room_is_a_pane():
    phantom = [*doorway(1.5, 0.9), wall(3.0, (-0.2, 0.2), (0, 0.8)), wall(6)]
    (pane,) = panes(frame(phantom, [(1.5, 40), (3.0, 28)]))
    assert pane.distance_m == pytest.approx(1.5, abs=0.02)


def test_the_radars_mount_and_offset_are_used():
    made = replace(
        frame([wall(2)], [(1.75, 35)]),
        optical_from_radar=poses.OPTICAL_FROM_BODY @ poses.from_rpy((0.3, 0, 0)),
    )
    assert not panes(made, **{"mount.range_offset_m": 0.05, "mount.range_tolerance_m": 0.02})
    assert panes(replace(made, optical_from_radar=poses.OPTICAL_FROM_BODY))


def test_a_lens_narrows_the_pane_and_what_can_account_for_an_echo():
    lens = {"echoes.beam_width_deg": 15}
    assert panes(frame([BACK], [(2, 30)]), **lens)[0].width_m == pytest.approx(0.53, abs=0.1)
    pole_aside = frame([*frame_posts(1.73, 1.0), BACK], [(2, 23)])
    assert panes(pole_aside, **lens)
    assert not panes(pole_aside)


def test_stereo_shadow_the_left_band_and_the_range_limit_are_not_glass():
    depth_m = depth_of(
        [wall(x, y, (-9, 9)) for x, y in ((1, (-0.3, 0)), (3, (-0.5, 9)), (5.8, (-9, 9)))],
        pose(),
        floor=False,
    )
    depth_m[:, :6] = depth_m[:, 149:160] = depth_m[40:70, 270:300] = np.nan
    depth_m[40:70, 60:90] = np.nan  # this one has no such cause
    holes = find_surfaces(depth_m, CAMERA, None, Settings().depth).holes
    assert holes[21:34, 31:44].all()
    assert not holes[20:, 46:].any()
    assert not holes[20:, :29].any()


def test_the_floor_is_found_under_a_tilted_camera():
    surfaces = find_surfaces(depth_of([BACK], pose(pitch_deg=25)), CAMERA, None, Settings().depth)
    assert surfaces.floor_z_m == pytest.approx(-HEIGHT_M, abs=0.01)
    assert surfaces.level_from_optical[2, 2] == pytest.approx(-np.sin(np.radians(25)), abs=0.01)


class TestWithTheNetwork:
    walls, glass = (*doorway(2, 0.8), BACK), wall(2, (-0.8, 0.8))

    @pytest.mark.parametrize("echoes", [None, []])
    def test_it_finds_a_framed_pane_that_the_radar_cannot_hear(self, echoes):
        at = pose(y=-2, yaw_deg=45)
        (pane,) = panes(frame(self.walls, echoes, at), network_sees(self.glass, self.walls, at))
        assert pane.evidence == {Evidence.NETWORK, Evidence.SURROUND}
        assert pane.distance_m == pytest.approx(2, abs=0.05)
        assert bearing_deg(pane) == pytest.approx(45, abs=3)

    def test_silence_refutes_it_where_a_pane_would_have_echoed(self):
        probability = network_sees(self.glass, self.walls)
        assert panes(frame(self.walls, None), probability)
        assert not panes(frame(self.walls, []), probability)

    def test_a_mask_alone_is_no_pane(self):
        assert not panes(
            frame([BACK], None), network_sees(wall(2, (-0.8, 0.8), (0.7, 1.5)), [BACK])
        )

    def test_a_poster_is_no_pane(self):
        assert not panes(
            frame([wall(2)], None), network_sees(wall(2, (-0.6, 0.6), (0.4, 1.4)), [wall(2)])
        )

    def test_the_floor_line_places_frameless_glass(self):
        at = pose(yaw_deg=20)
        (pane,) = panes(frame([wall(7)], None, at), network_sees(wall(2), [wall(7)], at))
        assert pane.evidence == {Evidence.NETWORK, Evidence.FLOOR_LINE}
        assert (pane.distance_m, bearing_deg(pane) / 20) == pytest.approx((2, 1), abs=0.1)

    def test_it_tells_the_open_door_from_the_pane_beside_it(self):
        walls = [*frame_posts(2, -0.6, 0.6, 1.5), wall(2, (-9, -0.6)), BACK]
        made = replace(frame(walls, []), radar=profile((2.0, 30)))
        assert any(Evidence.NEIGHBOUR in pane.evidence for pane in known(made).suspected)
        glass = known(made, network_sees(wall(2, (-0.6, 0.6)), walls))
        (pane,) = (each for each in glass.panes + glass.suspected if each.left[2] < 1)
        assert pane.width_m == pytest.approx(1.15, abs=0.12)

    def test_two_walls_of_glass_each_get_their_own_plane(self):
        near, far = wall(2, (0.5, 1.5)), wall(3, (-2.2, -0.7))
        walls = [*frame_posts(2, 0.5, 1.5), *frame_posts(3, -2.2, -0.7), wall(6)]
        found = panes(frame(walls, None), network_sees(near, walls) | network_sees(far, walls))
        assert sorted(pane.distance_m for pane in found) == pytest.approx([2, 3], abs=0.1)

    def test_in_the_dark_it_raises_a_suspicion_and_no_more(self):
        dark = frame(self.walls, None, grey=5)
        glass = known(dark, network_sees(self.glass, self.walls))
        assert not glass.panes
        assert glass.suspected
        assert glass.blind

    def test_with_no_plane_it_is_suspected_as_near_as_its_rim_allows(self):
        walls = [*frame_posts(1.5, 0.5), wall(4.5)]
        glass = known(frame(walls, None), network_sees(wall(1.5, (-0.6, 0.46), (0.6, 2)), walls))
        assert not glass.panes
        assert min(pane.distance_m for pane in glass.suspected) == pytest.approx(1.5, abs=0.05)

    def test_an_oven_door_is_too_small_to_be_a_pane(self):
        def found(side_m):
            made = frame([wall(2)], None)
            mask = network_sees(wall(2, (-side_m / 2, side_m / 2), (0.4, 0.4 + side_m)), [wall(2)])
            made.depth_m[mask > 0] = np.nan
            glass = known(made, mask)
            return bool(glass.panes or glass.suspected)

        assert (found(0.5), found(0.9)) == (False, True)

    def test_glass_above_an_open_door_does_not_block_it(self):
        transom = wall(4, (-1.2, 0.2), (1.9, 2))
        walls = [*doorway(4, 1.2), *frame_posts(4, 0.2), transom, wall(7, z=(0, 9))]
        above, beside = wall(4, (-1.2, 1.2), (2, 2.6)), wall(4, (0.2, 1.2), (0, 2.6))
        glass = known(frame(walls, None), network_sees(above, walls) | network_sees(beside, walls))
        bottoms = {round(pane.left[2] + HEIGHT_M): pane.width_m for pane in glass.panes}
        assert bottoms == pytest.approx({0: 1.0, 2: 1.4}, abs=0.15)

    @pytest.mark.parametrize("pitch_deg", [-20, 15])
    def test_a_window_is_placed_in_ragged_depth_with_no_floor_to_level_by(self, pitch_deg):
        window, at = wall(2, (-0.7, 0.7), (0.2, 1.6)), pose(yaw_deg=20, pitch_deg=pitch_deg)
        walls = [wall(2, y, (-9, 9)) for y in ((-9, -0.7), (0.7, 9))]
        walls += [wall(2, z=(-9, 0.2)), wall(2, z=(1.6, 9)), wall(5, z=(-9, 9))]
        depth_m = ragged(depth_of(walls, at, floor=False), 0.8, np.random.default_rng(0))
        mask = cv2.dilate(network_sees(window, walls, at), np.ones((9, 9)))
        found = panes(replace(frame(walls, None, at), depth_m=depth_m), mask)
        corners = poses.apply(at, np.vstack([pane.corners for pane in found]))
        assert corners[:, 0] == pytest.approx(2, abs=0.1)
        assert sum(pane.width_m for pane in found) == pytest.approx(1.4, abs=0.25)


@pytest.mark.parametrize(
    "thing", [wall(1.99, (0.15, 0.45), (0.7, 1.1)), wall(1.9, (0.4, 0.9), (0, 1.8))]
)
def test_a_poster_or_a_person_at_its_range_does_not_hide_a_bare_pane(thing):
    robot = Robot()
    for x in np.arange(0, 0.6, 0.05):
        robot.look([thing, BACK], [(2 - x, 40 - 20 * np.log10(2 - x))], pose(x))
    assert robot.obstacles[:, 0] == pytest.approx(2, abs=0.1)
    assert abs(robot.obstacles[:, 1]).min() < 0.05


def test_what_is_too_near_to_range_is_suspected():
    (sheet,) = known(frame([BACK], [(0.35, 48), (5, 20)])).suspected
    assert sheet.distance_m == pytest.approx(0.35, abs=0.05)
