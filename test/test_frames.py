from dataclasses import replace

import numpy as np
import pytest
from scenes import CAMERA, depth_of, frame_posts, pose, profile, wall

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.inputs.frames import NO_ODOMETRY, RADAR_MOUNT_ASSUMED, frames_of
from transperceive_ros.core.inputs.readings import Colour, Depth, Intrinsics, Link, Odometry
from transperceive_ros.core.inputs.transforms import TransformTree
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS

MS = NS // 1000
INFO = Intrinsics("optical", lambda: CAMERA)


def colour(ms):
    return Colour(ms * MS, "optical", lambda: np.zeros((180, 320, 3), np.uint8))


def depth(ms, shape=(180, 320), frame_id="optical"):
    return Depth(ms * MS, frame_id, lambda: np.full(shape, ms, np.float32))


def frames(*readings, **settings):
    return list(frames_of(readings, Settings().updated(settings)))


def test_each_image_gets_the_nearest_depth_and_radar_even_if_they_come_later():
    first, second = frames(
        depth(60),
        colour(100),
        colour(300),
        INFO,
        depth(110),
        profile(stamp_ns=20 * MS),
        profile(stamp_ns=170 * MS),
    )
    assert (first.depth_m[0, 0], first.radar.stamp_ns) == (110, 170 * MS)
    assert first.notes[0] == NO_ODOMETRY
    assert first.notes[1].text.startswith(RADAR_MOUNT_ASSUMED)
    assert "from 'optical' to 'radar_link'" in first.notes[1].text
    assert second.depth_m is None
    assert "depth data is 0.19 s before" in second.notes[0].text


def test_a_recording_is_streamed_and_survives_time_stepping_back():
    consumed = []

    def readings():
        yield INFO
        for ms in [*range(1000, 9000, 100)] * 2:
            consumed.append(ms)
            yield from (depth(ms), colour(ms))

    for number, frame in enumerate(frames_of(readings(), Settings())):
        assert frame.depth_m[0, 0] * MS == frame.stamp_ns
        assert len(consumed) - number <= 8
    assert number == 159


@pytest.mark.parametrize(
    ("readings", "cause"),
    [
        ([depth(0)], "No intrinsics"),
        ([INFO, depth(0, (240, 320))], "differ in shape"),
        ([INFO, depth(0, frame_id="depth_optical")], "no transform from 'depth_optical'"),
    ],
)
def test_depth_that_cannot_be_trusted_is_left_out_with_the_cause(readings, cause):
    (frame,) = frames(*readings, colour(0))
    assert frame.depth_m is None
    assert cause in frame.notes[0].text


def test_unaligned_depth_is_registered_and_never_just_resized():
    walls, lens = [*frame_posts(1, 0.2), wall(3)], CAMERA.resized(160, 90)
    (frame,) = frames(
        INFO,
        Intrinsics("left", lambda: lens, of_depth=True),
        Link(None, "optical", "left", poses.from_rpy((-0.1, 0, 0))),
        Depth(0, "left", lambda: depth_of(walls, pose(y=0.1), camera=lens)),
        colour(0),
    )
    found, truth = (
        np.flatnonzero(image[60] < 1.1).mean() for image in (frame.depth_m, depth_of(walls, pose()))
    )
    assert found == pytest.approx(truth, abs=1.5)


@pytest.mark.parametrize("kind", [Link, Odometry])
def test_the_radar_is_placed_where_it_was_when_it_measured(kind):
    (frame,) = frames(
        Link(None, "base_link", "optical", pose()),
        Link(None, "base_link", "radar_link", poses.from_rpy((0.1, 0, 0.6))),
        *(kind(ms * MS, "odom", "base_link", poses.from_rpy((ms / 1000, 0, 0))) for ms in (0, 200)),
        profile(stamp_ns=130 * MS),
        colour(100),
    )
    assert frame.odom_from_optical[:3, 3] == pytest.approx([0.1, 0, 0.6])
    assert frame.optical_from_radar[:3, 3] == pytest.approx([0, 0, 0.13])


def test_every_radar_frame_is_handed_over_once_whatever_the_cameras_rate():
    for period_ms in (33, 200, 450):
        readings = [profile(stamp_ns=ms * MS) for ms in range(1000, 3000, 72)]
        readings += [colour(ms) for ms in [*range(1000, 3000, period_ms), 3000]]
        given = []
        for frame in frames(*sorted(readings, key=lambda reading: reading.stamp_ns)):
            given += [radar.stamp_ns for radar, _ in frame.earlier_radar]
            given += [frame.radar.stamp_ns] * (frame.radar.stamp_ns not in given[-1:])
        assert given == [ms * MS for ms in range(1000, 3000, 72)]


def test_a_given_mount_replaces_tf():
    in_tf = Link(None, "optical", "radar_link", np.eye(4))
    (frame,) = frames(in_tf, profile(), colour(0), **{"mount.radar_xyz_m": [0, 0.2, 0]})
    assert frame.optical_from_radar[:3, 3] == pytest.approx([-0.2, 0, 0])


def test_a_stale_or_unconnected_pose_is_none():
    tree = TransformTree()
    for ms in (0, 100):
        tree.add(Link(ms * MS, "odom", "base", poses.from_rpy((0, 0, 0), (0, 0, ms))))
    assert tree.lookup("odom", "base", 90 * MS)[:2, 0] == pytest.approx([0, 1], abs=1e-9)
    assert tree.lookup("odom", "base", NS) is None
    assert tree.lookup("map", "base", 0) is None


def test_a_late_link_erases_nothing_and_a_clock_that_steps_back_does():
    tree = TransformTree()

    def add(ms, x):
        tree.add(Link(ms * MS, "odom", "base", poses.from_rpy((x, 0, 0))))

    def x_at(ms):
        return (pose := tree.lookup("odom", "base", ms * MS)) is not None and pose[0, 3]

    for ms in (*range(1000, 5000, 100), 4450, 4550, 1050, 5000):
        add(ms, ms)
    assert [x_at(ms) for ms in (1050, 4450, 4950)] == pytest.approx([1050, 4450, 4950])
    add(1000, -1), add(1100, -2)
    assert (x_at(1100), x_at(4950)) == (-2, False)


def test_localisation_holds_until_it_speaks_again_and_is_never_blended():
    jumps = [Link(ms * MS, "map", "odom", poses.from_rpy((ms, 0, 0))) for ms in (0, 400)]
    made = frames(*jumps, colour(100), colour(9000))
    assert [frame.site_from_odom[0, 3] for frame in made] == [0, 400]


@pytest.mark.parametrize("lens", [{"fx": 1e12, "fy": 1e12}, {"fx": 0.5, "fy": 0.9}, {"cx": 640}])
def test_intrinsics_that_no_lens_has_are_named(lens):
    (frame,) = frames(Intrinsics("optical", lambda: replace(CAMERA, **lens)), depth(0), colour(0))
    assert frame.depth_m is None
    assert "fit no 320x180 image" in frame.notes[0].text


@pytest.mark.parametrize("shape", [(16384, 8, 3), (4000, 4000, 3)])
def test_a_frame_past_the_limits_is_refused(shape):
    with pytest.raises(UserError, match="at most 13 megapixels"):
        frames(Colour(0, "optical", lambda: np.zeros(shape, np.uint8)))
