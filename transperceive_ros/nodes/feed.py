"""A node's sensor inputs, joined into frames."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from transperceive_ros.core.inputs.frames import FrameBuilder
from transperceive_ros.core.inputs.readings import Colour, Depth, Link, Reading
from transperceive_ros.core.inputs.transforms import TransformTree
from transperceive_ros.core.memo import Memo
from transperceive_ros.core.pacing import SETTLE_S, Cadence
from transperceive_ros.core.types import Frame, RangeProfile
from transperceive_ros.messages import decode, encode, topics
from transperceive_ros.nodes.base import LATCHED, StageNode
from transperceive_ros.nodes.camera_input import CameraInput
from transperceive_ros.nodes.hub import HUB
from transperceive_ros.nodes.subscriptions import CHECK_S, Input, listen
from transperceive_ros.nodes.tf import Tf
from transperceive_ros.nodes.worker import Worker

SETTLE_STEPS = 6
HISTORY = 16  # images of one stream that may wait for the other's
MEMO = Memo(16)  # the pixels and geometry of the last four frames, for all nodes of this process
STARTUP_S = 5.0
AUTHORS_RADAR = "/acconeer/range_profile"
PAUSED = "Paused, so no obstacles are published: call glass/pause with false to go on."
Pair = tuple[Colour, Depth | None]
Work = Callable[[Frame, list[Any] | None], None]


class Feed:
    """`geometry` adds depth, radar and poses to the colour images."""

    def __init__(self, node: StageNode, geometry: bool = False) -> None:
        self._node, self._geometry, self.paused = node, geometry, False
        self._lock = threading.Lock()
        self._topics: dict[str, str] = {}
        self._builder = FrameBuilder(node.settings, self._topics, MEMO, HISTORY)
        self._workers: list[Worker[Pair]] = []
        self._paced: list[Worker[Pair]] = []
        self._cadence, self._radar_s = Cadence(self._builder.radar), 0.0
        self._newest: Pair | None = None
        self._waiting: deque[Colour] = deque(maxlen=HISTORY)  # for their depth
        self._colour_s = time.monotonic() + STARTUP_S
        self._unpaired_since_s: float | None = None

        self._camera = CameraInput(node, self._add, self._topics, geometry)
        self.tf = Tf(node, self._add if geometry else None, self._drop_tree)
        self._radar = None
        if geometry:
            radars = dict.fromkeys(("radar/range_profile", AUTHORS_RADAR), topics.CLOUD)
            self._radar = Input(node, radars, lambda x: self._add(decode.range_profile(x)), 20)
            Input(node, {"odom": topics.ODOMETRY}, lambda x: self._add(decode.odometry(x)), 50)
        for topic, kind in topics.PAUSED.items():
            listen(node, topic, kind, lambda x: setattr(self, "paused", x.data), LATCHED)
        node.follow_settings(self._builder.retune)
        node.repeat_while_active(CHECK_S, HUB.collect)  # even while no frame comes
        node.repeat_while_active(1.0, self._watch)
        self._watch()

    def follow(
        self,
        name: str,
        work: Work,
        lead: tuple[str, ...] = (),
        paced: bool = False,
        takes_radar: bool = False,
    ) -> None:
        """Calls `work(frame, lead images)` in a thread; if `paced`, at the radar's rate.

        One such may take every radar frame.
        """
        build = self._builder.build_next if takes_radar else self._builder.build

        def process(pair: Pair, images: list[Any] | None) -> None:
            if self.paused:
                return
            self._settle(pair[0].stamp_ns, with_radar=not lead)
            with self._lock:
                frame = build(*pair)
            work(frame, images)

        paced &= bool(self._node.settings.inference.budget_cores)
        (self._paced if paced else self._workers).append(Worker(self._node, name, process, lead))

    def in_tf(self, link: Link, stamp_ns: int) -> bool:
        with self._lock:
            return self._builder.mounting.tree.lookup(link.parent, link.child, stamp_ns) is not None

    def _settle(self, stamp_ns: int, with_radar: bool) -> None:
        """The pose and the radar frame that are nearest to an image may still be on their way."""
        for _ in range(SETTLE_STEPS):
            HUB.collect()
            with_radar &= time.monotonic() - self._radar_s > SETTLE_S  # else the next is far off
            with self._lock:
                if self._builder.ready(stamp_ns, with_radar):
                    return
            time.sleep(SETTLE_S / SETTLE_STEPS)

    def _drop_tree(self) -> None:
        with self._lock:
            self._builder.mounting.tree = TransformTree()

    def _add(self, reading: Reading) -> None:
        with self._lock:
            self._builder.add(reading)
            if isinstance(reading, RangeProfile):
                self._radar_s = time.monotonic()
                self._pace()
            elif isinstance(reading, Colour):
                self._on_colour(reading)
                self._pair()
            elif isinstance(reading, Depth):
                self._pair()

    def _on_colour(self, colour: Colour) -> None:
        self._colour_s = time.monotonic()
        self._unpaired_since_s = self._unpaired_since_s or self._colour_s
        if self._waiting and colour.stamp_ns < self._waiting[-1].stamp_ns:  # a bag has looped
            self._waiting.clear()
        if self._geometry:
            self._waiting.append(colour)
        unpaired_s = self._colour_s - self._unpaired_since_s
        if not self._geometry or unpaired_s > self._node.settings.timing.timeout_s:
            self._offer(colour, self._builder.depth_for(colour.stamp_ns))

    def _pair(self) -> None:
        """Passes on each image for which no nearer depth can come, as a recording would."""
        for colour in tuple(self._waiting):
            depth = self._builder.depth_for(colour.stamp_ns)
            if depth is not None and self._builder.depths.settled(colour.stamp_ns):
                while self._waiting.popleft() is not colour:
                    pass
                self._unpaired_since_s = None
                self._offer(colour, depth)

    def _offer(self, colour: Colour, depth: Depth | None) -> None:
        for worker in () if self.paused else self._workers:
            worker.add(colour.stamp_ns, (colour, depth))
        self._newest = None if self.paused else (colour, depth)
        self._pace()

    def _pace(self) -> None:
        if self._paced and self._newest and self._cadence.takes(self._newest[0].stamp_ns):
            for worker in self._paced:
                worker.add(self._newest[0].stamp_ns, self._newest)

    def _watch(self) -> None:
        health = self._node.health
        with self._lock:
            self._topics |= {"radar": self._radar.topic} if self._radar else {}
            rates_hz = self._builder.streams.rates_hz()
        health.values |= {f"{stream}_hz": rate for stream, rate in rates_hz.items()}
        if self.paused:
            health.report(encode.WARN, PAUSED)
        if time.monotonic() - self._colour_s > self._node.settings.timing.timeout_s:
            silent = (
                f"No images on {self._topics['colour']}: start the camera or the bag, or set "
                "camera.colour_topic."
            )
            health.report(encode.ERROR, self._camera.problem or silent)
