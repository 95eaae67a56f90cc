"""Pixels from image messages. A bridge does the reading: `cv_bridge` or `rosbags-image`."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from rosbags.image.image import ImageError, convert_color, to_cvtype

from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError

Bridge = Callable[[Any], np.ndarray]

# What OpenCV's bare types mean in a camera's topic. Three channels are in OpenCV's own order.
MEANINGS = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "16UC1": "mono16", "16UC3": "bgr16"}
PNG_SIGNATURE = b"\x89PNG"


def pixels(image: Any, bridge: Bridge) -> np.ndarray:
    """An Image's pixels as they are stored. The array may be read-only."""
    encoding = MEANINGS.get(image.encoding, image.encoding)
    try:
        bits, _, _, channels = to_cvtype(encoding)
    except ImageError:
        bits = channels = 0
    if not 0 < channels <= 4 or encoding.startswith("nv"):
        raise UserError(
            f"Image encoding '{image.encoding}' is not supported: use rgb8 for colour, and 16UC1 "
            "or 32FC1 for depth."
        )
    images.check_size((image.width, image.height), "An image")
    row_bytes, size = image.width * channels * bits // 8, image.height * image.step
    if not (0 < row_bytes <= image.step and 0 < size <= len(image.data)):
        raise UserError(
            f"A {image.width}x{image.height} image has too few bytes: check its publisher."
        )
    # Not every bridge skips the padding of rows, or knows every name for a layout.
    rows = np.frombuffer(image.data, np.uint8, size).reshape(image.height, -1)[:, :row_bytes]
    plain = SimpleNamespace(
        encoding=f"8UC{channels}" if bits == 8 and "S" not in encoding else encoding,
        data=np.ascontiguousarray(rows).ravel(),
        step=row_bytes,
        **{name: getattr(image, name) for name in ("height", "width", "is_bigendian")},
    )
    return bridge(plain)


def rgb(message: Any, bridge: Bridge) -> np.ndarray:
    if not hasattr(message, "encoding"):
        bgr = images.decode(message.data, cv2.IMREAD_COLOR, "A compressed colour image")
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    encoding = MEANINGS.get(message.encoding, message.encoding)
    # One table for both bridges, since each build of cv_bridge lacks some of these conversions.
    try:
        if encoding == "mono16" or encoding[:1].isdigit():
            raise ImageError
        return convert_color(pixels(message, bridge), encoding, "rgb8")
    except (ImageError, cv2.error):
        raise UserError(
            f"The colour topic has {message.width}x{message.height} images of encoding "
            f"'{message.encoding}', which give no colour: set camera.colour_topic to another."
        ) from None


def metres(message: Any, bridge: Bridge, metres_per_count: float) -> np.ndarray:
    if hasattr(message, "encoding"):
        return images.depth_to_metres(pixels(message, bridge), "The depth topic", metres_per_count)
    data = bytes(message.data)
    start = data.find(PNG_SIGNATURE, 0, 16)
    if start < 0:
        raise UserError(
            f"Depth is compressed as '{message.format}', which is lossy or unknown: record it "
            "raw or as compressedDepth PNG."
        )
    image = images.decode(data[start:], cv2.IMREAD_UNCHANGED, "A compressed depth image")
    if message.format.startswith("32FC1") and start == 12:
        # compressedDepth stores float depth as its inverse, with the scale in a header.
        scale, offset = np.frombuffer(data, "<f4", 2, 4)
        with np.errstate(divide="ignore"):
            image = np.where(image > 0, scale / (image - offset), np.nan).astype(np.float32)
    return images.depth_to_metres(image, "The depth topic", metres_per_count)
