"""Echoes: every peak that stands clear of the noise, placed to a fraction of a bin."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from transperceive_ros.core.ranks import percentiles
from transperceive_ros.core.settings import EchoSettings
from transperceive_ros.core.types import Echo, RangeProfile

LEAKAGE_PULSES = 2.0  # the transmitter is heard directly out to this many pulse widths
SMOOTHING_PULSES = 0.3  # near a matched filter, yet echoes a pulse and a half apart stay apart
MIN_NOISE_BINS = 16
RAYLEIGH_SPREAD = 0.523  # deviation over mean of noise magnitude, in a single sweep
# The radar reports whole counts, so even a silent channel is uncertain by a part of one.
MIN_NOISE_COUNTS = 0.3


@dataclass(frozen=True)
class _Subsweep:
    range_m: np.ndarray
    amplitude: np.ndarray
    pulse_m: float

    @property
    def step_m(self) -> float:
        return float(self.range_m[1] - self.range_m[0])


class Hearing:
    """A radar frame against its own noise."""

    def __init__(self, profile: RangeProfile, settings: EchoSettings) -> None:
        subsweeps = list(_subsweeps(profile, settings))
        self._parts = list(zip(subsweeps, _noises(subsweeps), strict=True))
        found = [
            (subsweep.pulse_m, echo)
            for subsweep, noise in self._parts
            for echo in _peaks(subsweep, *noise, settings.threshold_sigma)
        ]
        # Overlapping subsweeps hear one target twice. The shorter pulse places it better.
        echoes: list[Echo] = []
        for pulse_m, echo in sorted(found, key=lambda pair: (pair[0], -pair[1].snr_db)):
            if all(abs(echo.range_m - kept.range_m) > pulse_m / 2 for kept in echoes):
                echoes.append(echo)
        self.echoes = sorted(echoes, key=lambda echo: echo.range_m)

    def level_db(self, range_m: float, within_m: float) -> float:
        """The most that is heard near a range, over the noise; infinite where nobody listened."""
        levels_db = [
            _over_noise_db(part.amplitude[abs(part.range_m - range_m) <= reach_m].max(), mean)
            for part, (mean, _) in self._parts
            if part.range_m[0] <= range_m <= part.range_m[-1]
            and (reach_m := max(within_m, abs(part.range_m - range_m).min())) < part.pulse_m
        ]
        return max(levels_db, default=math.inf)

    def leakage(self, from_pulses: float = -math.inf) -> Echo | None:
        """The loudest bin that is too near to hold an echo, if any was measured."""
        bins = [
            Echo(float(range_m), _over_noise_db(amplitude, mean))
            for part, (mean, _) in self._parts
            for near in [part.range_m < LEAKAGE_PULSES * part.pulse_m]
            for range_m, amplitude in zip(part.range_m[near], part.amplitude[near], strict=True)
            if range_m >= from_pulses * part.pulse_m
        ]
        return max(bins, key=lambda each: each.snr_db, default=None)


def detect_echoes(profile: RangeProfile, settings: EchoSettings) -> list[Echo]:
    """All echoes, nearest first. Noise and leakage give none."""
    return Hearing(profile, settings).echoes


def searched_range_m(profile: RangeProfile, settings: EchoSettings) -> tuple[float, float]:
    """The nearest and farthest range at which an echo could be found."""
    spans = [
        (near_m, part.range_m[-2])
        for part in _subsweeps(profile, settings)
        if (near_m := max(part.range_m[1], LEAKAGE_PULSES * part.pulse_m)) <= part.range_m[-2]
    ] or [(0.0, 0.0)]
    return float(min(near for near, _ in spans)), float(max(far for _, far in spans))


def _over_noise_db(amplitude: float, noise: float) -> float:
    return 20 * math.log10(max(amplitude / noise, 1))


def _subsweeps(profile: RangeProfile, settings: EchoSettings) -> Iterator[_Subsweep]:
    range_m, amplitude = profile.range_m, profile.amplitude.astype(float)
    starts = range_m[1:] <= range_m[:-1]
    if profile.subsweep is not None:
        starts |= profile.subsweep[1:] != profile.subsweep[:-1]
    for start, end in pairwise([0, *np.flatnonzero(starts) + 1, len(range_m)]):
        if end - start >= 3:
            pulse_m = settings.pulse_m if profile.pulse_m is None else profile.pulse_m[start]
            yield _Subsweep(range_m[start:end], amplitude[start:end], float(pulse_m))


def _noises(subsweeps: list[_Subsweep]) -> list[tuple[float, float]]:
    """Each subsweep's noise, as mean and deviation. A short one may hold nothing but target."""
    own = [_noise(subsweep) for subsweep in subsweeps]
    long = [
        noise
        for part, noise in zip(subsweeps, own, strict=True)
        if len(part.range_m) >= MIN_NOISE_BINS
    ]
    return [
        noise if len(part.range_m) >= MIN_NOISE_BINS else max(long, default=noise)
        for part, noise in zip(subsweeps, own, strict=True)
    ]


