"""Radar and depth in, `glass/prior` and `glass/graded_prior` out."""

from __future__ import annotations

import time

import numpy as np

from transperceive_ros.core.glass.prior import compute_prior
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.types import Frame
from transperceive_ros.messages import encode, outputs, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.feed import Feed

SPARE_SHARE = 0.2  # of a core; at this pace, the network can take about every prior
CREDIT_S = 0.1  # images that waited for one echo come together, so a rest taken earlier counts


class PriorNode(StageNode):
    GROUPS = ("camera", "mount", "echoes", "depth", "timing", "prior", "panes")

    def load(self) -> dict[str, str]:
        return topics.PRIOR

    def start(self) -> None:
        self._radar_ns: int | None = None
        self._rested_s = 0.0
        Feed(self, geometry=True).follow("frame", self._process)

    def _process(self, frame: Frame, _: object) -> None:
        if frame.radar is not None:
            # The camera is faster than the radar. Only a fast processor uses one echo twice.
            if frame.radar.stamp_ns == self._radar_ns and time.monotonic() < self._rested_s:
                return
            self._radar_ns = frame.radar.stamp_ns
        start_s, spent_s = time.monotonic(), time.thread_time()
        prior = compute_prior(analyse(frame, self.settings))
        from_s = min(max(self._rested_s, start_s - CREDIT_S), start_s)
        self._rested_s = from_s + (time.thread_time() - spent_s) / SPARE_SHARE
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
