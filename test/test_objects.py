"""Anchoring, on exact scenes with a perfect network."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import CAMERA, HEIGHT_M, depth_of, frame, known, pose, wall

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.objects.anchoring import locate_objects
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
    objects = locate_objects(made, maps, SETTINGS)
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
    objects, depth_m = repaired(made, replace(maps, seams=seams))
    assert objects.instances.max() == 2
    np.testing.assert_allclose(depth_m[~seams], true_m[~seams], atol=0.003)


def test_a_vial_with_no_depth_around_it_is_unknown_and_its_holes_stay_holes():
    made, maps, _ = scene(wall(0.6, (-0.01, 0.01), (0, 0.05)))
    made.depth_m[maps.logits < 0] = np.nan
    made.depth_m[maps.logits > 0] = np.where(np.arange((maps.logits > 0).sum()) % 2, 0.85, np.nan)
    objects, depth_m = repaired(made, maps)
    assert objects.mask.any()
    assert np.isnan(objects.anchored_m).all()
    np.testing.assert_array_equal(depth_m, made.depth_m)


def test_an_opaque_thing_taken_for_glass_keeps_its_measured_depth():
    made, maps, true_m = scene(VIAL)
    made = replace(made, depth_m=true_m)
    assert not repaired(made, replace(maps, rise=1.4 * maps.rise))[0].mask.any()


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
