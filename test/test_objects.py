"""Anchoring, on exact scenes with a perfect network."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import CAMERA, HEIGHT_M, depth_of, frame, known, pose, wall

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import WHOLE
from transperceive_ros.core.objects.reach import reachable_window
from transperceive_ros.core.objects.tracker import ObjectTracker
from transperceive_ros.core.outputs.result import Result, complete
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import ObjectMaps

SETTINGS, AT = Settings(), pose(pitch_deg=35)
VIAL, BEHIND = wall(0.6, (-0.04, 0.04), (0, 0.2)), wall(0.75, (0, 0.12), (0, 0.2))


def scene(*things, backdrop=(), at=AT):
    """A frame whose sensor sees through the things, the network's maps, and the true depth."""
    true_m, made = depth_of([*things, *backdrop], at), frame(backdrop, None, at)
    mask = true_m < np.nan_to_num(made.depth_m, nan=99)
    rise = (HEIGHT_M + true_m * (CAMERA.rays @ at[2, :3])) / true_m
    maps = ObjectMaps(np.where(mask, 5, -5).astype("f4"), 1.3 * true_m, rise.astype("f4"))
    return made, maps, true_m


def repaired(made, maps):
    objects = ObjectTracker().update(made, CAMERA, maps, SETTINGS)
    depth_m = complete(Result(made, objects=objects, glass=known(made)), SETTINGS).repair.depth_m
    np.testing.assert_array_equal(depth_m[~objects.mask], made.depth_m[~objects.mask])
    return objects, depth_m


@pytest.mark.parametrize("knows_rise", [True, False], ids=["default", "paper"])
def test_an_object_stands_on_the_table_however_wrong_the_monocular_scale(knows_rise):
    made, maps, true_m = scene(VIAL)
    objects, depth_m = repaired(made, maps if knows_rise else replace(maps, rise=None))
    np.testing.assert_array_equal(objects.mask, maps.logits > 0)
    np.testing.assert_allclose(depth_m, true_m, atol=0.002)


def test_an_object_on_a_box_stands_on_the_box():
    made, maps, _ = scene(VIAL)
    rows, columns = np.nonzero(maps.logits > 0)
    made.depth_m[rows.max() - 14 : rows.max() + 14, columns.min() - 18 : columns.max() + 18] *= 0.8
    lifted_m = repaired(made, maps)[1][maps.logits > 0]
    assert lifted_m == pytest.approx(0.8 * scene(VIAL)[2][maps.logits > 0], abs=0.003)


def test_no_points_float_between_an_object_and_the_wall_behind_it():
    at = pose(pitch_deg=25)
    made, maps, true_m = scene(wall(0.5, (-0.04, 0.04), (0, 0.5)), backdrop=[wall(1.5)], at=at)
    halo = np.roll(maps.logits > 0, -3, 1) & (maps.logits < 0)
    made.depth_m[halo], maps.logits[halo], maps.rise[halo] = np.nan, -1, 0.2
    objects, depth_m = repaired(made, maps)
    assert objects.mask[halo].all()
    ahead_m = poses.apply(at, CAMERA.rays[objects.mask] * depth_m[objects.mask, None])[:, 0]
    assert ahead_m == pytest.approx(0.5, abs=0.01)


def test_objects_that_overlap_in_the_image_are_told_apart_by_their_seam():
    made, maps, true_m = scene(VIAL, BEHIND)
    front = np.isfinite(depth_of([VIAL], AT, floor=False))
    rear = (maps.logits > 0) & ~front
    seams = rear & (
        np.roll(front, -2, 0) | np.roll(front, -2, 1) | np.roll(front, (-2, -2), (0, 1))
    )
    assert repaired(made, maps)[0].instances.max() == 1
    objects, depth_m = repaired(made, replace(maps, seams=np.where(seams, 5.0, -5.0)))
    assert objects.instances.max() == 2
    np.testing.assert_allclose(depth_m[~seams], true_m[~seams], atol=0.003)


def test_a_vial_with_no_depth_around_it_is_unknown_and_its_holes_stay_holes():
    made, maps, _ = scene(wall(0.6, (-0.01, 0.01), (0, 0.05)))
    made.depth_m[:] = np.nan
    objects, depth_m = repaired(made, maps)
    assert objects.mask.any()
    assert np.isnan(objects.anchored_m).all()
    np.testing.assert_array_equal(depth_m, made.depth_m)
    assert not objects.detections


