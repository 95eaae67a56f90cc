"""Results that several stages of one process ask for, worked out once."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, TypeVar, cast

T = TypeVar("T")


class Memo:
    """It keeps the latest `size` results. Whoever asks for one that is in the making waits."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._entries: dict[Hashable, tuple[threading.Lock, Callable[[], Any]]] = {}

    def __call__(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            making, result = self._entries.setdefault(key, (threading.Lock(), cache(make)))
            if len(self._entries) > self._size:
                del self._entries[next(iter(self._entries))]
        with making:
            return cast(T, result())


UNSHARED = Memo(0)
