"""A node's findings: on /diagnostics while they last, and once in the log."""

from __future__ import annotations

import threading
import time
from collections import deque
from typing import Any

from transperceive_ros.core.errors import kind_of
from transperceive_ros.messages.encode import ERROR, OK, WARN

LASTS_S = 2.5
LOG_AGAIN_AFTER_S = 30.0


class Health:
    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._lock = threading.Lock()
        self._findings: dict[str, tuple[int, str, float, float]] = {}
        self._outputs_s: deque[float] = deque(maxlen=200)
        self.values: dict[str, object] = {}

    def report(self, level: int, text: str, lasts_s: float = LASTS_S) -> None:
        """A finding lapses unless it is reported again."""
        kind, now_s = kind_of(text), time.monotonic()
        with self._lock:
            last_s = self._findings[kind][2] if kind in self._findings else -LOG_AGAIN_AFTER_S
            self._findings[kind] = int(level), text, now_s, now_s + lasts_s
        if now_s - last_s < LOG_AGAIN_AFTER_S:
            return
        # rclpy ties a severity to each line that logs.
        if level == ERROR:
            self._logger.error(text)
        elif level == WARN:
            self._logger.warning(text)
        else:
            self._logger.info(text)

    def resolve_errors(self) -> None:
        with self._lock:
            self._findings = {
                kind: (level, text, then_s, until_s * (level < ERROR))
                for kind, (level, text, then_s, until_s) in self._findings.items()
            }

    def count_output(self) -> None:
        with self._lock:
            self._outputs_s.append(time.monotonic())

    def status(self) -> tuple[int, str, dict[str, object]]:
        now_s = time.monotonic()
        with self._lock:
            current = sorted(
                (
                    (level, text)
                    for level, text, _, until_s in self._findings.values()
                    if until_s > now_s
                ),
                reverse=True,
            )
            rate_hz = sum(now_s - then_s < 3 for then_s in self._outputs_s) / 3
        if not rate_hz and not any(level for level, _ in current):
            current.insert(0, (WARN, "No output lately."))
        values = {"output_hz": round(rate_hz, 1), **self.values}
        return (
            (current[0][0] if current else OK),
            " ".join(text for _, text in current) or "OK",
            values,
        )
