"""Percentiles of small arrays, on which `np.percentile` spends most of its time in set-up."""

from __future__ import annotations

import numpy as np


def percentiles(values: np.ndarray, *percents: float) -> list[float]:
    """Of a flat array that is not empty, interpolated as by NumPy."""
    ordered = np.sort(values)
    places = (divmod(percent / 100 * (len(ordered) - 1), 1) for percent in percents)
    return [
        float(ordered[int(rank)]) * (1 - rest) + float(ordered[int(rank) + (rest > 0)]) * rest
        for rank, rest in places
    ]
