"""What the two networks' nodes share: they give way to the obstacles, and keep to a budget."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

import numpy as np

from transperceive_ros.core.pacing import Pacer, Turn
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame

T = TypeVar("T")
NICENESS = 10
FOLLOW_UP_S = 0.015  # what the stages behind spend on an answer


def loaded_giving_way(load: Callable[[], T]) -> T:
    """A runtime's threads take the priority of the one that starts them."""
    with ThreadPoolExecutor(1, initializer=_give_way) as thread:
        return thread.submit(load).result()


def _give_way() -> None:
    os.nice(max(NICENESS - os.nice(0), 0))  # on Linux, each thread has its own


class Answers(Generic[T]):
    def __init__(self, network: str, settings: Settings, threads: int) -> None:
        self._pacer, self._threads = Pacer(network, settings), threads
        self._last: T | None = None
        self._terms: object = None

    def hold_while(self, *terms: object) -> None:
        """What an answer depends on, besides the view. Call before each frame."""
        if terms != self._terms or self._last is None:
            self._pacer.start_anew()
        self._terms = terms

    def to(
        self,
        frame: Frame,
        run: Callable[[], T],
        prior: np.ndarray | None = None,
        carry: Callable[[], T] | None = None,
    ) -> T | None:
        """A new answer, or the last one if it holds or can be carried over, or else None."""
        _give_way()
        turn = self._pacer.turn(frame.stamp_ns, time.monotonic(), frame.colour, prior, bool(carry))
        if turn is Turn.RUN:
            self._last, start_s = None, time.thread_time()  # a failed run leaves none to repeat
            self._last = run()
            self._pacer.spend(self._threads * (time.thread_time() - start_s) + FOLLOW_UP_S)
        if turn is Turn.CARRY and carry:
            return carry()
        return None if turn is Turn.SKIP else self._last
