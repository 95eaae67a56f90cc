"""What a sensor, a topic or a recording delivers, one item at a time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.types import RangeProfile, Stereo


@dataclass(frozen=True)
class Picture:
    stamp_ns: int
    frame_id: str
    load: Callable[[], np.ndarray]  # deferred, so that a dropped frame is never decoded


class Colour(Picture):
    """Loads RGB."""


class Depth(Picture):
    """Loads metres."""


@dataclass(frozen=True)
class Intrinsics:
    frame_id: str
    load: Callable[[], Camera]
    of_depth: bool = False


@dataclass(frozen=True)
class Link:
    """An edge of the TF tree. A static one has no stamp."""

    stamp_ns: int | None
    parent: str
    child: str
    parent_from_child: np.ndarray


class Odometry(Link):
    """A pose from an odometry topic, used where TF has none."""


Reading = Colour | Depth | Intrinsics | Stereo | RangeProfile | Link
