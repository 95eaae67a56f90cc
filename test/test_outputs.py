from dataclasses import replace

import numpy as np
import pytest
from scenes import (
    CAMERA,
    HEIGHT_M,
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
from transperceive_ros.core.glass.rims import Region
from transperceive_ros.core.outputs import obstacles
from transperceive_ros.core.outputs.repair import COARSE_PX
from transperceive_ros.core.outputs.result import Result, complete
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Objects, Pane
from transperceive_ros.messages import outputs

SETTINGS = Settings()
DOOR = [*doorway(2, 0.7), wall(5)]
NAV2_TOPICS = {"glass/obstacles", "glass/suspected", "glass/free", "glass/scan"}


def result_of(made, probability=None, objects=None, **changes):
    glass = None if made.depth_m is None else replace(known(made, probability), **changes)
    return complete(Result(made, None, probability, objects, glass), SETTINGS)


def test_pane_pixels_lie_on_their_plane_and_all_others_are_as_measured():
    at = pose(yaw_deg=10)
    made = frame(DOOR, [(2, 30)], at)
    made.depth_m[50:60, 170:190] = np.nan
    repair = result_of(made).repair
    assert repair.glass[50:60, 170:190].all()
    np.testing.assert_allclose(
        repair.depth_m[repair.glass], depth_of([wall(2)], at)[repair.glass], atol=0.02
    )
    np.testing.assert_array_equal(repair.depth_m[~repair.glass], made.depth_m[~repair.glass])
    truth = network_sees(wall(2, (-0.7, 0.7)), DOOR, at) > 0
    assert (repair.glass & truth).sum() / (repair.glass | truth).sum() > 0.93


def test_a_sliver_of_a_pane_is_repaired_and_the_nearer_of_two_panes_wins():
    made = frame([wall(5)], [])
    far, near = (
        Pane(np.array([x, left, -0.3]), np.array([x, right, -0.3]), np.array([0, 0, 1.0]))
        for x, left, right in ((3, 1, -1), (2, 0.02, -0.02))
    )
    seen = result_of(made).glass
    optical = near.moved(seen.optical_from_level)
    assert not optical.in_image(made.camera.strided(COARSE_PX))[0].any(), "too wide for this test"
    for panes in ([far, near], [near, far]):
        repair = result_of(made, panes=panes).repair
        assert repair.depth_m[80, [150, 160, 260]] == pytest.approx([3, 2, 5], abs=0.01)


@pytest.mark.parametrize(("anchored_m", "expected_m"), [(0.9, 0.9), (2.5, 2), (np.nan, 2)])
def test_glassware_seen_against_a_pane_keeps_its_depth_if_it_is_nearer(anchored_m, expected_m):
    made, instances = frame(DOOR, [(2, 30)]), NO_GLASS.astype(np.uint16)
    instances[60:80, 150:170] = 1
    objects = Objects(instances, None, np.where(instances, anchored_m, np.nan).astype(np.float32))
    repair = result_of(made, objects=objects).repair
    assert repair.depth_m[objects.mask] == pytest.approx(expected_m, abs=0.02)


def test_the_prior_is_published_as_a_mask_and_with_its_grades():
    messages = outputs.prior(frame(DOOR, []), np.uint8([[0, 72, 255]]))
    assert messages["glass/prior"]()["data"].tolist() == [0, 0, 255]
    assert messages["glass/graded_prior"]()["data"].tolist() == [0, 72, 255]


def test_what_lies_behind_the_rim_of_unplaced_glass_is_unknown():
    made = frame([wall(5)], None)
    made.depth_m[:100, 90:100], made.depth_m[:100, 220:230], made.depth_m[90:100, 90:230] = (
        1,
        2,
        1.5,
    )
    mask = NO_GLASS.copy()
    mask[:90, 100:220] = 250
    made.depth_m[:90, 150:160] = 2.2  # a post that the mask covers
    result = result_of(made, mask, panes=[], unplaced=[Region(mask[1::2, 1::2] > 0, (1, 2))])
    erased = np.isnan(result.repair.depth_m) & np.isfinite(made.depth_m)
    np.testing.assert_array_equal(erased, (mask > 0) & (made.depth_m > 4))


@pytest.mark.parametrize("yaw_deg", [0, 35])
@pytest.mark.parametrize("window", [np.s_[:, :], np.s_[30:120, 60:250], np.s_[:, 150:]])
def test_no_mask_removes_an_opaque_surface(yaw_deg, window):
    made = frame([*frame_posts(1.5, -0.4), wall(2, (0.2, 9)), wall(2.3)], None, pose(0, 0, yaw_deg))
    mask = NO_GLASS.copy()
    mask[window] = 250
    assert (result_of(made, mask).repair.depth_m <= made.depth_m)[made.depth_m < 2.4].all()


def test_a_poster_keeps_its_depth():
    poster, mask = frame([wall(2)], None), network_sees(wall(2, (-0.6, 0.6), (0.4, 1.4)), [wall(2)])
    repair = result_of(poster, mask).repair
    np.testing.assert_array_equal(repair.depth_m, poster.depth_m)
    assert not repair.glass.any()


def test_obstacles_reach_into_the_collision_monitors_band_without_gaps():
    glass = known(frame(DOOR, [(2, 30)]))
    points = poses.apply(pose(), obstacles.points_on(glass.panes, glass))
    low = points[(points[:, 2] > 0.05) & (points[:, 2] < 0.5)]
    assert np.diff(np.unique(low[:, 1].round(3))).max() < 0.05
    assert np.ptp(low[:, 1]) > 1.3


def test_the_scan_has_the_pane_on_its_side_and_is_unknown_elsewhere():
    base_from_optical = poses.from_rpy((0.2, 0, HEIGHT_M)) @ poses.BODY_FROM_OPTICAL
    made = replace(frame(DOOR, [(2, 30)], pose(yaw_deg=-15)), base_from_optical=base_from_optical)
    scan = outputs.panes(result_of(made), SETTINGS)["glass/scan"]()
    nearest = np.nanargmin(scan["ranges"])
    assert scan["header"]["frame_id"] == "base_link"
    assert scan["ranges"][nearest] == pytest.approx(2 + 0.2 * np.cos(np.radians(15)), abs=0.03)
    assert np.degrees(scan["angle_min"] + nearest * scan["angle_increment"]) == pytest.approx(
        15, abs=2
    )
    assert np.isnan(scan["ranges"]).mean() > 0.85


def test_seeing_nothing_gives_an_empty_cloud_with_its_fields():
    cloud = outputs.panes(result_of(frame([wall(3)], [(3, 25)])), SETTINGS)["glass/obstacles"]()
    assert (cloud["width"], [field["name"] for field in cloud["fields"]]) == (0, ["x", "y", "z"])


NO_GLASS = np.zeros((CAMERA.height, CAMERA.width), np.uint8)
BLIND = {
    "no radar, no network": (frame(DOOR, None), None),
    "no radar, dark": (frame(DOOR, None, grey=4), NO_GLASS),
    "no radar, depth all holes": (
        replace(frame(DOOR, None), depth_m=NO_GLASS * np.float32(np.nan)),
        NO_GLASS,
    ),
    "no depth": (replace(frame(DOOR, []), depth_m=None), NO_GLASS),
    "radar hears only zeros": (
        replace(frame(DOOR, []), radar=replace(profile(), amplitude=np.zeros(200))),
        None,
    ),
}


@pytest.mark.parametrize("name", BLIND)
def test_blind_never_reads_as_clear(name):
    result = result_of(*BLIND[name])
    assert result.blind
    assert not NAV2_TOPICS & outputs.everything(result, SETTINGS).keys()


def test_no_ray_is_called_free_where_the_network_sees_glass_or_no_sensor_looks():
    probability = network_sees(wall(2, (0.3, 1.2), (0.8, 1.4)), [wall(5)])
    ends = poses.apply(
        pose(),
        obstacles.free_ray_ends(
            result_of(frame([wall(4, (1.4, 9)), wall(6)], None), probability).glass
        ),
    )
    crossings_m = 2 * ends[:, 1] / ends[:, 0]
    assert len(ends) > 50
    assert not ((crossings_m > 0.3) & (crossings_m < 1.2)).any()
    assert not len(obstacles.free_ray_ends(known(frame([wall(5)], [(5, 20)])))), "radar alone"


def test_range_follows_rep_117():
    assert outputs.radar(profile(), SETTINGS)["radar/range"]()["range"] == np.inf
    assert outputs.radar(profile((3, 40), (1, 25)), SETTINGS)["radar/range"]()[
        "range"
    ] == pytest.approx(1, abs=0.01)
