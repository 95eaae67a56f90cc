"""MODEST, spent on the part of each frame that is within reach."""

from __future__ import annotations

from dataclasses import replace

from transperceive_ros.core.geometry.camera import WHOLE
from transperceive_ros.core.objects.reach import reachable_window
from transperceive_ros.core.objects.tracker import ObjectTracker
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame, ObjectMaps, Objects
from transperceive_ros.inference.predictors import Modest, assumed_camera


class ObjectFinder:
    """Give it frames in order. The two steps are apart so that each can be timed."""

    def __init__(self, settings: Settings) -> None:
        self.network, self._tracker = Modest(settings.modest, settings.inference), ObjectTracker()

    def look(self, frame: Frame, settings: Settings, monocular: bool = False) -> ObjectMaps | None:
        """With `monocular`, the maps have a depth for every pixel, which can take another pass."""
        window = reachable_window(frame, settings, self.network.card.input_size)
        if window is None and not monocular:
            return None
        maps = self.network(frame.colour, frame.camera, frame.depth_m, window or WHOLE)
        if window is None:
            maps.logits[:] = -float("inf")
        elif monocular and window != WHOLE:
            maps = replace(maps, depth_m=self.network(frame.colour, frame.camera).depth_m)
        return maps

    def track(self, frame: Frame, maps: ObjectMaps | None, settings: Settings) -> Objects:
        camera = frame.camera or assumed_camera(frame.colour)
        objects = self._tracker.update(frame, camera, maps, settings)
        return replace(objects, monocular_m=maps.depth_m if maps else None)