def _noise(subsweep: _Subsweep) -> tuple[float, float]:
    """Noise is flat over range, so it is what remains when the echoes are clipped away."""
    quiet = subsweep.amplitude
    # Noise alone rarely reaches four times its lower quartile; echoes may fill most bins.
    quiet = quiet[quiet <= 5 * max(*percentiles(quiet, 25), 1)]
    for _ in range(3):
        [median] = percentiles(quiet, 50)
        [spread] = percentiles(abs(quiet - median), 50)
        quiet = quiet[quiet <= median + 3.5 * max(1.48 * spread, 1)]
    mean, deviation = (each.item() for each in cv2.meanStdDev(quiet))
    # Few bins give an uncertain estimate; err on the side of more noise.
    doubt = 1 + 1.5 / math.sqrt(len(quiet))
    deviation = min(deviation, RAYLEIGH_SPREAD * mean) * doubt
    return max(mean, MIN_NOISE_COUNTS), max(deviation, MIN_NOISE_COUNTS)


def _valley(onwards: np.ndarray) -> float:
    """The lowest value before one that tops the first. SciPy's own costs 26 MB to import."""
    return float(onwards[np.maximum.accumulate(onwards) <= onwards[0]].min())


def _peaks(
    subsweep: _Subsweep, mean: float, deviation: float, threshold_sigma: float
) -> Iterator[Echo]:
    width_bins = SMOOTHING_PULSES * subsweep.pulse_m / subsweep.step_m
    smooth = cv2.GaussianBlur(
        subsweep.amplitude[None],
        (2 * round(4 * width_bins) + 1, 1),
        width_bins,
        borderType=cv2.BORDER_REFLECT,
    )[0]
    # Smoothing averages noise over this many bins. Very close bins share their noise.
    deviation /= math.sqrt(min(max(2 * math.sqrt(math.pi) * width_bins, 1), 9))
    rises = np.diff(smooth) > 0
    tops = rises[:-1] & ~rises[1:] & (smooth[1:-1] >= mean + threshold_sigma * deviation)
    for peak in 1 + np.flatnonzero(tops):
        if max(_valley(smooth[peak::-1]), _valley(smooth[peak:])) > smooth[peak] - 3 * deviation:
            continue  # a ripple on the flank of another
        # The pulse is nearly Gaussian, so its logarithm is nearly a parabola.
        before, at, after = np.log(smooth[peak - 1 : peak + 2] + 1e-9).tolist()
        shift = 0.5 * (before - after) / min(before - 2 * at + after, -1e-9)
        range_m = float(subsweep.range_m[peak] + shift * subsweep.step_m)
        if range_m >= LEAKAGE_PULSES * subsweep.pulse_m:
            yield Echo(range_m, _over_noise_db(subsweep.amplitude[peak - 1 : peak + 2].max(), mean))
