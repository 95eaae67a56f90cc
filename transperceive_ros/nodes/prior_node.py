"""Radar and depth in, `glass/prior` out."""

from __future__ import annotations

from transperceive_ros.core.prior import compute_prior
from transperceive_ros.core.types import Frame
from transperceive_ros.messages import encode, outputs, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.feed import Feed


class PriorNode(StageNode):
    GROUPS = ("camera", "mount", "echoes", "depth", "timing", "prior", "panes")

    def load(self) -> dict[str, str]:
        return topics.PRIOR

    def start(self) -> None:
        Feed(self, self._process, geometry=True)

    def _process(self, frame: Frame, _: object) -> None:
        prior = compute_prior(frame, self.settings)
        if prior is None:
            self.health.report(
                encode.WARN, f"No prior without {'depth' if frame.depth_m is None else 'radar'}."
            )
            return
        self.publish(outputs.prior(frame, prior))
        self.health.count_output()
