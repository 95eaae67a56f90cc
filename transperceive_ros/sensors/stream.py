"""Keeps a sensor streaming: a reader thread that reconnects, and its clock in host time."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Generic, TypeVar

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.types import NS

T = TypeVar("T")
RETRY_S = 1.0


@dataclass(frozen=True)
class Degraded:
    """In a stream: a frame was lost or late, but the connection holds."""

    reason: str


class SensorClock:
    """Maps a sensor's own clock to the host's.

    Transport only ever adds delay, so the frame that arrived soonest after its stamp gives the
    best offset. Taking it from a recent window follows the drift between the two clocks.
    """

    WINDOW = 200
    JUMP_NS = 5 * NS

    def __init__(self) -> None:
        self._offsets_ns: deque[int] = deque(maxlen=self.WINDOW)
        self._previous_ns = 0

    def to_host(self, sensor_ns: int, arrival_ns: int) -> int:
        offset_ns = arrival_ns - sensor_ns
        if (
            sensor_ns < self._previous_ns
            or offset_ns - min(self._offsets_ns, default=offset_ns) > self.JUMP_NS
        ):
            self._offsets_ns.clear()  # the sensor restarted, or the host's clock was set
        self._previous_ns = sensor_ns
        self._offsets_ns.append(offset_ns)
        return sensor_ns + min(self._offsets_ns)


class Reader(Generic[T]):
    """Drains a sensor in a thread, so that frames never queue up inside its SDK."""

    def __init__(
        self,
        connect: Callable[[], Generator[T, None, None]],
        on_item: Callable[[T], None],
        on_fault: Callable[[str], None],
        stall_s: float,
    ) -> None:
        self._connect, self._on_item, self._on_fault = connect, on_item, on_fault
        self._stall_s = stall_s
        self._stopped = threading.Event()
        self._start()

    def revive(self) -> None:
        """Call regularly. An SDK call that never returns is left behind in its thread."""
        if time.monotonic() - self._active_s > self._stall_s and not self._stopped.is_set():
            self._on_fault("The sensor's connection hangs, so it is being opened anew.")
            self._start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join(timeout=3)

    def _start(self) -> None:
        self._active_s = time.monotonic()
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def _wanted(self) -> bool:
        return self._thread is threading.current_thread() and not self._stopped.is_set()

    def _read(self) -> None:
        while self._wanted():
            try:
                with closing(self._connect()) as items:
                    for item in items:
                        if not self._wanted():
                            return
                        self._active_s = time.monotonic()
                        self._on_item(item)
            except UserError as error:
                self._on_fault(str(error))
            self._active_s = time.monotonic()
            self._stopped.wait(RETRY_S)
