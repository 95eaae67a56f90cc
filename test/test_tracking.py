"""Objects over time, on exact cans with a network whose errors are known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import depth_of

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.objects.boxes import Box
from transperceive_ros.core.objects.tracker import ObjectTracker
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS, Frame, ObjectMaps

CAMERA = Camera.from_fov(424, 240, 60)
RADIUS_M, TALL_M = 0.035, 0.12
CLOTH = cv2.resize(np.random.default_rng(0).integers(256, size=(90, 90, 3), dtype="u1"), (900, 900))


def around(heading_deg, y=0.0):
    aim = poses.from_rpy((0, y, 0.05), (0, 35, heading_deg))
    return aim @ poses.from_rpy((-0.6, 0, 0)) @ poses.BODY_FROM_OPTICAL


def can_span_m(spot, at):
    """Where each ray enters and leaves an upright can; inf for a miss."""
    eye, rays = at[:3, 3] - (*spot, 0), CAMERA.rays @ at[:3, :3].T
    a, b = np.square(rays[..., :2]).sum(2), rays[..., :2] @ eye[:2]
    with np.errstate(invalid="ignore"):
        half = np.sqrt(b * b - a * (eye[:2] @ eye[:2] - RADIUS_M**2))
    entry_m = np.maximum((-b - half) / a, (TALL_M - eye[2]) / rays[..., 2])
    exit_m = np.minimum((-b + half) / a, -eye[2] / rays[..., 2])
    return np.where(entry_m < exit_m, [entry_m, exit_m], np.inf).astype("f4")


def shot(spots, at):
    """A frame whose sensor sees through the cans, their maps without seams, and true depth."""
    table_m = depth_of([], at, camera=CAMERA)
    spans_m = np.array([[table_m, table_m], *(can_span_m(spot, at) for spot in spots)])
    nearest = spans_m[:, 0].argmin(0)
    true_m, exit_m = np.take_along_axis(spans_m, nearest[None, None], 0)[0]
    rise = (at[2, 3] / true_m + CAMERA.rays @ at[2, :3]).astype("f4")
    logits = np.where(nearest, 4, -4).astype("f4")
    maps = ObjectMaps(logits, true_m, rise, before=0 * rise, behind=exit_m / true_m - 1)
    on_cloth = (450 + 400 * poses.apply(at, CAMERA.rays * table_m[..., None])).astype("f4")
    colour = cv2.remap(CLOTH, on_cloth[..., 0], on_cloth[..., 1], cv2.INTER_LINEAR)
    return Frame(0, colour, camera=CAMERA, depth_m=table_m), maps, true_m


class Arm:
    def __init__(self, pose_field="odom_from_optical"):
        self.tracker, self.stamp_ns, self.pose_field = ObjectTracker(), 0, pose_field

    def look(self, spots, at, rise=1.0, **changes):
        made, maps, self.true_m = shot(spots, at)
        self.at, self.stamp_ns = at, self.stamp_ns + NS // 3
        posed = {self.pose_field: at} if self.pose_field else {}
        made = replace(made, stamp_ns=self.stamp_ns, **posed, **changes)
        maps = replace(maps, rise=rise * maps.rise)
        self.objects = self.tracker.update(made, CAMERA, maps, Settings())
        return self.objects.ids

    @property
    def boxes(self):
        return {each.id: each.box.moved(self.at) for each in self.objects.detections}


def test_between_looks_the_known_objects_move_with_the_camera():
    arm, spots = Arm(), [(0.02, 0.05)]
    arm.look(spots, around(0))
    made, maps, true_m = shot(spots, at := around(15, y=0.04))
    made = replace(made, odom_from_optical=at)
    assert not arm.tracker.can_carry(made), "time has stepped back"
    assert arm.tracker.can_carry(made := replace(made, stamp_ns=NS))
    carried = arm.tracker.carry(made)
    assert carried.detections[0].box.moved(at).centre[:2] == pytest.approx(spots[0], abs=0.005)
    assert carried.mask[maps.logits > 0].mean() > 0.8
    assert np.nanmedian(abs(carried.anchored_m - true_m)) < 0.01


def test_one_view_gives_an_upright_box_around_the_whole_object():
    arm = Arm()
    assert arm.look([(0.02, 0.05)], around(0)) == [1]
    box = arm.boxes[1]
    assert box.centre == pytest.approx((0.02, 0.05, TALL_M / 2), abs=0.004)
    assert box.size_m == pytest.approx((2 * RADIUS_M, 2 * RADIUS_M, TALL_M), abs=0.006)
    assert box.pose[2, 2] > 0.999


def test_a_box_lies_along_a_long_object_however_up_is_turned():
    pose = poses.from_rpy((0.1, 0.2, 0.7), (50, -20, 110))
    box = Box.around(Box(pose, np.array([0.05, 0.2, 0.08])).corners, pose[:3, 2])
    assert box.size_m == pytest.approx((0.2, 0.05, 0.08), abs=1e-5)
    assert box.centre == pytest.approx(pose[:3, 3], abs=1e-5)
    assert abs(box.pose[:3, 0] @ pose[:3, 1]) == pytest.approx(1)
    assert np.linalg.det(box.pose) == pytest.approx(1)


@pytest.mark.parametrize("pose_field", ["odom_from_optical", "base_from_optical"])
def test_each_view_improves_on_a_network_that_misjudges_heights(pose_field):
    arm, errors_m = Arm(pose_field), []
    for heading_deg in range(0, 120, 12):
        assert arm.look([(0, 0)], around(heading_deg), rise=0.8) == [1]
        depth_error_m = np.nanmean(abs(arm.objects.anchored_m - arm.true_m))
        errors_m.append((poses.length(arm.boxes[1].centre[:2]), depth_error_m))
    assert (np.array(errors_m[-1]) < 0.7 * np.array(errors_m[0])).all()


def test_an_object_survives_a_missed_frame_and_goes_when_it_is_taken_away():
    arm = Arm()
    for heading_deg in (0, 5, 10):
        arm.look([(0, 0)], around(heading_deg))
    sure = arm.objects.detections[0].confidence
    assert arm.look([], around(15)) == [1]
    assert arm.objects.detections[0].confidence < sure
    assert np.nanmedian(arm.objects.anchored_m) == pytest.approx(0.56, abs=0.02)
    assert arm.look([(0, 0)], around(20)) == [1]
    assert [arm.look([], around(20)) for _ in range(3)][-1] == []
    assert not arm.boxes
    assert arm.look([(0, 0)], around(20)) == [2]


def test_an_object_keeps_its_id_while_the_camera_looks_away():
    arm = Arm()
    arm.look([(0, 0)], around(0))
    assert not any(arm.look([(0, 0)], around(0, y=0.8)) or arm.boxes for _ in range(6))
    assert arm.look([(0, 0)], around(30)) == [1]


def test_objects_keep_their_ids_while_one_passes_before_the_other():
    arm, places = Arm(), set()
    for heading_deg in range(-90, 91, 15):
        assert arm.look([(-0.05, 0), (0.05, 0)], around(heading_deg)) == [1, 2]
        places.add(tuple(round(arm.boxes[number].centre[0], 2) for number in (1, 2)))
    assert places in ({(-0.05, 0.05)}, {(0.05, -0.05)})


def test_the_box_follows_an_object_that_is_pushed():
    arm = Arm()
    for heading_deg in range(0, 60, 10):
        arm.look([(0, 0)], around(heading_deg))
    assert arm.look([(-0.02, 0.02)], around(50)) == [1]
    assert arm.boxes[1].centre[:2] == pytest.approx((-0.02, 0.02), abs=0.005)


@pytest.mark.parametrize("changes", [{}, {"depth_m": None}], ids=["depth", "colour_alone"])
def test_without_poses_ids_follow_the_image(changes):
    arm, spots = Arm(None), [(0, -0.05), (0, 0.05)]
    arm.look(spots, around(0, -0.12), **changes)
    left_to_right = list(dict.fromkeys(arm.objects.instances.T[arm.objects.mask.T]))
    for y in (-0.06, 0, 0.06, 0.12):
        arm.look(spots * (y != 0), around(0, y), **changes)
    assert list(dict.fromkeys(arm.objects.instances.T[arm.objects.mask.T])) == left_to_right


def test_nothing_is_carried_over_to_a_still_or_to_a_bag_that_starts_again():
    arm = Arm()
    for _ in range(3):
        arm.look([(0, -0.1), (0, 0.1)], around(0))
    arm.stamp_ns = 0
    assert arm.look([(0.1, 0)], around(0)) == [1]
