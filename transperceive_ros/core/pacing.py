"""Which frames are worth the processor's time.

Obstacles go out at the radar's rate. Glass does not move, so a network runs only when the view has
changed, and only as often as its budget allows.
"""

from __future__ import annotations

import math
from enum import Enum

import cv2
import numpy as np

from transperceive_ros.core.inputs.timeline import Timeline
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS, RangeProfile

EARLY_NS = 0.02 * NS  # an image this much before a radar frame is as near as the next will be
PERIOD_NS = 0.06 * NS  # a little under a radar's period
RADAR_PATIENCE_NS = 0.11 * NS  # well over it
SETTLE_S = 0.03  # how long an image waits for its pose and its radar frame

SHARES = {"glassformer": 0.7, "modest": 0.3}  # of the budget, where both run
RECHECK_S = {"glassformer": 2.0, "modest": 10.0}  # some changes are too faint for a glimpse
SAVED_S = 2.0  # so much of a rest can be spent at once, when something happens
SETTLING_RUNS = 4  # of a new view: free rays take four masks, and an object goes after three
REPEAT_S, CARRY_S = 0.4, 3.0
GLIMPSE_SIZE = (96, 54)
CHANGED_LEVELS, CHANGED_CELLS = 10, 2
PRIOR_WEIGHT = 0.25  # its grades waver with the echo's strength


class Cadence:
    """Takes the image nearest to each radar frame, and as many where the radar is slow or gone."""

    def __init__(self, radar: Timeline[RangeProfile]) -> None:
        self._radar, self._taken_ns, self._radar_ns, self._by_radar = radar, -NS, -1, False

    def takes(self, stamp_ns: int) -> bool:
        """Ask for the newest image, whenever an image or a radar frame has come."""
        if stamp_ns < self._taken_ns:  # a bag has looped
            self._taken_ns, self._radar_ns = -NS, -1
        fresh = self._radar.between(self._radar_ns, int(stamp_ns + EARLY_NS))
        awaited = self._by_radar and self._radar.period_ns < RADAR_PATIENCE_NS
        gap_ns = 0 if fresh else RADAR_PATIENCE_NS if awaited else PERIOD_NS
        if stamp_ns - self._taken_ns <= gap_ns:
            return False
        self._taken_ns, self._by_radar = stamp_ns, bool(fresh)
        self._radar_ns = fresh[-1].stamp_ns if fresh else self._radar_ns
        return True


class Glimpse:
    """Enough of a view to tell whether another differs."""

    def __init__(self, colour: np.ndarray, prior: np.ndarray | None = None) -> None:
        self._cells = np.zeros((*GLIMPSE_SIZE[::-1], 4), np.float32)
        self._cells[..., :3] = _cells(colour)
        if prior is not None:
            self._cells[..., 3] = PRIOR_WEIGHT * _cells(prior)

    def differs(self, other: Glimpse | None) -> bool:
        if other is None:
            return True
        changes = abs(self._cells - other._cells)
        return bool(np.count_nonzero(changes > CHANGED_LEVELS) >= CHANGED_CELLS)


def _cells(image: np.ndarray) -> np.ndarray:
    """Sixteen pixels to a cell average the noise away, for a tenth of the work of all."""
    width, height = GLIMPSE_SIZE
    sample = cv2.resize(image, (4 * width, 4 * height), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(sample, GLIMPSE_SIZE, interpolation=cv2.INTER_AREA)


class Turn(Enum):
    RUN = "run"
    REPEAT = "repeat"  # the view is the same, so the last answer holds for this frame
    CARRY = "carry"  # it has changed, but what is known can be moved with the camera
    SKIP = "skip"


class Pacer:
    """One network's turns. The budget is counted in `now_s`, which no bag can slow or stop."""

    def __init__(self, network: str, settings: Settings) -> None:
        both = settings.glassformer.enabled and settings.modest.enabled
        self._cores = settings.inference.budget_cores * (SHARES[network] if both else 1)
        self._recheck_s = RECHECK_S[network]
        # Whatever the budget, the stages behind it must not take it for dead.
        self._silence_s = settings.timing.timeout_s / 2
        self._repeat_s = min(REPEAT_S, self._silence_s)
        self._paid_s = 0.0  # when the budget will have made up for all runs so far
        self._view: Glimpse | None = None
        self._runs_left, self._ran_s, self._answered = 0, -math.inf, (0, -math.inf)

    def turn(
        self,
        stamp_ns: int,
        now_s: float,
        colour: np.ndarray,
        prior: np.ndarray | None = None,
        can_carry: bool = False,
    ) -> Turn:
        if not self._cores:
            return Turn.RUN
        if not self.may_answer(stamp_ns, now_s):
            return Turn.SKIP
        glimpse, idle_s = Glimpse(colour, prior), self._idle_s(stamp_ns, now_s)
        changed = glimpse.differs(self._view) or stamp_ns < self._answered[0]
        wanted = changed or self._runs_left or now_s - self._ran_s >= self._recheck_s
        overdue = now_s - self._ran_s >= CARRY_S if can_carry else idle_s >= self._silence_s
        if wanted and (now_s >= self._paid_s or (changed and overdue)):
            self._runs_left = SETTLING_RUNS - 1 if changed else max(self._runs_left - 1, 0)
            self._view, self._ran_s, self._answered = glimpse, now_s, (stamp_ns, now_s)
            return Turn.RUN
        if (changed and not can_carry) or idle_s < self._repeat_s:
            return Turn.SKIP
        self._answered = stamp_ns, now_s
        return Turn.CARRY if changed else Turn.REPEAT

    def start_anew(self) -> None:
        """The last answer no longer holds, whatever the image shows."""
        self._view = None

    def may_answer(self, stamp_ns: int, now_s: float) -> bool:
        """If not, the turn is skipped whatever the image shows."""
        return self._idle_s(stamp_ns, now_s) >= self._repeat_s or now_s >= self._paid_s

    def spend(self, processor_s: float) -> None:
        """What the last run took, in all its threads."""
        if self._cores:
            # A debt from runs that could not wait is forgiven, or a rest would never end.
            since_s = min(max(self._paid_s, self._ran_s - SAVED_S), self._ran_s)
            self._paid_s = since_s + processor_s / self._cores

    def _idle_s(self, stamp_ns: int, now_s: float) -> float:
        return max(abs(stamp_ns - self._answered[0]) / NS, now_s - self._answered[1])
