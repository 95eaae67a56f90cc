"""Writes rosbag2 (MCAP) from the dictionaries of `messages`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import zstandard
from rosbags.interfaces import (
    Nodetype,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from transperceive_ros.messages import topics
from transperceive_ros.messages.encode import Fields

_NEVER = QosTime(0, 0)
LATCHED = Qos(
    QosHistory.KEEP_LAST,
    100,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)


class BagWriter:
    def __init__(self, folder: Path, storage: StoragePlugin = StoragePlugin.MCAP) -> None:
        self._store = get_typestore(Stores.ROS2_JAZZY)
        for path in Path(topics.__file__).with_name("vision_msgs").iterdir():  # rosbags lacks them
            self._store.register(
                get_types_from_msg(path.read_text(), f"vision_msgs/msg/{path.stem}")
            )
        # Humble reads no later version.
        self._writer = Writer(folder, version=8, storage_plugin=storage)
        if storage is StoragePlugin.MCAP:
            self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._connections: dict[str, Any] = {}
        self._writer.open()

    def write(self, topic: str, kind: str, stamp_ns: int, fields: Fields) -> None:
        topic = "/" + topic.lstrip("/")
        if topic not in self._connections:
            offered = [LATCHED] if topic.endswith(("/tf_static", "/glass/map")) else []
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._store, offered_qos_profiles=offered
            )
        self._writer.write(self._connections[topic], stamp_ns, self._serialised(kind, fields))

    def room_bytes(self, kind: str, fields: Fields) -> int:
        """About what this message takes in the file."""
        return len(zstandard.compress(self._serialised(kind, fields)))

    def _serialised(self, kind: str, fields: Fields) -> memoryview:
        return self._store.serialize_cdr(build(self._store, kind, fields), kind)

    def close(self) -> None:
        self._writer.close()


def build(store: Typestore, kind: str, fields: Fields) -> Any:
    """A message of `rosbags`, whose classes have no defaults of their own."""
    return store.types[kind](
        **{name: _value(store, spec, fields.get(name)) for name, spec in store.fielddefs[kind][1]}
    )


def _value(store: Typestore, spec: Any, given: Any) -> Any:
    node, detail = spec
    if node is Nodetype.NAME:
        return build(store, detail, given or {})
    if node is Nodetype.BASE:
        return given or ("" if detail[0] == "string" else 0)
    element, length = detail
    if element[0] is Nodetype.NAME or element[1][0] == "string":
        return [_value(store, element, each) for each in given or []]
    return (
        np.zeros(length if node is Nodetype.ARRAY else 0, element[1][0]) if given is None else given
    )
