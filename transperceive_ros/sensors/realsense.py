"""RealSense cameras and their recordings, through `pyrealsense2`."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from transperceive_ros.core.errors import UserError, needs_extra
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.images import depth_to_metres
from transperceive_ros.core.settings import CameraSettings
from transperceive_ros.core.types import Stereo

with needs_extra("camera"):
    import pyrealsense2 as rs

FIRST_FRAME_MS, NEXT_FRAME_MS = 5000, 1500
_TO_RGB = {
    rs.format.bgr8: cv2.COLOR_BGR2RGB,
    rs.format.rgba8: cv2.COLOR_RGBA2RGB,
    rs.format.bgra8: cv2.COLOR_BGRA2RGB,
    rs.format.yuyv: cv2.COLOR_YUV2RGB_YUY2,
}


@dataclass(frozen=True)
class Shot:
    stamp_ns: int
    on_host_clock: bool  # else on the camera's own
    colour: np.ndarray
    depth_m: np.ndarray | None  # aligned to colour
    camera: Camera
    link_from_colour: np.ndarray | None = None  # both x ahead; the link is the left imager
    stereo: Stereo | None = None


def local_context() -> Any:
    return rs.context({"dds": {"enabled": False}})


def find_device(serial_number: str, devices: list[Any]) -> Any:
    by_serial = {device.get_info(rs.camera_info.serial_number): device for device in devices}
    if not by_serial:
        raise UserError(
            "No RealSense camera found: plug it into a USB 3 port, or launch with camera:=external."
        )
    # YAML turns a serial number without quotes into an integer, which drops leading zeros.
    chosen = [
        device
        for serial, device in by_serial.items()
        if not serial_number or serial.lstrip("0") == serial_number.lstrip("0")
    ]
    if len(chosen) != 1:
        raise UserError(
            "Set camera.serial_number, in quotes, to one of the cameras present: "
            f"{', '.join(by_serial)}."
        )
    return chosen[0]


def stream(settings: CameraSettings) -> Generator[Shot, None, None]:
    """One connection's frames."""
    if settings.recording:
        yield from read_recording(Path(settings.recording).expanduser(), real_time=True)
        return
    context = local_context()
    try:
        # Asking first avoids the 15 s for which `start` waits when there is no camera.
        device = find_device(settings.serial_number, list(context.query_devices()))
    except RuntimeError as error:
        raise UserError(
            f"The RealSense cannot be opened ({error}): check its udev rules, and that no other "
            "program uses it."
        ) from None
    yield from stream_device(context, device, settings)


def stream_device(context: Any, device: Any, settings: CameraSettings) -> Iterator[Shot]:
    config = rs.config()
    for kind, layout in ((rs.stream.color, rs.format.rgb8), (rs.stream.depth, rs.format.z16)):
        config.enable_stream(kind, settings.width, settings.height, layout, settings.rate_hz)
    pipeline = rs.pipeline(context)
    pipeline.set_device(device)
    try:
        pipeline.start(config)
    except RuntimeError as error:
        raise UserError(
            f"The RealSense cannot stream {settings.width}x{settings.height} at "
            f"{settings.rate_hz} Hz ({error}): "
            "use a USB 3 port, close other programs that use it, or change camera.width, height "
            "and rate_hz."
        ) from None
    try:
        align, patience_ms = rs.align(rs.stream.color), FIRST_FRAME_MS
        baseline_m = _baseline_m(device)
        while True:
            if shot := _shot(pipeline.wait_for_frames(patience_ms), align, baseline_m):
                yield shot
                patience_ms = NEXT_FRAME_MS
    except RuntimeError as error:
        raise UserError(
            f"The RealSense stopped sending frames ({error}): check its cable."
        ) from None
    finally:
        with suppress(RuntimeError):  # an unplugged camera cannot be stopped
            pipeline.stop()


def read_recording(path: Path, real_time: bool = False) -> Iterator[Shot]:
    """Each colour frame of a .bag or .db3 that the SDK recorded, once."""
    config, pipeline = rs.config(), rs.pipeline(local_context())
    try:
        config.enable_device_from_file(str(path), repeat_playback=False)
        # Before the start, since playing in real time drops frames that nobody takes at once.
        playback = config.resolve(pipeline).get_device().as_playback()
        playback.set_real_time(real_time)
        pipeline.start(config)
    except RuntimeError as error:
        raise UserError(
            f"{path} is not a RealSense recording that this SDK reads ({error}): check the path, "
            "or upgrade pyrealsense2."
        ) from None
    try:
        align, previous_ns, baseline_m = rs.align(rs.stream.color), None, _baseline_m(playback)
        while True:
            arrived, frames = pipeline.try_wait_for_frames(300)
            # The end of the file looks like any other timeout.
            if not arrived and playback.current_status() == rs.playback_status.stopped:
                return
            shot = _shot(frames, align, baseline_m) if arrived else None
            if shot and shot.stamp_ns != previous_ns:
                previous_ns = shot.stamp_ns
                yield shot
    finally:
        pipeline.stop()


def _baseline_m(device: Any) -> float | None:
    option = rs.option.stereo_baseline  # in millimetres
    sensors = (each for each in device.query_sensors() if each.supports(option))
    return next((abs(each.get_option(option)) / 1000 for each in sensors), None)


def _shot(frames: Any, align: Any, baseline_m: float | None) -> Shot | None:
    """Copies everything: the SDK stops delivering while its frames are held."""
    colour = frames.get_color_frame()
    if not colour:
        return None
    depth_m = link_from_colour = stereo = None
    if depth := frames.get_depth_frame():
        counts = np.asarray(align.process(frames).get_depth_frame().get_data())
        depth_m = depth_to_metres(counts, "The RealSense's depth", depth.get_units())
        link_from_colour = _in_body_axes(colour.profile.get_extrinsics_to(depth.profile))
        stereo = Stereo(_camera(depth), baseline_m) if baseline_m else None
    camera = _camera(colour)
    image = np.frombuffer(colour.get_data(), np.uint8).reshape(camera.height, camera.width, -1)
    conversion = _TO_RGB.get(colour.profile.format())
    return Shot(
        stamp_ns=round(colour.get_timestamp() * 1e3) * 1000,
        on_host_clock=colour.get_frame_timestamp_domain() != rs.timestamp_domain.hardware_clock,
        colour=image.copy() if conversion is None else cv2.cvtColor(image, conversion),
        depth_m=depth_m,
        camera=camera,
        link_from_colour=link_from_colour,
        stereo=stereo,
    )


def _camera(frame: Any) -> Camera:
    lens = frame.profile.as_video_stream_profile().get_intrinsics()
    # The SDK's "inverse" Brown-Conrady model is within 0.02 px of plumb-bob.
    return Camera(lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy, tuple(lens.coeffs))


def _in_body_axes(extrinsics: Any) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3] = np.reshape(extrinsics.rotation, (3, 3), order="F")
    pose[:3, 3] = extrinsics.translation
    return poses.BODY_FROM_OPTICAL @ pose @ poses.OPTICAL_FROM_BODY