def measured_in_patches(made, true_m, share):
    """Of the object, that share is true and the rest is seen through."""
    patches = np.add(*np.indices(true_m.shape) // 3) % 10 < 10 * share
    return replace(made, depth_m=np.where(patches, true_m, made.depth_m))


@pytest.mark.parametrize("share", [0, 0.3, 0.6, 0.9, 1])
def test_an_object_stays_in_the_mask_however_much_of_it_is_measured(share):
    made, maps, true_m = scene(VIAL)
    objects, depth_m = repaired(measured_in_patches(made, true_m, share), maps)
    np.testing.assert_array_equal(objects.mask, maps.logits > 0)
    np.testing.assert_allclose(depth_m, true_m, atol=0.002)


def test_measured_patches_correct_the_depth_between_them():
    made, maps, true_m = scene(VIAL)
    maps, own = replace(maps, rise=0.94 * maps.rise), maps.logits > 0
    alone_m, helped_m = (
        abs(repaired(measured_in_patches(made, true_m, share), maps)[1] - true_m)[own].mean()
        for share in (0, 0.3)
    )
    assert helped_m < 0.3 * alone_m


def held(aloft):
    """A vial 10 cm above the table, whose rise counts from its own base."""
    made, maps, true_m = scene(wall(0.6, (-0.04, 0.04), (0.1, 0.25)))
    logits = np.full_like(true_m, 4 if aloft else -4)
    return made, replace(maps, rise=maps.rise - 0.1 / true_m, aloft=logits), true_m


@pytest.mark.parametrize(("aloft", "share"), [(True, 0.2), (False, 0.5)])
def test_measured_patches_place_an_object_that_is_held(aloft, share):
    made, maps, true_m = held(aloft)
    depth_m = repaired(measured_in_patches(made, true_m, share), maps)[1]
    np.testing.assert_allclose(depth_m, true_m, atol=0.004)


def test_a_held_object_with_nothing_measured_is_unknown_and_no_ray_clears_it():
    made, maps, true_m = held(aloft=True)
    finger = np.roll(maps.logits > 0, 5, 1) & (maps.logits < 0)
    made.depth_m[finger] = np.roll(true_m, 5, 1)[finger]
    objects, depth_m = repaired(made, maps)
    np.testing.assert_array_equal(objects.mask, maps.logits > 0)
    assert np.isnan(depth_m[objects.mask]).all()
    assert not objects.detections


def test_measurements_bent_towards_the_table_do_not_move_an_object():
    made, maps, true_m = scene(VIAL)
    depth_m = repaired(replace(made, depth_m=0.4 * true_m + 0.6 * made.depth_m), maps)[1]
    np.testing.assert_allclose(depth_m[maps.logits > 0], true_m[maps.logits > 0], atol=0.006)


@pytest.mark.parametrize(
    "thing", [wall(2.5, (-0.1, 0.1), (0, 0.3)), wall(1, (-0.5, 0.5), (0, 0.5))], ids=["far", "pane"]
)
def test_what_is_no_tabletop_object_makes_no_phantom_obstacle(thing):
    made, maps, _ = scene(thing, at=pose(pitch_deg=15))
    assert not repaired(made, maps)[0].mask.any()


def test_nothing_stands_on_a_wall():
    made = replace(frame([wall(1)], None), base_from_optical=pose())
    logits = np.full(made.depth_m.shape, -5, np.float32)
    logits[60:90, 150:170] = 5
    assert not repaired(made, ObjectMaps(logits, made.depth_m, logits * 0 + 0.1))[0].mask.any()


def test_the_window_holds_a_small_table_and_what_may_stand_on_it():
    made = frame([wall(4)], None, pose(pitch_deg=10))
    shelf = depth_of([], poses.from_rpy((0, 0, -0.35)) @ pose(pitch_deg=10))
    spots = poses.apply(pose(pitch_deg=10), CAMERA.rays * shelf[..., None])
    table = abs(spots[..., :2] - (1.1, 0.3)).max(2) < 0.2
    made.depth_m[:] = np.where(table, shelf, np.where(made.depth_m < 2, 2, made.depth_m))
    inside = np.zeros(table.shape, bool)
    inside[reachable_window(made, SETTINGS, (56, 36))] = True
    bottle = np.isfinite(depth_of([wall(1.2, (0.2, 0.4), (0.35, 0.62))], pose(pitch_deg=10), False))
    assert inside[table | bottle].all()
    assert inside.mean() < 0.4


def test_only_measured_distance_puts_everything_out_of_reach():
    made = frame([wall(2.5)], None, pose(pitch_deg=-15))
    assert reachable_window(made, SETTINGS, (56, 36)) is None
    assert reachable_window(replace(made, depth_m=None), SETTINGS, (56, 36)) == WHOLE
    made.depth_m[120:] = np.nan  # a black table
    assert reachable_window(made, SETTINGS, (56, 36)) == WHOLE
