"""Colour and the prior in, `glass/mask` and `glass/probability` out."""

from __future__ import annotations

from typing import Any

from transperceive_ros.core.types import Frame
from transperceive_ros.inference.predictors import GlassFormer
from transperceive_ros.messages import decode, outputs, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.feed import Feed


class GlassFormerNode(StageNode):
    GROUPS = ("camera", "timing", "prior", "glassformer", "inference")

    def load(self) -> dict[str, str]:
        self._network = GlassFormer(self.settings.glassformer, self.settings.inference)
        self.while_configured.callback(delattr, self, "_network")
        self._network.check_prior(self.settings.prior.method)
        self.health.values["provider"] = self._network.provider
        self.get_logger().info(f"GlassFormer runs on {self._network.provider}.")
        return topics.GLASSFORMER

    def start(self) -> None:
        Feed(self).follow("frame", self._process, lead=("glass/graded_prior",))

    def _process(self, frame: Frame, lead: list[Any] | None) -> None:
        probability = self._network(
            frame.colour, decode.pixels(lead[0]) if lead else None, frame.camera
        )
        self.publish(outputs.glassformer(frame, probability))
        self.health.count_output()
