"""Colour and depth in; the objects' mask, depth and boxes out."""

from __future__ import annotations

from importlib.util import find_spec

from transperceive_ros.core.types import Frame
from transperceive_ros.inference.object_finder import ObjectFinder
from transperceive_ros.inference.predictors import ASSUMED_FOV_DEG
from transperceive_ros.messages import encode, outputs, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.feed import Feed
from transperceive_ros.nodes.worker import give_way, loaded_giving_way


class ModestNode(StageNode):
    GROUPS = ("camera", "mount", "depth", "timing", "objects", "glassformer", "modest", "inference")

    def load(self) -> dict[str, str]:
        self._finder = loaded_giving_way(lambda: ObjectFinder(self.settings))
        self.while_configured.callback(delattr, self, "_finder")
        self.health.values["provider"] = provider = self._finder.network.provider
        self.get_logger().info(f"MODEST runs on {provider}.")
        if find_spec("vision_msgs"):
            return topics.MODEST
        self.get_logger().warning("There is no objects/detections until you install vision_msgs.")
        return {topic: kind for topic, kind in topics.MODEST.items() if kind != topics.DETECTIONS}

    def start(self) -> None:
        # Depth is repaired from both networks' answers, so they must work on the same frames.
        lead = ("glass/mask",) if self.settings.glassformer.enabled else ()
        Feed(self, geometry=True).follow("frame", self._process, lead)

    def _process(self, frame: Frame, _: object) -> None:
        give_way()
        if frame.camera is None:
            self.health.report(
                encode.WARN,
                f"No usable camera_info, so depth is scaled for a {ASSUMED_FOV_DEG:g} degree "
                "field of view.",
            )
        monocular = self.is_heard("objects/depth")
        maps = self._finder.look(frame, self.settings, monocular)
        messages = outputs.modest(frame, self._finder.track(frame, maps, self.settings))
        if not monocular:  # a listener that has just come must not get a part of the image
            messages.pop("objects/depth", None)
        self.publish(messages)
        self.health.count_output()
