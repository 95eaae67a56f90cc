"""Colour and the prior in, `glass/mask` and `glass/probability` out."""

from __future__ import annotations

from typing import Any

from transperceive_ros.core.types import Frame
from transperceive_ros.inference.predictors import GlassFormer
from transperceive_ros.messages import outputs, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.conversion import pixels
from transperceive_ros.nodes.feed import Feed
from transperceive_ros.nodes.worker import give_way, loaded_giving_way


class GlassFormerNode(StageNode):
    GROUPS = ("radar", "camera", "timing", "prior", "glassformer", "inference")

    def load(self) -> dict[str, str]:
        self._network = loaded_giving_way(
            lambda: GlassFormer(self.settings.glassformer, self.settings.inference)
        )
        self.while_configured.callback(delattr, self, "_network")
        self._network.check_prior(self.settings.prior.method)
        self.health.values["provider"] = self._network.provider
        self.get_logger().info(f"GlassFormer runs on {self._network.provider}.")
        return topics.GLASSFORMER

    def start(self) -> None:
        lead = ("glass/graded_prior",) if self.settings.radar.enabled else ()
        Feed(self).follow("frame", self._process, lead)

    def _process(self, frame: Frame, lead: list[Any] | None) -> None:
        give_way()
        probability = self._network(frame.colour, pixels(lead[0]) if lead else None, frame.camera)
        self.publish(outputs.glassformer(frame, probability))
        self.health.count_output()
