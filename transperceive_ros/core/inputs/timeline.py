"""The recent past of one stream, for matching by stamp."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import Generic, TypeVar, cast

T = TypeVar("T")


class Timeline(Generic[T]):
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self.stamps_ns: list[int] = []
        self._items: list[T] = []

    def __len__(self) -> int:
        return len(self._items)

    def add(self, stamp_ns: int, item: T) -> None:
        """Time that steps back means a bag has looped: all that seems later is forgotten."""
        keep = bisect_left(self.stamps_ns, stamp_ns)
        self.stamps_ns[keep:], self._items[keep:] = [stamp_ns], [item]
        del self.stamps_ns[: -self._capacity], self._items[: -self._capacity]

    def insert(self, stamp_ns: int, item: T) -> None:
        """For an item that has merely come late."""
        start, end = bisect_left(self.stamps_ns, stamp_ns), bisect_right(self.stamps_ns, stamp_ns)
        self.stamps_ns[start:end], self._items[start:end] = [stamp_ns], [item]
        if len(self) > 2 * self._capacity:
            del self.stamps_ns[0], self._items[0]

    def blank_through(self, stamp_ns: int) -> None:
        """Lets go of the items up to a stamp, and keeps their stamps."""
        count = bisect_right(self.stamps_ns, stamp_ns)
        self._items[:count] = [cast(T, None)] * count

    def clear(self) -> None:
        self.stamps_ns, self._items = [], []

    def nearest(self, stamp_ns: int, within_ns: float) -> T | None:
        closest = min(self.around(stamp_ns), key=lambda pair: abs(pair[0] - stamp_ns), default=None)
        return closest[1] if closest and abs(closest[0] - stamp_ns) <= within_ns else None

    def between(self, after_ns: int, through_ns: int) -> list[T]:
        start, end = (bisect_right(self.stamps_ns, each) for each in (after_ns, through_ns))
        return self._items[start:end]

    def around(self, stamp_ns: int) -> list[tuple[int, T]]:
        """The two items on either side of a stamp, or else the two at that end."""
        end = min(max(bisect_left(self.stamps_ns, stamp_ns) + 1, 2), len(self))
        start = max(end - 2, 0)
        return list(zip(self.stamps_ns[start:end], self._items[start:end], strict=True))

    @property
    def period_ns(self) -> int:
        return min((b - a for a, b in pairwise(self.stamps_ns[-6:])), default=0)

    def settled(self, stamp_ns: int) -> bool:
        """Whether no item that is still to come can be nearer to this stamp."""
        return bool(self) and self.stamps_ns[-1] + 0.45 * self.period_ns >= stamp_ns
