"""An Acconeer A121 in, `radar/range_profile` and `radar/range` out."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from transperceive_ros.core.types import RangeProfile
from transperceive_ros.messages import encode, outputs, topics
from transperceive_ros.nodes.driver import DriverNode
from transperceive_ros.sensors.stream import Degraded


class RadarNode(DriverNode):
    GROUPS = ("radar", "mount", "echoes", "panes")

    def load(self) -> dict[str, str]:
        from transperceive_ros.sensors import acconeer  # here, so that a missing SDK is a diagnosis

        self._connect = partial(
            acconeer.stream, self.settings.radar, acconeer.chosen_config(self.settings)
        )
        return topics.RADAR

    def start(self) -> None:
        self.read(self._connect, self._on_frame)

    def _on_frame(self, frame: RangeProfile | Degraded) -> None:
        if isinstance(frame, Degraded):
            self.health.report(encode.WARN, frame.reason)
            return
        stamp_ns = max(self.ros_time_ns(frame.stamp_ns) - frame.transit_ns, 0)
        profile = replace(frame, stamp_ns=stamp_ns, frame_id=self.settings.radar.frame_id)
        self.publish(outputs.radar(profile, self.settings))
        self.health.count_output()
