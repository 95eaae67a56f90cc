from dataclasses import replace

import cv2
import numpy as np
import pytest
from rosbags.image import image_to_cvimage
from rosbags.typesys import Stores, get_typestore
from scenes import CAMERA, profile

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.settings import DepthSettings
from transperceive_ros.core.types import Stereo
from transperceive_ros.messages import decode, encode, topics
from transperceive_ros.recordings.bag_writer import build

STORE, HEADER = get_typestore(Stores.ROS2_JAZZY), encode.header(5, "optical")
RGB = np.random.default_rng(0).integers(0, 255, (7, 5, 3), np.uint8)
COUNTS = np.array([[0, 1500, 3000]] * 2, np.uint16)
METRES = [[np.nan, 1.5, 3.0]] * 2


def image(pixels, encoding, padding=0, big_endian=False):
    rows = (
        np.ascontiguousarray(pixels.byteswap() if big_endian else pixels)
        .reshape(len(pixels), -1)
        .view(np.uint8)
    )
    rows = np.pad(rows, ((0, 0), (0, padding)))
    fields = {
        "height": len(pixels),
        "width": pixels.shape[1],
        "encoding": encoding,
        "is_bigendian": int(big_endian),
    }
    return build(STORE, topics.IMAGE, fields | {"step": rows.shape[1], "data": rows.ravel()})


def compressed(pixels, suffix, name, prefix=b""):
    data = np.frombuffer(prefix + cv2.imencode(suffix, pixels)[1].tobytes(), np.uint8)
    return build(STORE, topics.COMPRESSED_IMAGE, {"format": name, "data": data})


@pytest.mark.parametrize(
    "message",
    [
        image(RGB, "rgb8", padding=1),
        image(RGB[..., ::-1], "bgr8"),
        image(np.dstack([RGB, RGB[..., 0]]), "rgba8"),
        image(RGB[..., ::-1], "8UC3"),
        image(RGB.astype(np.uint16) * 257, "rgb16", big_endian=True),
        compressed(RGB[..., ::-1], ".png", "rgb8; png compressed bgr8"),
    ],
)
def test_colour(message):
    np.testing.assert_array_equal(decode.colour(message, image_to_cvimage).load(), RGB)


@pytest.mark.parametrize(
    ("message", "scale"),
    [
        (image(COUNTS, "16UC1", padding=2), 0.001),
        (image(COUNTS * 4, "mono16", big_endian=True), 0.00025),
        (image(np.float32([[np.inf, 1.5, 3], [-np.inf, 1.5, 3]]), "32FC1"), 0.001),
        (compressed(COUNTS, ".png", "16UC1; compressedDepth png", bytes(12)), 0.001),
        (
            compressed(
                np.uint16([[0, 190, 90]] * 2),
                ".png",
                "32FC1; compressedDepth",
                np.float32([0, 300, -10]).tobytes(),
            ),
            1,
        ),
    ],
)
def test_depth_is_the_same_metres(message, scale):
    np.testing.assert_allclose(
        decode.depth(message, image_to_cvimage, scale).load(), METRES, rtol=1e-6
    )


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (image(np.full((4, 4), 1500, np.float32), "32FC1"), "millimetres"),
        (compressed(RGB, ".jpg", "jpeg"), "lossy"),
        (image(RGB, "rgb8"), "not depth"),
        (image(RGB, "nv21"), "not supported"),
    ],
)
def test_bad_depth_is_refused_with_the_cause(message, cause):
    with pytest.raises(UserError, match=cause):
        decode.depth(message, image_to_cvimage, 0.001).load()


def test_camera_info_round_trips_and_a_zero_matrix_is_named():
    fields = encode.camera_info(HEADER, CAMERA)
    assert decode.intrinsics(build(STORE, topics.CAMERA_INFO, fields)).load() == CAMERA
    with pytest.raises(UserError, match="calibrate the camera"):
        decode.intrinsics(build(STORE, topics.CAMERA_INFO, fields | {"k": np.zeros(9)})).load()


def test_the_glassformer_authors_radar_cloud_is_read():
    radar = profile((2, 30))
    fields = encode.cloud(
        HEADER,
        np.outer(radar.range_m, [1, 0, 0]),
        amplitude=radar.amplitude,
        variance=radar.range_m,
        phase_std=radar.range_m,
    )
    decoded = decode.range_profile(build(STORE, topics.CLOUD, fields))
    np.testing.assert_allclose(
        [decoded.range_m, decoded.amplitude], [radar.range_m, radar.amplitude], rtol=1e-6
    )
    assert decoded.pulse_m is None


def test_a_rectified_image_takes_the_projection_and_no_distortion():
    fields = encode.camera_info(HEADER, replace(CAMERA, fx=250, distortion=(-0.3, 0.1, 0, 0, 0)))
    fields |= {"p": encode.camera_info(HEADER, CAMERA)["p"], "distortion_model": "equidistant"}
    info = build(STORE, topics.CAMERA_INFO, fields)
    assert decode.intrinsics(info, rectified=True).load() == CAMERA
    with pytest.raises(UserError, match="rectify the image"):
        decode.intrinsics(info).load()


def test_a_cropped_image_has_its_centre_moved():
    crop = {"x_offset": 40, "y_offset": 10, "width": 160, "height": 90}
    info = build(STORE, topics.CAMERA_INFO, encode.camera_info(HEADER, CAMERA) | {"roi": crop})
    expected = replace(CAMERA, width=160, height=90, cx=CAMERA.cx - 40, cy=CAMERA.cy - 10)
    assert decode.intrinsics(info).load() == expected


def test_the_second_imagers_calibration_replaces_only_what_the_user_left_alone():
    d435 = Stereo(Camera.from_fov(848, 480, 90), 0.05)
    stereo = decode.stereo(build(STORE, topics.CAMERA_INFO, encode.stereo_info(HEADER, d435)))
    limits = DepthSettings().with_stereo(stereo)
    assert (limits.baseline_m, limits.min_range_m) == pytest.approx((0.05, 0.184), abs=1e-3)
    assert DepthSettings(min_range_m=0.5).with_stereo(stereo).min_range_m == 0.5
    assert not decode.stereo(build(STORE, topics.CAMERA_INFO, encode.camera_info(HEADER, CAMERA)))
