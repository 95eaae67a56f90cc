"""The one place that knows of the ROS packages that a distribution has and the wheels lack.

Without `message_filters`, colour and depth are paired as in a recording. Without `tf2_msgs`,
mounts come from the settings and poses from the odometry topic.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile

from transperceive_ros.core.inputs.frames import PICTURE_HISTORY
from transperceive_ros.core.inputs.readings import Link
from transperceive_ros.core.inputs.timeline import Timeline
from transperceive_ros.core.types import NS
from transperceive_ros.messages import decode, encode, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.conversion import build, message_class

HAS_MESSAGE_FILTERS, HAS_TF = (
    find_spec(name) is not None for name in ("message_filters", "tf2_msgs")
)
TF_QOS = {
    "/tf": QoSProfile(depth=100),
    "/tf_static": QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL),
}
COLOUR, DEPTH = 0, 1


class Pairing:
    """Calls back with a colour and a depth message whose stamps match."""

    def __init__(self, max_skew_s: float, on_pair: Callable[[Any, Any], None]) -> None:
        self._max_skew_ns, self._on_pair = max_skew_s * NS, on_pair
        self._reset()

    def add(self, stream: int, message: Any) -> None:
        stamp_ns, timeline = decode.stamp_ns(message), self._streams[stream]
        if timeline and stamp_ns < timeline.stamps_ns[-1]:
            self._reset()  # after a loop, the synchroniser would keep old stamps and starve
        self._streams[stream].add(stamp_ns, message)
        # With a tolerance above half a period, one lost image would shift all later pairs.
        periods_ns = [each.period_ns for each in self._streams if each.period_ns]
        skew_ns = min(self._max_skew_ns, 0.55 * min(periods_ns, default=NS // 30))
        if HAS_MESSAGE_FILTERS:
            self._synchroniser.slop = Duration(nanoseconds=int(skew_ns))
            self._filters[stream].signalMessage(message)
        elif (other := self._streams[1 - stream].nearest(stamp_ns, skew_ns)) is not None:
            self._on_pair(*((message, other) if stream == COLOUR else (other, message)))

    def _reset(self) -> None:
        self._streams: list[Timeline[Any]] = [
            Timeline(PICTURE_HISTORY // 3) for _ in (COLOUR, DEPTH)
        ]
        if HAS_MESSAGE_FILTERS:
            import message_filters

            self._filters = [message_filters.SimpleFilter() for _ in self._streams]
            self._synchroniser = message_filters.ApproximateTimeSynchronizer(
                self._filters, PICTURE_HISTORY // 3, 0
            )
            self._synchroniser.registerCallback(self._on_pair)


def listen_to_tf(node: StageNode, on_link: Callable[[Link], None]) -> None:
    """Feeds the tree that recordings use, so that a bag and the robot resolve poses alike."""

    def take(static: bool, message: Any) -> None:
        for link in decode.links(message, static):
            on_link(link)

    for topic, qos in TF_QOS.items() if HAS_TF else ():
        subscription = node.create_subscription(
            message_class(topics.TF),
            topic,
            partial(node.guarded, take, topic == "/tf_static"),
            qos,
        )
        node.while_active.callback(node.destroy_subscription, subscription)


class Broadcaster:
    def __init__(self, node: StageNode) -> None:
        self._static: dict[str, Any] = {}
        self._publishers = {
            topic: node.create_publisher(message_class(topics.TF), topic, qos)
            for topic, qos in TF_QOS.items()
            if HAS_TF
        }
        for publisher in self._publishers.values():
            node.while_active.callback(node.destroy_publisher, publisher)

    def send(self, link: Link) -> None:
        if not HAS_TF:
            return
        topic, fields = "/tf", encode.transforms(link)
        if link.stamp_ns is None:
            # A late listener may get the last message only, so each holds every static link.
            self._static[link.child] = fields["transforms"][0]
            topic, fields = "/tf_static", {"transforms": list(self._static.values())}
        self._publishers[topic].publish(build(topics.TF, fields))
