"""rclpy's classes, from the dictionaries of `messages`."""

from __future__ import annotations

import array
import re
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np
from cv_bridge import CvBridge
from rosbags.typesys import Stores, get_typestore

from transperceive_ros.messages import pictures
from transperceive_ros.messages.encode import Fields
from transperceive_ros.messages.topics import IMAGE

BRIDGE = CvBridge().imgmsg_to_cv2

_STORE = get_typestore(Stores.ROS2_JAZZY)  # what we listen to is the same in every distribution


def viewed(kind: str, serialised: bytes) -> Any:
    """A message whose arrays are views of its bytes, so a dropped image costs only its header."""
    return _STORE.deserialize_cdr(memoryview(serialised), kind)


def pixels(image: Any) -> np.ndarray:
    return pictures.pixels(image, BRIDGE)


@cache
def message_class(kind: str) -> Any:
    """`kind` is `package/msg/Name`, or `package/Name`."""
    package, *_, name = kind.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def build(kind: str, fields: Fields) -> Any:
    message = message_class(kind)()
    types = message.get_fields_and_field_types()
    for name, value in fields.items():
        setattr(message, name, _value(types[name], value))
    return message


def by_reference(kind: str, fields: Fields) -> Any:
    """A message for this process alone. An image's pixels are shared, and not copied."""
    if kind != IMAGE:
        return build(kind, fields)
    header = build("std_msgs/Header", fields["header"])
    return SimpleNamespace(**fields | {"header": header, "is_bigendian": False})


def _value(kind: str, value: Any) -> Any:
    element = re.sub(r"^sequence<(.*)>$", r"\1", kind)
    if isinstance(value, dict):
        return build(kind, value)
    if isinstance(value, list):
        return [_value(element, each) for each in value]
    if isinstance(value, np.ndarray) and element != kind:
        # rclpy takes an `array` whole, and would check any other sequence element by element.
        sequence = array.array(value.dtype.char)
        sequence.frombytes(value.view(np.uint8).data)
        return sequence
    return bytes([value]) if kind == "octet" else value
