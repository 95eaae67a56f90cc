"""Seeded properties of geometry and time matching, fuzzed parsers, and the stated limits."""

import json
import struct
import zlib
from contextlib import nullcontext, suppress
from dataclasses import replace
from types import SimpleNamespace as Message

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rosbags.image import image_to_cvimage
from scenes import CAMERA, doorway, frame, known, pose, wall

from transperceive_ros.core import images, parameter_file
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.inputs.streams import Streams
from transperceive_ros.core.inputs.timeline import Timeline
from transperceive_ros.core.ranks import percentiles
from transperceive_ros.core.scene.echoes import detect_echoes
from transperceive_ros.core.settings import PARAMETERS, Settings
from transperceive_ros.core.types import NS, Pane
from transperceive_ros.messages import decode

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
HEADER = Message(stamp=Message(sec=1, nanosec=0), frame_id="sensor")
angles_deg = st.tuples(*[st.floats(-180, 180)] * 3)


@settings(seeded, max_examples=30)
@given(st.floats(1.2, 3.5), st.floats(-15, 15), st.floats(-5, 10))
def test_a_framed_pane_is_found_where_it_is(distance_m, yaw_deg, pitch_deg):
    at = pose(yaw_deg=yaw_deg, pitch_deg=pitch_deg)
    made = frame([*doorway(distance_m, 0.35 * distance_m), wall(5.5)], [(distance_m, 34)], at)
    glass = known(made)
    (pane,) = glass.in_optical(glass.panes)
    corners = pane.moved(at).corners
    assert corners[:, 0] == pytest.approx(distance_m, abs=0.05)


@seeded
@given(angles_deg, st.floats(0.02, 0.98), st.floats(0.02, 0.98))
def test_a_ray_to_any_point_of_a_pane_meets_it_there(turn_deg, across, up):
    pane = Pane(np.array([2.0, 1, -1]), np.array([3.0, -1, -1]), np.array([0, 0, 2.0]))
    pane = pane.moved(poses.from_rpy((0.1, 0.2, 0.3), turn_deg))
    point = pane.left + across * (pane.right - pane.left) + up * pane.up
    rays = np.array([[point / 4, -point, point + pane.up]], np.float32)
    assert pane.depth_along(rays)[0] == pytest.approx([4, np.inf, np.inf], rel=1e-4)


@seeded
@given(angles_deg, st.sampled_from([0, -0.06]), st.integers(0, 150), st.integers(0, 300))
def test_a_pane_fills_the_pixels_whose_rays_meet_it(turn_deg, k1, top, left):
    camera, window = replace(CAMERA, distortion=(k1, 0, 0, 0, 0)), np.s_[top:170, left:]
    pane = Pane(np.array([-3.0, 2, 1]), np.array([3.0, 2, 3]), np.array([0, -4.0, 0]))
    pane = pane.moved(poses.from_rpy((0, 0, 0), np.divide(turn_deg, 2)))
    inside, nearness = pane.in_image(camera, window)
    depth_m = pane.depth_along(camera.rays[window])
    assert np.count_nonzero(inside != np.isfinite(depth_m)) <= 2  # rounding, on the outline
    both = inside & np.isfinite(depth_m)
    np.testing.assert_allclose(1 / nearness[both], depth_m[both], rtol=1e-4)


def test_a_pane_seen_edge_on_fills_no_pixel():
    pane = Pane(np.array([0, 1, 1.0]), np.array([0, 1, 3.0]), np.array([0, -2.0, 0]))
    assert not pane.in_image(CAMERA)[0].any()
    assert np.isinf(pane.depth_along(CAMERA.rays)).all()


@seeded
@given(st.lists(st.floats(-1e6, 1e6), min_size=1), st.floats(0, 100))
def test_percentiles_are_numpys(values, percent):
    expected = np.percentile(values, [percent, 100])
    assert percentiles(np.array(values), percent, 100) == pytest.approx(expected, abs=1e-6)


@seeded
@given(st.integers(0, 179), st.integers(0, 319), st.floats(-0.06, 0.06))
def test_a_pixels_ray_projects_back_to_it(row, column, k1):
    camera = Camera(320, 180, CAMERA.fx, CAMERA.fy, 162, 88, (round(k1, 2), 0.02, 0.001, 0, 0))
    assert np.ravel(camera.project(3 * camera.rays[None, row, column])).tolist() == [row, column, 1]


@seeded
@given(st.lists(st.integers(0, 1000), max_size=30), st.integers(0, 1000), st.integers(0, 200))
def test_the_nearest_stamp_is_found_whatever_the_order_of_arrival(stamps, wanted, within):
    timeline, kept = Timeline(8), []
    for stamp in stamps:
        timeline.add(stamp, stamp)
        kept = [*(each for each in kept if each < stamp), stamp][-8:]
    gaps = [abs(each - wanted) for each in kept if abs(each - wanted) <= within]
    found = timeline.nearest(wanted, within)
    assert (found is None and not gaps) or abs(found - wanted) == min(gaps)


