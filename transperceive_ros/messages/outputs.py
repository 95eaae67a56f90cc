"""What each stage publishes. A message is built on demand, so an unheard topic costs nothing."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import subsample
from transperceive_ros.core.glass.free_space import crossing_range_m
from transperceive_ros.core.glass.known_glass import KnownGlass
from transperceive_ros.core.outputs import grids, obstacles
from transperceive_ros.core.outputs.result import Result
from transperceive_ros.core.scene.echoes import searched_range_m
from transperceive_ros.core.scene.radar_view import echoes_of
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import MASK_LEVEL, Frame, Objects, Pane, RangeProfile
from transperceive_ros.messages import encode, markers
from transperceive_ros.messages.encode import Fields

Messages = dict[str, Callable[[], Fields]]
INFRARED = 1  # Range knows no radar, and of its two kinds this one is electromagnetic


def everything(result: Result, settings: Settings) -> Messages:
    frame = result.frame
    return (
        prior(frame, result.prior)
        | ({} if result.probability is None else glassformer(frame, result.probability))
        | ({} if result.objects is None else modest(frame, result.objects))
        | panes(result, settings)
        | depth(frame, lambda: result, settings)
    )


def radar(profile: RangeProfile, settings: Settings) -> Messages:
    def nearest() -> Fields:
        near_m, far_m = searched_range_m(profile, settings.echoes)
        return {
            "header": encode.header(profile.stamp_ns, profile.frame_id),
            "radiation_type": INFRARED,
            "field_of_view": float(np.radians(settings.echoes.beam_width_deg)),
            "min_range": near_m - settings.mount.range_offset_m,
            "max_range": far_m - settings.mount.range_offset_m,
            "range": min((echo.range_m for echo in echoes_of(profile, settings)), default=np.inf),
        }

    return {"radar/range_profile": lambda: encode.range_profile(profile), "radar/range": nearest}


def prior(frame: Frame, pixels: np.ndarray | None) -> Messages:
    if pixels is None:
        return {}
    return {
        "glass/graded_prior": lambda: encode.image(_header(frame), pixels),
        "glass/prior": lambda: encode.image(_header(frame), pixels >= MASK_LEVEL),
    }


def glassformer(frame: Frame, probability: np.ndarray) -> Messages:
    return {
        "glass/probability": lambda: encode.image(_header(frame), probability),
        "glass/mask": lambda: encode.image(_header(frame), probability >= MASK_LEVEL),
    }


def modest(frame: Frame, objects: Objects) -> Messages:
    pictures = {
        "objects/mask": objects.mask,
        "objects/instances": objects.instances,
        "objects/anchored": np.full(objects.mask.shape, np.nan, np.float32)
        if objects.anchored_m is None
        else objects.anchored_m,
    }
    messages: Messages = {
        topic: partial(encode.image, _header(frame), pixels) for topic, pixels in pictures.items()
    }
    if (monocular_m := objects.monocular_m) is not None:
        messages["objects/depth"] = lambda: encode.image(_header(frame), _coarse(monocular_m))
    if objects.anchored_m is None:  # without depth, an empty list would read as an empty table
        return messages
    return messages | {
        "objects/detections": partial(encode.detections, _header(frame), objects.detections),
        "objects/markers": partial(markers.of_objects, frame, objects.detections),
    }


def panes(result: Result, settings: Settings) -> Messages:
    """Nothing when blind: Nav2 reads an empty cloud as clear, and waits on a stale one."""
    frame, glass = result.frame, result.glass
    if glass is None or result.blind:
        return {}
    pose = frame.odom_from_optical
    local: Messages = {} if pose is None else {"glass/local_map": partial(_local_map, glass, pose)}
    return local | {
        "glass/obstacles": partial(_cloud, glass.panes, glass),
        "glass/suspected": partial(_cloud, glass.suspected, glass),
        "glass/free": lambda: encode.cloud(_header(frame), obstacles.free_ray_ends(glass)),
        "glass/scan": lambda: _scan(frame, glass, settings),
        "markers": lambda: markers.of_glass(glass, settings),
    }


def depth(frame: Frame, result: Callable[[], Result], settings: Settings) -> Messages:
    """`result` is asked only for a listener: a base that only drives needs no repair."""
    camera = frame.camera
    messages: Messages = {"overlay": lambda: encode.image(_header(frame), result().overlay)}
    if frame.depth_m is None or camera is None:
        return messages

    def repaired_m() -> np.ndarray:
        repair = result().repair
        assert repair is not None
        return repair.depth_m

    def points() -> Fields:
        rays, depth_m, rgb = (
            subsample(each, settings.depth.cloud_stride)
            for each in (camera.rays, repaired_m(), frame.colour)
        )
        valid = np.isfinite(depth_m)
        packed = (rgb[valid] @ np.array([1 << 16, 1 << 8, 1], np.uint32)).view(np.float32)
        return encode.cloud(_header(frame), rays[valid] * depth_m[valid, None], rgb=packed)

    return messages | {
        "depth/image": lambda: encode.image(_header(frame), repaired_m()),
        "depth/camera_info": lambda: encode.camera_info(_header(frame), camera),
        "depth/points": points,
    }


def _coarse(depth_m: np.ndarray) -> np.ndarray:
    """To a thousandth. The bits below are noise, and would fill a third of a bag."""
    return (depth_m.view(np.uint32) & np.uint32(0xFFFFE000)).view(np.float32)


def _header(frame: Frame) -> Fields:
    return encode.header(frame.stamp_ns, frame.frame_id)


def _cloud(sheets: list[Pane], glass: KnownGlass) -> Fields:
    return encode.cloud(_header(glass.scene.frame), obstacles.points_on(sheets, glass))


def _scan(frame: Frame, glass: KnownGlass, settings: Settings) -> Fields:
    """A scan needs a z-up frame: the robot's if the camera's mount is known, else the radar's."""
    frame_id, scan_from_optical = settings.mount.base_frame, frame.base_from_optical
    if scan_from_optical is None:
        frame_id = frame.radar.frame_id if frame.radar else settings.radar.frame_id
        scan_from_optical = poses.invert(frame.optical_from_radar)
    bearings = obstacles.SCAN_BEARINGS_RAD
    ranges_m = crossing_range_m(
        [pane.moved(scan_from_optical) for pane in glass.in_optical(glass.panes)], bearings
    )
    ranges_m = np.where(np.isfinite(ranges_m), ranges_m, np.nan)  # inf would read as clear
    header = encode.header(frame.stamp_ns, frame_id)
    return encode.scan(header, bearings, ranges_m, 2 * settings.panes.memory_radius_m)


def _local_map(glass: KnownGlass, odom_from_optical: np.ndarray) -> Fields:
    return encode.grid(glass.scene.frame.stamp_ns, grids.local_grid(glass, odom_from_optical))
