"""Tells the kinds of recording apart."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.inputs.readings import Colour, Depth, Intrinsics, Reading
from transperceive_ros.core.settings import Settings
from transperceive_ros.recordings import bag_reader, frame_folder
from transperceive_ros.recordings.bag_files import BagFiles, is_bag
from transperceive_ros.recordings.recording import Recording


def open_recording(path: Path, settings: Settings) -> Recording:
    if not path.exists():
        raise UserError(
            f"{path} does not exist: give a bag, a RealSense recording or a folder of frames."
        )
    if not is_bag(path):
        return frame_folder.open_folder(path, settings)
    bags = BagFiles(path)
    if bag_reader.is_from_realsense_sdk(bags):
        return Recording(
            "RealSense recording",
            lambda: _realsense_readings(bags.paths[0], settings.camera.frame_id),
        )
    return bag_reader.open_bag(bags, settings)


def _realsense_readings(path: Path, frame_id: str) -> Iterator[Reading]:
    from transperceive_ros.sensors import realsense  # an extra

    for shot in realsense.read_recording(path):
        yield Intrinsics(frame_id, lambda camera=shot.camera: camera)  # type: ignore[misc]
        if shot.stereo:
            yield shot.stereo
        if shot.depth_m is not None:
            yield Depth(shot.stamp_ns, frame_id, shot.depth_m.view)
        yield Colour(shot.stamp_ns, frame_id, shot.colour.view)
