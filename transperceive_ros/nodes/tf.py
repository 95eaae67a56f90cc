"""A node's TF topics: those of its namespace if that has any, as under nav2_bringup, else /tf."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from transperceive_ros.core.inputs.readings import Link
from transperceive_ros.messages import decode, encode, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.conversion import build, message_class
from transperceive_ros.nodes.hub import HUB
from transperceive_ros.nodes.subscriptions import CHECK_S

HAS_TF = find_spec("tf2_msgs") is not None  # the wheels of the `ros` extra come without it
TF_QOS = {
    "tf": QoSProfile(depth=500),
    "tf_static": QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL),
}


class Tf:
    """`on_link` hears the tree, and `on_switch` that all heard so far was another robot's.

    A node that `is_the_robot` gives its namespace a tree.
    """

    def __init__(
        self,
        node: StageNode,
        on_link: Callable[[Link], None] | None = None,
        on_switch: Callable[[], None] = lambda: None,
        is_the_robot: bool = False,
    ) -> None:
        self._node, self._on_link, self._on_switch = node, on_link, on_switch
        self._lock, self._connections = threading.RLock(), ExitStack()
        self._publishers: dict[str, Any] = {}
        self._static: dict[str, Link] = {}
        self._prefix = "" if is_the_robot or node.get_namespace() == "/" else "/"
        node.while_active.callback(self._connections.close)
        if HAS_TF:
            self._listen()
            node.repeat_while_active(CHECK_S, self._check)

    def send(self, *links: Link) -> None:
        """The links are all static, or all stamped."""
        if not (HAS_TF and links):
            return
        with self._lock:
            topic = "tf_static" if links[0].stamp_ns is None else "tf"
            if topic == "tf_static":
                # A late listener may get the last message only, so each holds every static link.
                self._static |= {link.child: link for link in links}
                links = tuple(self._static.values())
            if topic not in self._publishers:
                self._publishers[topic] = publisher = self._node.create_publisher(
                    message_class(topics.TF), self._prefix + topic, TF_QOS[topic]
                )
                self._connections.callback(self._node.destroy_publisher, publisher)
            self._publishers[topic].publish(build(topics.TF, encode.transforms(*links)))

    def _check(self) -> None:
        node = self._node
        if self._prefix and any(node.count_publishers(node.resolve_topic_name(x)) for x in TF_QOS):
            with self._lock:
                self._connections.close()
                self._prefix, self._publishers = "", {}
                self._on_switch()
                self._listen()
                self.send(*self._static.values())

    def _listen(self) -> None:
        if self._on_link is None:
            return
        node, name = self._node, self._prefix + "tf"
        source = node.resolve_topic_name(name), ReliabilityPolicy.RELIABLE
        moving, static = (partial(node.guarded, self._take, each) for each in (False, True))
        self._connections.callback(HUB.listen(node, source, topics.TF, TF_QOS["tf"], moving))
        # Each node has its own, since only a new subscription is sent what has been latched.
        subscription = node.create_subscription(
            message_class(topics.TF), name + "_static", static, TF_QOS["tf_static"]
        )
        self._connections.callback(node.destroy_subscription, subscription)

    def _take(self, static: bool, message: Any) -> None:
        assert self._on_link is not None
        for link in decode.links(message, static):
            self._on_link(link)
