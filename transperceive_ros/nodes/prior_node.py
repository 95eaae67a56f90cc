"""Radar and depth in, `glass/prior` and `glass/graded_prior` out."""

from __future__ import annotations

import numpy as np

from transperceive_ros.core.glass.prior import compute_prior
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.types import Frame
from transperceive_ros.messages import encode, outputs, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.feed import MEMO, Feed


class PriorNode(StageNode):
    GROUPS = ("camera", "mount", "echoes", "depth", "timing", "prior", "panes", "inference")

    def load(self) -> dict[str, str]:
        return topics.PRIOR

    def start(self) -> None:
        Feed(self, geometry=True).follow("frame", self._process, paced=True)

    def _process(self, frame: Frame, _: object) -> None:
        prior = compute_prior(analyse(frame, self.settings, MEMO))
        if prior is None:
            self.health.report(
                encode.WARN, f"No prior without {'depth' if frame.depth_m is None else 'radar'}."
            )
            # Black is what GlassFormer takes for no prior, and now it need not wait for one.
            black = outputs.prior(frame, np.zeros(frame.colour.shape[:2], np.uint8))
            self.publish({"glass/graded_prior": black["glass/graded_prior"]})
            return
        self.publish(outputs.prior(frame, prior))
        self.health.count_output()
