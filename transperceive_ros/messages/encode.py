"""Messages as plain dictionaries, which a node or a bag writer turns into its own classes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.inputs.readings import Link
from transperceive_ros.core.outputs.grids import Grid
from transperceive_ros.core.types import NS, Detection, RangeProfile, Stereo

Fields = dict[str, Any]
OK, WARN, ERROR = 0, 1, 2  # diagnostic levels
FLOAT32 = 7
_ENCODINGS = {"uint8": "mono8", "uint16": "16UC1", "float32": "32FC1"}


def time(stamp_ns: int) -> Fields:
    return {"sec": stamp_ns // NS, "nanosec": stamp_ns % NS}


def header(stamp_ns: int, frame_id: str) -> Fields:
    return {"stamp": time(stamp_ns), "frame_id": frame_id}


def xyz(vector: poses.Vector) -> Fields:
    return dict(zip("xyzw", map(float, vector), strict=False))


def pose(matrix: np.ndarray) -> Fields:
    return {"position": xyz(matrix[:3, 3]), "orientation": xyz(poses.quaternion(matrix))}


def image(head: Fields, pixels: np.ndarray) -> Fields:
    """Booleans become a 0/255 mask."""
    pixels = np.ascontiguousarray(pixels * np.uint8(255) if pixels.dtype == bool else pixels)
    return {
        "header": head,
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "encoding": "rgb8" if pixels.ndim == 3 else _ENCODINGS[pixels.dtype.name],
        "step": pixels[0].nbytes,
        "data": pixels.reshape(-1).view(np.uint8),
    }


def detections(head: Fields, found: Sequence[Detection]) -> Fields:
    def one(each: Detection) -> Fields:
        centre, kind = pose(each.box.pose), {"class_id": "transparent", "score": each.confidence}
        return {
            "header": head,
            "id": str(each.id),
            "results": [{"hypothesis": kind, "pose": {"pose": centre}}],
            "bbox": {"center": centre, "size": xyz(each.box.size_m)},
        }

    return {"header": head, "detections": [one(each) for each in found]}


def camera_info(head: Fields, camera: Camera) -> Fields:
    return {
        "header": head,
        "height": camera.height,
        "width": camera.width,
        "distortion_model": "plumb_bob" if len(camera.distortion) == 5 else "rational_polynomial",
        "d": np.array(camera.distortion, float),
        "k": camera.matrix.ravel(),
        "r": np.eye(3).ravel(),
        "p": np.c_[camera.matrix, np.zeros(3)].ravel(),
    }


def stereo_info(head: Fields, stereo: Stereo) -> Fields:
    """The second imager's camera_info, whose projection holds the baseline."""
    fields = camera_info(head, stereo.imager)
    fields["p"][3] = -stereo.imager.fx * stereo.baseline_m
    return fields


def grid(stamp_ns: int, drawn: Grid) -> Fields:
    height, width = drawn.cells.shape
    size = {"resolution": drawn.cell_m, "width": width, "height": height}
    return {
        "header": header(stamp_ns, drawn.frame_id),
        "info": size | {"origin": pose(drawn.frame_from_grid)},
        "data": drawn.cells.ravel(),
    }


def cloud(head: Fields, points: np.ndarray, **extra: np.ndarray) -> Fields:
    """Finite (n, 3) points, and further float32 fields by name."""
    table = np.empty((len(points), 3 + len(extra)), "<f4")
    table[:, :3] = points
    for column, values in enumerate(extra.values(), start=3):
        table[:, column] = values
    names = ["x", "y", "z", *extra]
    return {
        "header": head,
        "height": 1,
        "width": len(points),
        "fields": [
            {"name": name, "offset": 4 * i, "datatype": FLOAT32, "count": 1}
            for i, name in enumerate(names)
        ],
        "point_step": 4 * len(names),
        "row_step": table.nbytes,
        "data": table.reshape(-1).view(np.uint8),
        "is_dense": True,
    }


def scan(
    head: Fields, bearings_rad: np.ndarray, ranges_m: np.ndarray, max_range_m: float
) -> Fields:
    return {
        "header": head,
        "angle_min": float(bearings_rad[0]),
        "angle_max": float(bearings_rad[-1]),
        "angle_increment": float(bearings_rad[1] - bearings_rad[0]),
        "range_max": max_range_m,
        "ranges": ranges_m.astype(np.float32),
    }


def range_profile(profile: RangeProfile) -> Fields:
    known = {
        "amplitude": profile.amplitude,
        "pulse_m": profile.pulse_m,
        "subsweep": profile.subsweep,
    }
    extra = {name: values for name, values in known.items() if values is not None}
    return cloud(
        header(profile.stamp_ns, profile.frame_id), np.outer(profile.range_m, [1, 0, 0]), **extra
    )


def transforms(*links: Link) -> Fields:
    def stamped(link: Link) -> Fields:
        position, orientation = pose(link.parent_from_child).values()
        transform = {"translation": position, "rotation": orientation}
        return _ends(link) | {"transform": transform}

    return {"transforms": [stamped(link) for link in links]}


def odometry(link: Link) -> Fields:
    return _ends(link) | {"pose": {"pose": pose(link.parent_from_child)}}


def _ends(link: Link) -> Fields:
    return {"header": header(link.stamp_ns or 0, link.parent), "child_frame_id": link.child}


def diagnostics(
    stamp_ns: int, name: str, level: int, message: str, values: dict[str, object]
) -> Fields:
    pairs = [{"key": key, "value": str(value)} for key, value in values.items()]
    status = {
        "level": level,
        "name": name,
        "message": message,
        "hardware_id": "transperceive",
        "values": pairs,
    }
    return {"header": header(stamp_ns, ""), "status": [status]}
