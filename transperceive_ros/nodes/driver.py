"""What the two sensor nodes share."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import TypeVar

from transperceive_ros.messages import encode
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.sensors.stream import Reader, SensorClock

T = TypeVar("T")
STALL_S = 12.0  # longer than either SDK takes to start or to give up


class DriverNode(StageNode):
    def read(
        self, connect: Callable[[], Generator[T, None, None]], on_item: Callable[[T], None]
    ) -> None:
        """Keeps the sensor streaming for as long as the node is active."""

        def reconnect() -> Generator[T, None, None]:
            self._sensor_clock = SensorClock()
            return connect()

        def take(item: T) -> None:
            self.health.resolve_errors()
            self.guarded(on_item, item)

        reader = Reader(
            reconnect, take, lambda fault: self.health.report(encode.ERROR, fault, STALL_S), STALL_S
        )
        self.while_active.callback(reader.stop)
        self.repeat_while_active(1.0, reader.revive)

    def ros_time_ns(self, sensor_ns: int) -> int:
        return self._sensor_clock.to_host(sensor_ns, self.get_clock().now().nanoseconds)
