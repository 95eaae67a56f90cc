"""A node's sensor inputs, joined into frames."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from functools import partial
from posixpath import join
from typing import Any

from transperceive_ros.core.inputs.frames import FrameBuilder
from transperceive_ros.core.inputs.readings import Colour, Depth, Reading
from transperceive_ros.core.types import Frame
from transperceive_ros.messages import decode, encode, topics
from transperceive_ros.nodes import optional
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.subscriptions import Input
from transperceive_ros.nodes.worker import Worker

SETTLE_S = 0.08  # a little more than one radar frame
STARTUP_S = 5.0
AUTHORS_RADAR = "/acconeer/range_profile"
Pair = tuple[Colour, Depth | None]
Work = Callable[[Frame, list[Any] | None], None]


class Feed:
    """`geometry` adds depth, radar and poses to the colour images."""

    def __init__(self, node: StageNode, geometry: bool = False) -> None:
        self._node, self._geometry = node, geometry
        self._changed = threading.Condition()
        self._topics: dict[str, str] = {}
        self._builder = FrameBuilder(node.settings, self._topics)
        self._workers: list[Worker[Pair]] = []
        self._pairing = optional.Pairing(node.settings.timing.depth_skew_s, self._on_pair)
        self._colour_s = time.monotonic() + STARTUP_S
        self._unpaired_since_s: float | None = None

        self._inputs = {
            "colour": self._camera_input({topics.COLOUR: "compressed"}, self._on_colour)
        }
        self._camera_input(
            {topics.COLOUR_INFO: None}, lambda info: self._add(decode.intrinsics(info))
        )
        node.repeat_while_active(1.0, self._watch)
        if geometry:
            self._inputs["depth"] = self._camera_input(
                {topics.ALIGNED_DEPTH: "compressedDepth", topics.RAW_DEPTH: "compressedDepth"},
                self._on_depth,
            )
            self._camera_input(
                {topics.RAW_DEPTH_INFO: None},
                lambda info: self._add(decode.intrinsics(info, of_depth=True)),
            )
            self._inputs["radar"] = Input(
                node,
                dict.fromkeys(("radar/range_profile", AUTHORS_RADAR), topics.CLOUD),
                lambda cloud: self._add(decode.range_profile(cloud)),
                20,
            )
            Input(
                node,
                {"odom": topics.ODOMETRY},
                lambda message: self._add(decode.odometry(message)),
                50,
            )
            optional.listen_to_tf(node, self._add)
        self._watch()

    def follow(
        self, name: str, work: Work, lead: tuple[str, ...] = (), takes_radar: bool = False
    ) -> None:
        """Calls `work(frame, lead images)` in a thread. One such may take every radar frame."""
        build = self._builder.build_next if takes_radar else self._builder.build

        def process(pair: Pair, images: list[Any] | None) -> None:
            colour, depth = pair
            with self._changed:
                # The radar frame nearest to the image may still be on its way.
                self._changed.wait_for(partial(self._builder.ready, colour.stamp_ns), SETTLE_S)
                frame = build(colour, depth or self._builder.depth_for(colour.stamp_ns))
            work(frame, images)

        self._workers.append(Worker(self._node, name, process, lead))

    def in_tf(self, target: str, source: str, stamp_ns: int) -> bool:
        with self._changed:
            return self._builder.mounting.tree.lookup(target, source, stamp_ns) is not None

    def _camera_input(
        self, transports: dict[str, str | None], callback: Callable[[Any], None]
    ) -> Input:
        """An image topic is given with its compressed transport, and camera_info with None."""
        namespace = self._node.settings.camera.namespace
        # Before 4.55, realsense-ros had one `camera` in its names.
        spaces = (namespace, "camera") if namespace == "camera/camera" else (namespace,)
        candidates: dict[str, str] = {}
        for space in spaces:
            for name, transport in transports.items():
                topic = join(space, name)
                candidates |= (
                    {topic: topics.IMAGE, f"{topic}/{transport}": topics.COMPRESSED_IMAGE}
                    if transport
                    else {topic: topics.CAMERA_INFO}
                )
        return Input(self._node, candidates, callback)

    def _add(self, reading: Reading) -> None:
        with self._changed:
            self._builder.add(reading)
            self._changed.notify_all()

    def _on_colour(self, message: Any) -> None:
        self._add(colour := decode.colour(message))
        self._colour_s = time.monotonic()
        self._unpaired_since_s = self._unpaired_since_s or self._colour_s
        if self._geometry:
            self._pairing.add(optional.COLOUR, message)
        unpaired_s = self._colour_s - (self._unpaired_since_s or self._colour_s)
        if not self._geometry or unpaired_s > self._node.settings.timing.timeout_s:
            self._offer(colour, None)

    def _on_depth(self, message: Any) -> None:
        self._add(self._depth(message))
        self._pairing.add(optional.DEPTH, message)

    def _on_pair(self, colour: Any, depth: Any) -> None:
        self._unpaired_since_s = None
        self._offer(decode.colour(colour), self._depth(depth))

    def _offer(self, colour: Colour, depth: Depth | None) -> None:
        for worker in self._workers:
            worker.add(colour.stamp_ns, (colour, depth))

    def _depth(self, message: Any) -> Depth:
        return decode.depth(message, self._node.settings.depth.metres_per_count)

    def _watch(self) -> None:
        with self._changed:
            self._topics |= {stream: each.topic for stream, each in self._inputs.items()}
            rates_hz = self._builder.streams.rates_hz()
        self._node.health.values |= {f"{stream}_hz": rate for stream, rate in rates_hz.items()}
        if time.monotonic() - self._colour_s > self._node.settings.timing.timeout_s:
            self._node.health.report(
                encode.ERROR,
                f"No images on {self._topics['colour']}: start the camera or the bag, or set "
                "camera.namespace.",
            )
