"""Readings from messages, be they rclpy's or a bag's: only field names are relied on."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.inputs.readings import Colour, Depth, Intrinsics, Link, Odometry
from transperceive_ros.core.outputs.grids import Grid
from transperceive_ros.core.types import MAX_BINS, NS, RangeProfile, Stereo
from transperceive_ros.messages import pictures
from transperceive_ros.messages.pictures import Bridge

POINT_FIELD_TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"], start=1))


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec) * NS + int(message.header.stamp.nanosec)


def frame_id(message: Any) -> str:
    return str(message.header.frame_id).lstrip("/")  # ROS 1 wrote a leading slash


def colour(message: Any, bridge: Bridge) -> Colour:
    """From an Image or a CompressedImage."""
    return Colour(stamp_ns(message), frame_id(message), partial(pictures.rgb, message, bridge))


def depth(message: Any, bridge: Bridge, metres_per_count: float) -> Depth:
    """From an Image, or a CompressedImage of the compressedDepth transport."""
    load = partial(pictures.metres, message, bridge, metres_per_count)
    return Depth(stamp_ns(message), frame_id(message), load)


def intrinsics(message: Any, of_depth: bool = False, rectified: bool = False) -> Intrinsics:
    return Intrinsics(frame_id(message), partial(_camera, message, rectified), of_depth)


def stereo(message: Any) -> Stereo | None:
    """From the camera_info of a stereo pair's second imager."""
    focal_px, _, _, shift = _matrices(message)[2][:4]
    if not (focal_px > 0 and 0.01 <= abs(shift) / focal_px <= 0.5):
        return None
    return Stereo(_camera(message, rectified=True), float(abs(shift) / focal_px))


def grid(message: Any) -> Grid:
    info = message.info
    if not info.resolution > 0 or not 0 < info.width * info.height == len(message.data):
        raise UserError("The robot's map is empty or cut short: check its publisher.")
    cells = np.frombuffer(message.data, np.int8).reshape(info.height, info.width)
    return Grid(frame_id(message), pose(info.origin), info.resolution, cells)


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
    return Odometry(
        stamp_ns(message),
        frame_id(message) or "odom",
        message.child_frame_id.lstrip("/") or "base_link",
        pose(message.pose.pose),
    )


def links(message: Any, static: bool) -> Iterator[Link]:
    for each in message.transforms:
        yield Link(
            None if static else stamp_ns(each),
            frame_id(each),
            each.child_frame_id.lstrip("/"),
            _pose(each.transform.translation, each.transform.rotation),
        )


def pose(message: Any) -> np.ndarray:
    return _pose(message.position, message.orientation)


def _pose(position: Any, rotation: Any) -> np.ndarray:
    xyz, xyzw = (
        [position.x, position.y, position.z],
        [rotation.x, rotation.y, rotation.z, rotation.w],
    )
    if not (math.isfinite(sum(xyz + xyzw)) and any(xyzw)):
        raise UserError(
            "A pose is not finite or has a zero quaternion, and was dropped: check odometry and TF."
        )
    return poses.from_quaternion(xyz, xyzw)


def _matrices(info: Any) -> list[Any]:
    """K, D and P, which ROS 1 wrote in capitals."""
    return [getattr(info, name) for name in ("kdp" if hasattr(info, "k") else "KDP")]


def _camera(info: Any, rectified: bool) -> Camera:
    matrix, distortion, projection = _matrices(info)
    fx, fy, cx, cy = (float(matrix[index]) for index in (0, 4, 2, 5))
    if rectified:
        distortion = ()
        if any(projection):
            fx, fy, cx, cy = (float(projection[index]) for index in (0, 5, 2, 6))
    if any(distortion) and info.distortion_model not in ("plumb_bob", "rational_polynomial"):
        raise UserError(
            f"Distortion model '{info.distortion_model}' is not supported: rectify the image."
        )
    padded = (*map(float, distortion), *[0.0] * 8)[: 8 if len(distortion) > 5 else 5]
    if (crop := info.roi).width and crop.height:
        return Camera(
            crop.width, crop.height, fx, fy, cx - crop.x_offset, cy - crop.y_offset, padded
        )
    return Camera(info.width, info.height, fx, fy, cx, cy, padded)