@seeded
@given(
    st.sampled_from([6, 15, 30, 60]), st.sampled_from([5, 10, 30]), st.sampled_from([0, 0.5, -3600])
)
def test_skew_is_reported_if_and_only_if_there_is_some(colour_hz, depth_hz, lag_s):
    streams = Streams({"depth": "/d"})
    arrivals = [(n / colour_hz, "colour") for n in range(4 * colour_hz)]
    arrivals += [(n / depth_hz + 0.01, "depth") for n in range(4 * depth_hz)]
    for time_s, stream in sorted(arrivals):
        streams.add(stream, round((time_s - lag_s * (stream == "depth")) * NS))
    assert ["depth (/d)" in note for note in streams.skews()] == [True] * bool(lag_s)
    assert streams.rates_hz() == {"colour": colour_hz, "depth": depth_hz}


def test_a_backlog_in_a_busy_nodes_queue_is_no_skew():
    streams = Streams({})
    for number, late_s in enumerate([0, 0, *np.linspace(0.4, 0.8, 7)]):
        streams.add("colour", round((10 + number / 15) * NS))
        streams.add("radar", round((10 + number / 15 - late_s) * NS))
    assert not streams.skews()


@settings(seeded, max_examples=300)
@given(st.data())
def test_an_image_message_is_decoded_if_and_only_if_it_is_whole(data):
    width, height, step = (data.draw(st.integers(0, high)) for high in (5, 4, 24))
    sizes = {"rgb8": 3, "bgra8": 4, "mono8": 1, "16UC1": 2, "": 0}
    encoding, raw = data.draw(st.sampled_from(list(sizes))), data.draw(st.binary(min_size=40))
    message = Message(header=HEADER, width=width, height=height, step=step, data=raw)
    message.is_bigendian, message.encoding = data.draw(st.booleans()), encoding
    whole = 0 < width * sizes[encoding] <= step and 0 < height * step <= len(raw)
    with nullcontext() if whole and encoding != "16UC1" else pytest.raises(UserError):
        assert decode.colour(message, image_to_cvimage).load().shape == (height, width, 3)
    with nullcontext() if whole and encoding == "16UC1" else pytest.raises(UserError):
        assert not (decode.depth(message, image_to_cvimage, 0.001).load() <= 0).any()


@settings(seeded, max_examples=300)
@given(st.data())
def test_a_radar_cloud_is_read_if_its_fields_fit_and_gives_finite_echoes(data):
    fields = [
        Message(
            name=name, offset=data.draw(st.integers(0, 12)), datatype=data.draw(st.integers(0, 8))
        )
        for name in ("x", "amplitude", "pulse_m")[: data.draw(st.integers(2, 3))]
    ]
    values = data.draw(st.lists(st.floats(0, 9) | st.floats(width=32), min_size=24, max_size=24))
    cloud = Message(header=HEADER, fields=fields, width=8, height=1, point_step=12)
    cloud.is_bigendian, cloud.data = False, np.array(values, "<f4").tobytes()
    fits = all(x.offset + [99, 1, 1, 2, 2, 4, 4, 4, 8][x.datatype] <= 12 for x in fields)
    with nullcontext() if fits else pytest.raises(UserError), np.errstate(all="ignore"):
        profile = decode.range_profile(cloud)
        assert len(profile.range_m) == 8
        echoes = detect_echoes(profile, Settings().echoes) if profile.plausible else []
        assert all(np.isfinite([echo.range_m, echo.snr_db]).all() for echo in echoes)


@settings(seeded, max_examples=300)
@given(st.sampled_from(list(PARAMETERS)), st.text("[]{},:&*!-|#'\n 01.ae", max_size=12))
def test_any_parameter_file_changes_only_what_it_names_or_is_refused(tmp_path, name, text):
    def load(value):
        (tmp_path / "p.yaml").write_text(f"/**:\n  ros__parameters:\n    {name}: {value}")
        return parameter_file.load(tmp_path / "p.yaml")

    default = PARAMETERS[name].default
    assert load(json.dumps(default)) == Settings()
    with suppress(UserError):
        assert load(text).updated({name: default}) == Settings()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: &a {b: *a}", "recursive|without end"),
        (
            "k0: &k0 {a: 1}\n"
            + "".join(f"k{n + 1}: &k{n + 1} {{a: *k{n}, b: *k{n}}}\n" for n in range(40)),
            "over 20000 values",
        ),
        ("#" * 2**21, "over 1 MB"),
    ],
    ids=["endless", "aliases", "huge"],
)
def test_a_parameter_file_past_the_limits_is_refused(tmp_path, text, cause):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(UserError, match=cause):
        parameter_file.load(tmp_path / "p.yaml")


@pytest.mark.parametrize("side_px", [9000, 30000])
def test_a_huge_image_is_refused_by_its_header(tmp_path, side_px):
    png = bytearray(images.encode(np.zeros((2, 2), np.uint8), ".png"))
    png[16:24] = struct.pack(">II", side_px, side_px)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "huge.png").write_bytes(png)
    with pytest.raises(UserError, match="64 megapixels"):
        images.read_colour(tmp_path / "huge.png")
    with pytest.raises(UserError, match="64 megapixels"):
        Camera.from_fov(side_px, side_px, 90)
