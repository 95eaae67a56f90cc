"""How fast each input comes, and whether its stamps keep up with the colour camera's."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Mapping

import numpy as np

from transperceive_ros.core.types import NS

SAMPLES = 9
MAX_LAG_S = 0.25  # beyond a frame's period; drivers and transport explain less than this
SILENCE_S = 3.0


class Streams:
    """`names` gives each stream's topic or folder. It may change while this lives."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = names
        self._stamps_s: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=4 * SAMPLES))
        self._lags_s: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=SAMPLES))
        self._heard_at_s: dict[str, float] = {}  # on the colour camera's clock

    def name(self, stream: str) -> str:
        return f"{stream} ({self._names[stream]})" if stream in self._names else stream

    def add(self, stream: str, stamp_ns: int) -> None:
        """Call in the order of arrival."""
        self._stamps_s[stream].append(stamp_ns / NS)
        if stream != "colour" and (colour_s := self._stamps_s.get("colour")):
            # While the camera is silent, its last stamp says nothing about the time.
            if self._heard_at_s.get(stream) != colour_s[-1]:
                self._lags_s[stream].append(colour_s[-1] - stamp_ns / NS)
            self._heard_at_s[stream] = colour_s[-1]

    def rates_hz(self) -> dict[str, float]:
        """Over each stream's latest stamps, gaps included."""
        steps_s = {stream: np.diff(list(stamps)) for stream, stamps in self._stamps_s.items()}
        return {
            stream: round(float(1 / steps[steps > 0].mean()), 1)
            for stream, steps in steps_s.items()
            if (steps > 0).any()
        }

    def skews(self) -> list[str]:
        notes = []
        for stream, lags_s in self._lags_s.items():
            colour_s = list(self._stamps_s["colour"])
            if len(lags_s) < SAMPLES or abs(colour_s[-1] - self._heard_at_s[stream]) > SILENCE_S:
                continue
            # The latest colour image is half a period old, on average.
            half_period_s = np.median(np.diff(colour_s)) / 2
            lag_s = sorted(lags_s)[SAMPLES // 2] + half_period_s
            # A busy node's own queue delays some messages. A skew delays them all.
            always_s = min(abs(each + half_period_s) for each in lags_s)
            if abs(lag_s) > MAX_LAG_S + half_period_s and always_s > MAX_LAG_S:
                notes.append(
                    f"The stamps of {self.name(stream)} are about {abs(lag_s):.1f} s "
                    f"{'behind' if lag_s > 0 else 'ahead of'} those of {self.name('colour')}: "
                    "synchronise the clocks, or find what delays it."
                )
        return notes
