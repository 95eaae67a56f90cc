"""Subscriptions that adapt to whoever publishes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from transperceive_ros.nodes.base import QUEUE, StageNode
from transperceive_ros.nodes.conversion import message_class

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
        self._candidates = {
            node.resolve_topic_name(topic): kind for topic, kind in candidates.items()
        }
        self.topic = next(iter(self._candidates))
        self.has_publisher = False
        self._reliability: Any = None
        self._subscription: Any = None
        self._check()
        node.while_active.callback(lambda: node.destroy_subscription(self._subscription))
        node.repeat_while_active(CHECK_S, self._check)

    def _check(self) -> None:
        for topic in self._candidates:
            offers = {
                info.qos_profile.reliability
                for info in self._node.get_publishers_info_by_topic(topic)
            }
            if offers:
                self._subscribe(
                    topic,
                    ReliabilityPolicy.BEST_EFFORT
                    if ReliabilityPolicy.BEST_EFFORT in offers
                    else ReliabilityPolicy.RELIABLE,
                )
                break
        self.has_publisher = bool(offers)
        if self._subscription is None:
            self._subscribe(self.topic, ReliabilityPolicy.BEST_EFFORT)

    def _subscribe(self, topic: str, reliability: Any) -> None:
        if (topic, reliability) == (self.topic, self._reliability):
            return
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self.topic, self._reliability = topic, reliability
        self._subscription = self._node.create_subscription(
            message_class(self._candidates[topic]),
            topic,
            lambda message: self._node.guarded(self._callback, message),
            QoSProfile(depth=self._queue, reliability=reliability),
        )
