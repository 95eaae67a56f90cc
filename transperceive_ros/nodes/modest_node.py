"""Colour and depth in; the objects' mask, instances and depth out."""

from __future__ import annotations

from transperceive_ros.core.objects.anchoring import locate_objects
from transperceive_ros.core.types import Frame
from transperceive_ros.inference.predictors import ASSUMED_FOV_DEG, Modest
from transperceive_ros.messages import encode, outputs, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.feed import Feed
from transperceive_ros.nodes.worker import give_way, loaded_giving_way


class ModestNode(StageNode):
    GROUPS = ("camera", "mount", "depth", "timing", "objects", "glassformer", "modest", "inference")

    def load(self) -> dict[str, str]:
        self._network = loaded_giving_way(
            lambda: Modest(self.settings.modest, self.settings.inference)
        )
        self.while_configured.callback(delattr, self, "_network")
        self.health.values["provider"] = self._network.provider
        self.get_logger().info(f"MODEST runs on {self._network.provider}.")
        return topics.MODEST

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
        maps = self._network(frame.colour, frame.camera, frame.depth_m)
        self.publish(outputs.modest(frame, locate_objects(frame, maps, self.settings)))
        self.health.count_output()
