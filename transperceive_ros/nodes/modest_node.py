"""Colour and depth in; the objects' mask, depth and boxes out."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from importlib.util import find_spec

from transperceive_ros.core.types import Frame, Objects
from transperceive_ros.inference.object_finder import ObjectFinder
from transperceive_ros.inference.predictors import ASSUMED_FOV_DEG
from transperceive_ros.messages import encode, outputs, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.feed import Feed
from transperceive_ros.nodes.network import Answers, loaded_giving_way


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
        self._answers: Answers[Objects] = Answers(
            "modest", self.settings, self._finder.network.threads
        )
        # Depth is repaired from both networks' answers, so they must work on the same frames.
        lead = ("glass/mask",) if self.settings.glassformer.enabled else ()
        Feed(self, geometry=True).follow("frame", self._process, lead, paced=not lead)

    def _process(self, frame: Frame, _: object) -> None:
        if frame.camera is None:
            self.health.report(
                encode.WARN,
                f"No usable camera_info, so depth is scaled for a {ASSUMED_FOV_DEG:g} degree "
                "field of view.",
            )
        monocular, tracker = self.is_heard("objects/depth"), self._finder.tracker
        lacking = frame.depth_m is None, frame.base_from_optical is None
        self._answers.hold_while(
            frame.colour.shape, frame.camera, lacking, monocular, self.settings
        )
        carry = partial(tracker.carry, frame) if tracker.can_carry(frame) else None
        objects = self._answers.to(frame, partial(self._find, frame, monocular), carry=carry)
        if objects is not None:
            self.publish(outputs.modest(frame, objects))
            self.health.count_output()

    def _find(self, frame: Frame, monocular: bool) -> Objects:
        maps = self._finder.look(frame, self.settings, monocular)
        objects = self._finder.track(frame, maps, self.settings)
        # A listener that has just come must not get a part of the image.
        return objects if monocular else replace(objects, monocular_m=None)
