"""Readings as the messages that a robot's drivers would publish."""

from __future__ import annotations

from transperceive_ros.core.inputs.readings import Colour, Depth, Intrinsics, Odometry, Reading
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import RangeProfile, Stereo
from transperceive_ros.messages import encode, outputs, topics


def types(settings: Settings) -> dict[str, str]:
    camera = topics.under(settings.camera.namespace, topics.CAMERA)
    return camera | topics.RADAR | {"odom": topics.ODOMETRY}


def messages(reading: Reading, now_ns: int, settings: Settings) -> outputs.Messages:
    """Depth keeps its frame, by which receivers tell whether it still has to be registered."""
    if isinstance(reading, Colour | Depth):
        name = topics.COLOUR if isinstance(reading, Colour) else topics.ALIGNED_DEPTH
        header = encode.header(reading.stamp_ns, reading.frame_id)
        return topics.under(
            settings.camera.namespace, {name: lambda: encode.image(header, reading.load())}
        )
    if isinstance(reading, Intrinsics):
        name = topics.ALIGNED_DEPTH_INFO if reading.of_depth else topics.COLOUR_INFO
        return topics.under(
            settings.camera.namespace,
            {
                name: lambda: encode.camera_info(
                    encode.header(now_ns, reading.frame_id), reading.load()
                )
            },
        )
    if isinstance(reading, Stereo):
        header = encode.header(now_ns, settings.camera.frame_id)
        info = {topics.STEREO_INFO: lambda: encode.stereo_info(header, reading)}
        return topics.under(settings.camera.namespace, info)
    if isinstance(reading, RangeProfile):
        return outputs.radar(reading, settings)
    return {"odom": lambda: encode.odometry(reading)} if isinstance(reading, Odometry) else {}
