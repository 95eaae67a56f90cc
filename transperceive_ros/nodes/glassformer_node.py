"""Colour and the prior in, `glass/mask` and `glass/probability` out."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from transperceive_ros.core.types import Frame
from transperceive_ros.inference.predictors import GlassFormer
from transperceive_ros.messages import outputs, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.conversion import pixels
from transperceive_ros.nodes.feed import Feed
from transperceive_ros.nodes.network import Answers, loaded_giving_way


class GlassFormerNode(StageNode):
    GROUPS = ("radar", "camera", "timing", "prior", "glassformer", "modest", "inference")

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
        self._answers: Answers[np.ndarray] = Answers(
            "glassformer", self.settings, self._network.threads
        )
        lead = ("glass/graded_prior",) if self.settings.radar.enabled else ()
        Feed(self).follow("frame", self._process, lead, paced=not lead)

    def _process(self, frame: Frame, lead: list[Any] | None) -> None:
        prior = pixels(lead[0]) if lead else None
        self._answers.hold_while(frame.colour.shape, frame.camera)
        run = partial(self._network, frame.colour, prior, frame.camera)
        if (probability := self._answers.to(frame, run, prior)) is not None:
            self.publish(outputs.glassformer(frame, probability))
            self.health.count_output()
