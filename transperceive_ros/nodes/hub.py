"""Topics within one process: nodes that share it pass messages by reference.

A topic that one of them publishes never goes through DDS to another. One that comes from outside
is received once, however many of them listen.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from transperceive_ros.nodes.conversion import message_class

Callback = Callable[[Any], None]
Source = tuple[str, Any]  # a topic, and the reliability of its subscription or LOCAL
LOCAL = "local"


class Hub:
    def __init__(self) -> None:
        self.offered: set[str] = set()
        self._lock = threading.Lock()
        self._listeners: dict[Source, tuple[Callback, ...]] = defaultdict(tuple)
        self._subscriptions: dict[Source, ExitStack] = defaultdict(ExitStack)

    def listener_count(self, topic: str) -> int:
        return len(self._listeners[topic, LOCAL])

    def deliver(self, source: Source, message: Any) -> None:
        for callback in self._listeners[source]:
            callback(message)

    def listen(
        self, node: Any, source: Source, kind: str, qos: Any, callback: Callback
    ) -> Callable[[], None]:
        """Returns what ends the listening."""
        with self._lock:
            if source[1] != LOCAL and not self._listeners[source]:
                subscription = node.create_subscription(
                    message_class(kind), source[0], partial(self.deliver, source), qos
                )
                self._subscriptions[source].callback(node.destroy_subscription, subscription)
            self._listeners[source] += (callback,)
        return partial(self._leave, source, callback)

    def _leave(self, source: Source, callback: Callback) -> None:
        with self._lock:
            self._listeners[source] = tuple(x for x in self._listeners[source] if x is not callback)
            if not self._listeners[source]:
                self._subscriptions[source].close()


HUB = Hub()
