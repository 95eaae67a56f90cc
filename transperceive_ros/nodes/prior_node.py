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
        self._radar_ns: int | None = None
        Feed(self, self._process, geometry=True)

    def _process(self, frame: Frame, _: object) -> None:
        if frame.radar is not None:
            # The camera is faster than the radar, and one echo is not worth two priors.
            if frame.radar.stamp_ns == self._radar_ns:
                return
            self._radar_ns = frame.radar.stamp_ns
        prior = compute_prior(frame, self.settings)
        if prior is None:
            self.health.report(
                encode.WARN, f"No prior without {'depth' if frame.depth_m is None else 'radar'}."
            )
            return
        self.publish(outputs.prior(frame, prior))
        self.health.count_output()
