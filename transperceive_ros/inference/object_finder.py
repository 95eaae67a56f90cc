"""MODEST, spent on the part of each frame that is within reach."""

from __future__ import annotations

import math
from dataclasses import replace

from transperceive_ros.core.geometry.camera import WHOLE
from transperceive_ros.core.objects.reach import reachable_window, window_around
from transperceive_ros.core.objects.tracker import ObjectTracker
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS, Frame, ObjectMaps, Objects
from transperceive_ros.inference.predictors import Modest, assumed_camera

CLOSE_LOOK_NS, CLOSE_LOOK_FRAMES = NS // 2, 3  # apart at least, since it doubles a frame's work


class ObjectFinder:
    """Give it frames in order. The two steps are apart so that each can be timed."""

    def __init__(self, settings: Settings) -> None:
        self.network, self.tracker = Modest(settings.modest, settings.inference), ObjectTracker()
        self._close_ns, self._stamp_ns, self._plain_looks = -math.inf, math.inf, 0

    def look(self, frame: Frame, settings: Settings, monocular: bool = False) -> ObjectMaps | None:
        """At what is in reach, and then closely at what it found there.

        With `monocular`, the first look is at the whole image, and gives each pixel a depth.
        """
        size = self.network.card.input_size
        if frame.stamp_ns <= self._stamp_ns:  # a still, or a bag's loop
            self._close_ns, self._plain_looks = -math.inf, CLOSE_LOOK_FRAMES
        self._plain_looks += 1
        self._stamp_ns, reach = frame.stamp_ns, reachable_window(frame, settings, size)
        if reach is None and not monocular:
            return None
        window = WHOLE if monocular or reach is None else reach
        maps = self.network(frame.colour, frame.camera, frame.depth_m, window)
        if reach is None:
            maps.logits[:] = -math.inf
        soon = frame.stamp_ns - self._close_ns < CLOSE_LOOK_NS
        if soon or self._plain_looks < CLOSE_LOOK_FRAMES or not (maps.logits > 0).any():
            return maps
        close = window_around(maps.logits > 0, size)
        if maps.logits[close].size >= maps.logits[window].size:
            return maps
        self._close_ns, self._plain_looks = frame.stamp_ns, 0
        closer = self.network(frame.colour, frame.camera, frame.depth_m, close)
        # Each look has its own illusions, above all in faint shadows that the close one enlarges.
        return replace(closer, logits=(closer.logits + maps.logits) / 2, depth_m=maps.depth_m)

    def track(self, frame: Frame, maps: ObjectMaps | None, settings: Settings) -> Objects:
        camera = frame.camera or assumed_camera(frame.colour)
        objects = self.tracker.update(frame, camera, maps, settings)
        return replace(objects, monocular_m=maps.depth_m if maps else None)
