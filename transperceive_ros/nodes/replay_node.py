"""Plays anything that `transperceive run` reads, on the topics that the other nodes expect."""

from __future__ import annotations

import threading
import time
from pathlib import Path
from posixpath import join

from rcl_interfaces.msg import ParameterDescriptor

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.inputs.readings import Link, Odometry
from transperceive_ros.core.types import NS
from transperceive_ros.messages import encode, inputs, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.hub import HUB
from transperceive_ros.nodes.tf import Tf
from transperceive_ros.recordings.opening import open_recording

OPTIONS = {
    "bag": ("", "The recording to play."),
    "rate": (1.0, "Speed, as a multiple of real time."),
    "loop": (False, "Start again at the end."),
    "listeners": (0, "Wait until this many nodes subscribe to the colour image."),
}
MAX_WAIT_S = 120.0  # a first launch downloads the backbone
DISCOVERY_S = 1.5
MAX_GAP_S = 2.0


class ReplayNode(StageNode):
    GROUPS = ("radar", "camera", "mount", "depth")

    def __init__(self, name: str) -> None:
        super().__init__(name)
        for option, (default, about) in OPTIONS.items():
            self.declare_parameter(
                option,
                default,
                ParameterDescriptor(description=about, dynamic_typing=True, read_only=True),
            )

    def load(self) -> dict[str, str]:
        bag, self._rate, self._loop, self._listeners = (
            self.get_parameter(option).value for option in OPTIONS
        )
        if not bag or not isinstance(self._rate, int | float) or self._rate <= 0:
            raise UserError("Give bag:=PATH, and a rate above zero.")
        self._recording = open_recording(Path(bag).expanduser(), self.settings)
        return inputs.types(self.settings) | {"/clock": topics.CLOCK}

    def start(self) -> None:
        self._tf, self._stopped = Tf(self, is_the_robot=True), threading.Event()
        thread = threading.Thread(target=self._run, daemon=True)
        thread.start()
        self.while_active.callback(thread.join)
        self.while_active.callback(self._stopped.set)

    def _run(self) -> None:
        colour = self.resolve_topic_name(join(self.settings.camera.namespace, topics.COLOUR))
        deadline_s = time.monotonic() + MAX_WAIT_S
        while self._heard_by(colour) < self._listeners and time.monotonic() < deadline_s:
            if self._stopped.wait(0.2):
                return
        while not self._stopped.wait(DISCOVERY_S):
            self.guarded(self._play)
            for note in self._recording.notes:
                self.health.report(encode.WARN, note)
            if not self._loop:
                self.health.report(encode.OK, "The recording has ended.", float("inf"))
                return

    def _heard_by(self, topic: str) -> int:
        return int(self.count_subscribers(topic)) + HUB.listener_count(topic)

    def _play(self) -> None:
        due_s, clock_ns = time.monotonic(), None
        has_tf = bool({"tf", "tf_static"} & self._recording.sources.keys())
        for reading in self._recording.readings():
            stamp_ns = getattr(reading, "stamp_ns", None)
            if stamp_ns is not None and (
                clock_ns is None or not 0 <= clock_ns - stamp_ns < MAX_GAP_S * NS
            ):
                due_s += min(abs(stamp_ns - (clock_ns or stamp_ns)) / NS, MAX_GAP_S) / self._rate
                clock_ns = stamp_ns
                if self._stopped.wait(due_s - time.monotonic()):
                    return
                self.publish({"/clock": lambda now_ns=stamp_ns: {"clock": encode.time(now_ns)}})  # type: ignore[misc]
            if isinstance(reading, Link) and not (has_tf and isinstance(reading, Odometry)):
                self._tf.send(reading)
            self.guarded(self.publish, inputs.messages(reading, clock_ns or 0, self.settings))
            self.health.count_output()
