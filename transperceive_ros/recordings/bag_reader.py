"""ROS 1 and ROS 2 bags, through `rosbags`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.readings import Reading
from transperceive_ros.core.settings import Settings
from transperceive_ros.messages import decode
from transperceive_ros.recordings.bag_topics import choose_topics
from transperceive_ros.recordings.frame_folder import natural_order
from transperceive_ros.recordings.recording import Recording

SUFFIXES = (".mcap", ".db3", ".bag")


def bag_paths(path: Path) -> list[Path]:
    """A bag's folder, its one file, or the files of a folder that has lost its metadata."""
    if path.is_file() and path.name == "metadata.yaml":
        return [path.parent]
    if path.is_file() or (path / "metadata.yaml").is_file():
        return [path]
    return sorted((file for file in path.iterdir() if file.suffix in SUFFIXES), key=natural_order)


def is_from_realsense_sdk(paths: list[Path]) -> bool:
    with _opened(paths) as reader:
        return any(connection.topic.startswith("/device_0/") for connection in reader.connections)


def open_bag(paths: list[Path], settings: Settings) -> Recording:
    with _opened(paths) as reader:
        present = {name: topic for name, topic in reader.topics.items() if topic.msgcount}

        @cache
        def first_message(name: str) -> Any:
            with closing(reader.messages(present[name].connections)) as messages:
                connection, _, data = next(messages)
                return reader.deserialize(data, connection.msgtype)

        sources = choose_topics(
            {name: topic.msgtype or "" for name, topic in present.items()},
            first_message,
            settings.camera.namespace,
        )
        kind = "rosbag2" if reader.is2 else "ROS 1 bag"

    by_role: dict[str, Callable[[Any], Iterable[Reading]]] = {
        "colour": lambda message: [decode.colour(message)],
        "depth": lambda message: [decode.depth(message, settings.depth.metres_per_count)],
        "colour_info": lambda message: [decode.intrinsics(message)],
        "depth_info": lambda message: [decode.intrinsics(message, of_depth=True)],
        "radar": lambda message: [decode.range_profile(message)],
        "odometry": lambda message: [decode.odometry(message)],
        "tf": lambda message: list(decode.links(message, static=False)),
        "tf_static": lambda message: list(decode.links(message, static=True)),
    }
    roles = [
        *sources.items(),
        *(
            (name.rpartition("/")[2], name)
            for name in present
            if name.endswith(("/tf", "/tf_static"))
        ),
    ]

    def readings() -> Iterator[Reading]:
        with _opened(paths) as reader:
            # Static transforms hold for all time, wherever the recorder happened to put them.
            for static in (True, False):
                wanted = [(role, name) for role, name in roles if (role == "tf_static") == static]
                connections = [
                    each
                    for each in reader.connections
                    if any(each.topic == name for _, name in wanted)
                ]
                for connection, _, data in reader.messages(connections) if connections else ():
                    message = reader.deserialize(data, connection.msgtype)
                    for role in (role for role, name in wanted if name == connection.topic):
                        try:
                            yield from by_role[role](message)
                        except UserError as error:
                            recording.note(str(error))

    recording = Recording(kind, readings, present[sources["colour"]].msgcount, sources)
    return recording


@contextmanager
def _opened(paths: list[Path]) -> Iterator[AnyReader]:
    try:
        # Humble's bags carry no message definitions.
        with AnyReader(paths, default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            yield reader
    except UserError:
        raise
    except Exception as error:  # each storage format fails in its own way
        raise UserError(
            f"{paths[0]} is not a readable bag ({' '.join(str(error).split())}): if its "
            "recording was cut off, "
            "repair it with 'ros2 bag reindex' or 'mcap recover'."
        ) from error
