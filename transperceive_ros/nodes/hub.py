"""Topics within one process: nodes that share it pass messages by reference.

A topic that one of them publishes never goes through DDS to another. One that comes from outside
is received once, however many of them listen.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.exceptions import InvalidHandle

from transperceive_ros.messages import topics
from transperceive_ros.nodes.conversion import message_class, viewed

Callback = Callable[[Any], None]
Source = tuple[str, Any]  # a topic, and the reliability of its subscription or LOCAL
LOCAL = "local"
# To wake rclpy costs far more than such a message, and only a frame needs them. So they queue.
QUEUED = (topics.TF, topics.ODOMETRY, topics.CAMERA_INFO)


class _NeverWaking(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


NEVER_WAKING = _NeverWaking()


class Hub:
    def __init__(self) -> None:
        self.offered: set[str] = set()
        self._lock, self._collecting = threading.Lock(), threading.Lock()
        self._listeners: dict[Source, tuple[Callback, ...]] = defaultdict(tuple)
        self._subscriptions: dict[Source, tuple[Any, Any]] = {}  # each with its node

    def listener_count(self, topic: str) -> int:
        return len(self._listeners[topic, LOCAL])

    def deliver(self, source: Source, message: Any) -> None:
        for callback in self._listeners[source]:
            callback(message)

    def collect(self) -> None:
        """Delivers what has queued. Hold no lock that a listener takes."""
        with self._collecting:
            for _, each in tuple(self._subscriptions.values()):
                if each.callback_group is NEVER_WAKING:
                    with suppress(InvalidHandle), each.handle:  # its last listener may just leave
                        while taken := each.handle.take_message(each.msg_type, each.raw):
                            each.callback(taken[0])

    def listen(
        self, node: Any, source: Source, kind: str, qos: Any, callback: Callback
    ) -> Callable[[], None]:
        """Returns what ends the listening."""

        def take(serialised: bytes) -> None:
            node.guarded(lambda: self.deliver(source, viewed(kind, serialised)))

        with self._lock:
            if source[1] != LOCAL and source not in self._subscriptions:
                group = NEVER_WAKING if kind in QUEUED else None
                subscription = node.create_subscription(
                    message_class(kind), source[0], take, qos, callback_group=group, raw=True
                )
                self._subscriptions[source] = node, subscription
            self._listeners[source] += (callback,)
        return partial(self._leave, source, callback)

    def _leave(self, source: Source, callback: Callback) -> None:
        with self._lock:
            self._listeners[source] = tuple(x for x in self._listeners[source] if x is not callback)
            if not self._listeners[source] and source in self._subscriptions:
                node, subscription = self._subscriptions.pop(source)
                node.destroy_subscription(subscription)


HUB = Hub()
