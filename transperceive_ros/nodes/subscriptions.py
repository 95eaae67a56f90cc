"""Subscriptions that adapt to whoever publishes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from transperceive_ros.nodes.base import QUEUE, StageNode
from transperceive_ros.nodes.conversion import message_class
from transperceive_ros.nodes.hub import HUB, LOCAL

CHECK_S = 0.25


class Input:
    """Follows the first of several topics that has a publisher, as reliably as that allows.

    A reliable subscription hears nothing from a best-effort camera, and a best-effort one loses
    large images, so no fixed choice suits every robot.
    """

    def __init__(
        self,
        node: StageNode,
        candidates: dict[str, str],
        callback: Callable[[Any], None],
        queue: int = QUEUE,
    ) -> None:
        self._node, self._callback, self._queue = node, callback, queue
        self.topic, self._reliability = "", None
        self._stop_listening: Callable[[], None] = lambda: None
        self._flows = False
        self.follow(candidates)
        node.while_active.callback(lambda: self._stop_listening())
        node.repeat_while_active(CHECK_S, self._check)

    def follow(self, candidates: dict[str, str]) -> None:
        """Topics with their types. With none, it hears nothing."""
        resolve = self._node.resolve_topic_name
        self._candidates = {resolve(topic): kind for topic, kind in candidates.items()}
        if self.topic not in self._candidates:
            self._stop_listening()
            self.topic, self._reliability = next(iter(self._candidates), ""), None
        self._flows = False
        self._check()

    def _take(self, message: Any) -> None:
        self._flows = True
        self._node.guarded(self._callback, message)

    def _check(self) -> None:
        flowed, self._flows = self._flows, False
        if flowed and self.topic == next(iter(self._candidates), ""):  # nothing could be better
            return
        offers = ((topic, self._offered(topic)) for topic in self._candidates)
        offer = next((each for each in offers if each[1] is not None), None)
        if offer or (self.topic and self._reliability is None):
            self._subscribe(*offer or (self.topic, ReliabilityPolicy.BEST_EFFORT))

    def _offered(self, topic: str) -> Any:
        if topic in HUB.offered:
            return LOCAL
        publishers = self._node.get_publishers_info_by_topic(topic)
        offers = {info.qos_profile.reliability for info in publishers}
        if ReliabilityPolicy.BEST_EFFORT in offers:
            return ReliabilityPolicy.BEST_EFFORT
        return ReliabilityPolicy.RELIABLE if offers else None

    def _subscribe(self, topic: str, reliability: Any) -> None:
        if (topic, reliability) == (self.topic, self._reliability):
            return
        self._stop_listening()
        self.topic, self._reliability = topic, reliability
        self._stop_listening = HUB.listen(
            self._node,
            (topic, reliability),
            self._candidates[topic],
            None
            if reliability == LOCAL
            else QoSProfile(depth=self._queue, reliability=reliability),
            self._take,
        )


def listen(
    node: StageNode, topic: str, kind: str, callback: Callable[[Any], None], qos: Any = QUEUE
) -> None:
    """A plain subscription, for as long as the node is active."""
    take = partial(node.guarded, callback)
    subscription = node.create_subscription(message_class(kind), topic, take, qos)
    node.while_active.callback(node.destroy_subscription, subscription)
