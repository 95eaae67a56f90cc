"""ROS 1 and ROS 2 bags, through `rosbags`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import cache
from itertools import islice
from typing import Any

import zstandard
from rosbags.highlevel import AnyReader
from rosbags.image import image_to_cvimage

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.inputs.readings import Reading
from transperceive_ros.core.settings import Settings
from transperceive_ros.messages import decode
from transperceive_ros.messages.cameras import is_rectified
from transperceive_ros.recordings.bag_files import BagFiles
from transperceive_ros.recordings.bag_topics import choose_topics
from transperceive_ros.recordings.recording import Recording

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def is_from_realsense_sdk(files: BagFiles) -> bool:
    with files.opened() as reader:
        return any(connection.topic.startswith("/device_0/") for connection in reader.connections)


def open_bag(files: BagFiles, settings: Settings) -> Recording:
    with files.opened() as reader:
        present = {name: topic for name, topic in reader.topics.items() if topic.msgcount}

        @cache
        def first_message(name: str) -> Any:
            if name not in present:
                return None
            with closing(reader.messages(present[name].connections)) as messages:
                for connection, _, data in islice(messages, 3):
                    with suppress(UserError):
                        return _message(reader, connection, data)
            return None

        sources = choose_topics(
            {name: topic.msgtype or "" for name, topic in present.items()},
            first_message,
            settings.camera,
        )
        kind = "rosbag2" if reader.is2 else "ROS 1 bag"

    scale = settings.depth.metres_per_count
    by_role: dict[str, Callable[[Any], Iterable[Reading]]] = {
        "colour": lambda message: [decode.colour(message, image_to_cvimage)],
        "depth": lambda message: [decode.depth(message, image_to_cvimage, scale)],
        "colour_info": lambda message: [
            decode.intrinsics(message, False, is_rectified(sources["colour"]))
        ],
        "depth_info": lambda message: [
            decode.intrinsics(message, True, is_rectified(sources["depth"]))
        ],
        "stereo_info": lambda message: filter(None, [decode.stereo(message)]),
        "radar": lambda message: [decode.range_profile(message)],
        "odometry": lambda message: [decode.odometry(message)],
        "tf": lambda message: list(decode.links(message, static=False)),
        "tf_static": lambda message: list(decode.links(message, static=True)),
    }

    def readings() -> Iterator[Reading]:
        with files.opened() as reader:
            # Static transforms hold for all time, wherever the recorder happened to put them.
            for static in (True, False):
                wanted = [
                    (role, name)
                    for role, name in sources.items()
                    if (role == "tf_static") == static
                ]
                connections = [
                    each
                    for each in reader.connections
                    if any(each.topic == name for _, name in wanted)
                ]
                for connection, _, data in reader.messages(connections) if connections else ():
                    for role in (role for role, name in wanted if name == connection.topic):
                        try:
                            yield from by_role[role](_message(reader, connection, data))
                        except UserError as error:
                            recording.note(str(error))

    recording = Recording(kind, readings, present[sources["colour"]].msgcount, sources, files.notes)
    return recording


def _message(reader: AnyReader, connection: Any, data: bytes) -> Any:
    try:
        if reader.is2 and data[:4] == ZSTD_MAGIC:  # only the lost metadata said so
            data = zstandard.decompress(data)
        return reader.deserialize(data, connection.msgtype)
    except Exception:  # damaged bytes fail in every way
        raise UserError(f"A message on {connection.topic} is damaged, and is left out.") from None
