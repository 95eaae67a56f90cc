"""Readings from messages, be they rclpy's or a bag's: only field names are relied on."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np

from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.inputs.readings import Colour, Depth, Intrinsics, Link, Odometry
from transperceive_ros.core.types import NS, RangeProfile

# Type, channels, and the conversion to RGB.
ENCODINGS = {
    "rgb8": ("u1", 3, None),
    "bgr8": ("u1", 3, cv2.COLOR_BGR2RGB),
    "rgba8": ("u1", 4, cv2.COLOR_RGBA2RGB),
    "bgra8": ("u1", 4, cv2.COLOR_BGRA2RGB),
    "mono8": ("u1", 1, cv2.COLOR_GRAY2RGB),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "mono16": ("u2", 1, None),
    "16UC1": ("u2", 1, None),
    "32FC1": ("f4", 1, None),
}
POINT_FIELD_TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"], start=1))
MAX_BINS = 16384  # an A121's buffer holds 4095
PNG_SIGNATURE = b"\x89PNG"


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec) * NS + int(message.header.stamp.nanosec)


def frame_id(message: Any) -> str:
    return str(message.header.frame_id).lstrip("/")  # ROS 1 wrote a leading slash


def pixels(message: Any) -> np.ndarray:
    """An Image's pixels, without row padding. The array may be read-only."""
    if message.encoding not in ENCODINGS:
        raise UserError(
            f"Image encoding '{message.encoding}' is not supported: use one of "
            f"{', '.join(ENCODINGS)}."
        )
    images.check_size((message.width, message.height), "An image")
    code, channels, _ = ENCODINGS[message.encoding]
    dtype = np.dtype((">" if message.is_bigendian else "<") + code)
    row_bytes = message.width * channels * dtype.itemsize
    if not 0 < row_bytes <= message.step or not 0 < message.height * message.step <= len(
        message.data
    ):
        raise UserError(
            f"A {message.width}x{message.height} image has too few bytes: check its publisher."
        )
    shape, strides = (
        (message.height, message.width, channels),
        (message.step, channels * dtype.itemsize, dtype.itemsize),
    )
    array = np.ascontiguousarray(np.ndarray(shape, dtype, message.data, strides=strides), code)
    return array[..., 0] if channels == 1 else array


def colour(message: Any) -> Colour:
    """From an Image or a CompressedImage."""
    return Colour(stamp_ns(message), frame_id(message), partial(_rgb, message))


def depth(message: Any, metres_per_count: float) -> Depth:
    """From an Image, or a CompressedImage of the compressedDepth transport."""
    return Depth(stamp_ns(message), frame_id(message), partial(_metres, message, metres_per_count))


def intrinsics(message: Any, of_depth: bool = False) -> Intrinsics:
    return Intrinsics(frame_id(message), partial(_camera, message), of_depth)


def is_range_profile(cloud: Any) -> bool:
    return {"x", "amplitude"} <= {field.name for field in cloud.fields}


def range_profile(cloud: Any) -> RangeProfile:
    if not is_range_profile(cloud):
        raise UserError(
            "The radar's cloud lacks the fields x and amplitude: see docs/reference.md."
        )
    count = cloud.width * cloud.height
    if not 3 <= count <= MAX_BINS or len(cloud.data) < count * cloud.point_step:
        raise UserError(
            f"A radar frame has {count} bins or is cut short: it needs 3 to {MAX_BINS}."
        )
    order = ">" if cloud.is_bigendian else "<"
    try:
        columns = {
            field.name: np.ndarray(
                count,
                order + POINT_FIELD_TYPES[field.datatype],
                cloud.data,
                field.offset,
                cloud.point_step,
            ).astype(np.float32)
            for field in cloud.fields
            if field.name in ("x", "amplitude", "pulse_m", "subsweep")
        }
    except (KeyError, TypeError, ValueError):
        raise UserError("A radar frame's fields do not fit its data: check its driver.") from None
    return RangeProfile(
        stamp_ns(cloud),
        columns["x"],
        columns["amplitude"],
        columns.get("pulse_m"),
        columns.get("subsweep"),
        frame_id(cloud),
    )


def odometry(message: Any) -> Odometry:
    pose = _pose(message.pose.pose.position, message.pose.pose.orientation)
    return Odometry(
        stamp_ns(message),
        frame_id(message) or "odom",
        message.child_frame_id.lstrip("/") or "base_link",
        pose,
    )


def links(message: Any, static: bool) -> Iterator[Link]:
    for each in message.transforms:
        pose = _pose(each.transform.translation, each.transform.rotation)
        yield Link(
            None if static else stamp_ns(each),
            frame_id(each),
            each.child_frame_id.lstrip("/"),
            pose,
        )


def _pose(position: Any, rotation: Any) -> np.ndarray:
    xyz, xyzw = (
        [position.x, position.y, position.z],
        [rotation.x, rotation.y, rotation.z, rotation.w],
    )
    if not (np.isfinite(xyz + xyzw).all() and any(xyzw)):
        raise UserError(
            "A pose is not finite or has a zero quaternion, and was dropped: check odometry and TF."
        )
    return poses.from_quaternion(xyz, xyzw)


def _rgb(message: Any) -> np.ndarray:
    if not hasattr(message, "encoding"):
        return cv2.cvtColor(
            images.decode(message.data, cv2.IMREAD_COLOR, "A compressed colour image"),
            cv2.COLOR_BGR2RGB,
        )
    image = pixels(message)
    if image.dtype != np.uint8:
        raise UserError(
            f"The colour topic has encoding '{message.encoding}': give it 8-bit colour."
        )
    if image.shape[2:] == (2,) and message.width % 2:
        raise UserError("A YUV 4:2:2 image has an odd width: check its publisher.")
    conversion = ENCODINGS[message.encoding][2]
    return image if conversion is None else cv2.cvtColor(image, conversion)


def _metres(message: Any, metres_per_count: float) -> np.ndarray:
    if hasattr(message, "encoding"):
        return images.depth_to_metres(pixels(message), "The depth topic", metres_per_count)
    data = bytes(message.data)
    start = data.find(PNG_SIGNATURE, 0, 16)
    if start < 0:
        raise UserError(
            f"Depth is compressed as '{message.format}', which is lossy or unknown: record it "
            "raw or as compressedDepth PNG."
        )
    image = images.decode(data[start:], cv2.IMREAD_UNCHANGED, "A compressed depth image")
    if message.format.startswith("32FC1") and start == 12:
        # compressedDepth stores float depth as its inverse, with the scale in a header.
        scale, offset = np.frombuffer(data, "<f4", 2, 4)
        with np.errstate(divide="ignore"):
            image = np.where(image > 0, scale / (image - offset), np.nan).astype(np.float32)
    return images.depth_to_metres(image, "The depth topic", metres_per_count)


def _camera(message: Any) -> Camera:
    matrix, distortion = (message.k, message.d) if hasattr(message, "k") else (message.K, message.D)
    if any(distortion) and message.distortion_model not in ("plumb_bob", "rational_polynomial"):
        raise UserError(
            f"Distortion model '{message.distortion_model}' is not supported: rectify the image."
        )
    padded = (*map(float, distortion), *[0.0] * 8)[: 8 if len(distortion) > 5 else 5]
    fx, fy, cx, cy = (float(matrix[index]) for index in (0, 4, 2, 5))
    return Camera(message.width, message.height, fx, fy, cx, cy, padded)
