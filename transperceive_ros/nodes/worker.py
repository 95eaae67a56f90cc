"""A thread that always takes the newest frame, so that a slow stage drops frames and never lags."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

from transperceive_ros.core.inputs.timeline import Timeline
from transperceive_ros.messages import decode, encode, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.subscriptions import Input

T = TypeVar("T")
HISTORY = 32  # frames that may wait for the stage before: a second of them


class Worker(Generic[T]):
    """Calls `work(item, images)`, where `images` are those of the `lead` topics for the same stamp.

    Stages drop different frames, so each one follows the stage before it and works on the frames
    that it finished. When that stage stays silent, `images` is None and the work goes on.
    """

    def __init__(
        self,
        node: StageNode,
        name: str,
        work: Callable[[T, list[Any] | None], None],
        lead: tuple[str, ...] = (),
    ) -> None:
        self._node, self._name, self._work = node, name, work
        self._changed = threading.Condition()
        self._items: Timeline[T] = Timeline(HISTORY)
        self._leads: list[Timeline[Any]] = [Timeline(8) for _ in lead]
        self._done_ns, self._dropped, self._stopped = -1, 0, False
        self._unanswered_since_s: float | None = None
        self._inputs = [
            Input(node, {topic: topics.IMAGE}, partial(self._on_lead, timeline))
            for topic, timeline in zip(lead, self._leads, strict=True)
        ]
        thread = threading.Thread(target=self._run, daemon=True)
        thread.start()
        node.while_active.callback(thread.join)
        node.while_active.callback(self._stop)

    def add(self, stamp_ns: int, item: T) -> None:
        with self._changed:
            if self._items and stamp_ns < self._items.stamps_ns[-1]:  # a bag has looped
                self._items.clear()
                self._done_ns = -1
                for timeline in self._leads:
                    timeline.clear()
            waits_for_lead = (
                self._leads and self._has_waiting() and stamp_ns not in self._leads[0].stamps_ns
            )
            self._items.add(stamp_ns, item)
            self._unanswered_since_s = self._unanswered_since_s or time.monotonic()
            if not waits_for_lead:  # else the lead wakes it, or the end of its patience
                self._changed.notify()

    def _on_lead(self, timeline: Timeline[Any], message: Any) -> None:
        with self._changed:
            timeline.add(decode.stamp_ns(message), message)
            if decode.stamp_ns(message) in self._items.stamps_ns:
                self._unanswered_since_s = None
            self._changed.notify()

    def _stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def _run(self) -> None:
        while True:
            with self._changed:
                if self._stopped:
                    return
                job = self._next()
                if job is None:
                    patience_s = self._node.settings.timing.timeout_s / 4
                    self._changed.wait(patience_s if self._has_waiting() else None)
                    continue
            start_s = time.monotonic()
            self._node.guarded(self._work, *job)
            del job  # it holds images, and the next may be long in coming
            self._node.health.values |= {
                f"{self._name}_ms": round(1000 * (time.monotonic() - start_s)),
                f"{self._name}_dropped": self._dropped,
            }

    def _next(self) -> tuple[T, list[Any] | None] | None:
        waiting = [stamp_ns for stamp_ns in self._items.stamps_ns if stamp_ns > self._done_ns]
        led = [
            stamp_ns
            for stamp_ns in waiting
            if self._leads and all(stamp_ns in each.stamps_ns for each in self._leads)
        ]
        if led:
            self._unanswered_since_s = None if led[-1] == waiting[-1] else time.monotonic()
        elif not waiting or self._lead_is_expected():
            return None
        self._done_ns = (led or waiting)[-1]
        self._dropped += waiting.index(self._done_ns)
        item = self._items.nearest(self._done_ns, 0)
        assert item is not None
        self._items.blank_through(self._done_ns)
        images = [each.nearest(self._done_ns, 0) for each in self._leads]
        for each in self._leads:
            each.blank_through(self._done_ns)
        return item, images if led else None

    def _has_waiting(self) -> bool:
        return bool(self._items) and self._items.stamps_ns[-1] > self._done_ns

    def _lead_is_expected(self) -> bool:
        if not self._inputs:
            return False
        self._unanswered_since_s = self._unanswered_since_s or time.monotonic()
        # Having no publisher proves nothing: DDS can take seconds to tell of one.
        waited_s = time.monotonic() - self._unanswered_since_s
        expected = waited_s < self._node.settings.timing.timeout_s
        if not expected:
            self._node.health.report(
                encode.WARN, f"Nothing on {self._inputs[0].topic}, so going on without it."
            )
        return expected
