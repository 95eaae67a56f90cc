"""A wall is an upright plane cut into cells, each with the log-odds that it is glass.

The radar's evidence is kept where it was heard, and spreads along the wall when it is read. The
camera's is kept for each cell that it saw.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.scene.planes import Plane
from transperceive_ros.core.types import Evidence, Pane

CELL_M, ROW_M = 0.04, 0.1
COLUMNS, ROWS = 400, 26
ALONG_M = (np.arange(COLUMNS) - COLUMNS / 2) * CELL_M
HEIGHTS_M = (np.arange(ROWS) + 0.5) * ROW_M

GLASS, STILL_GLASS, SUSPECTED, FREE = 1.0, 0.8, 0.5, -1.0  # log-odds
DOOR_M = 3.0  # a bay that is closed at both ends, and no wider, holds one sheet or none
SHEET_M = 1.5  # elsewhere, what the radar heard at one spot fades to 1/e over this length
ACROSS_A_POST = 0.6  # and a post leaves this much of it
PART_M = 0.15  # less of a pane than this is a jamb's fringe
TESTED_M = 0.8  # to each side of where the radar has listened
MIN_ROWS, HEADROOM = 3, 19  # rows: of a pane, and of a doorway


class Signature(NamedTuple):
    """How a wall last echoed, to tell later whether the same thing still does."""

    column: int
    level_db: float  # scaled to 1 m
    gain_db: float
    offset_m: float  # of the echo, from the wall's range


class Wall:
    """`placed_by` is what gives its direction: SURROUND, FLOOR_LINE, or for a bare echo RADAR."""

    def __init__(self, centre: np.ndarray, angle_rad: float, placed_by: Evidence) -> None:
        self.centre, self.placed_by = centre, placed_by  # the centre of its bottom edge
        self._axes = Plane(angle_rad, 0)
        self._sheets: list[list[tuple[Pane, int]]] | None = None
        self.span = slice(COLUMNS // 2, COLUMNS // 2)  # the columns that any sighting has covered
        self.solid = np.zeros((COLUMNS, ROWS), np.float32)  # 1 opaque, 0 unknown, -1 seen through
        self.posts, self.open, self.doors = np.zeros((3, COLUMNS), bool)  # at the sensors' height
        self.seen = np.zeros((COLUMNS, ROWS), np.float32)
        self.heard = np.zeros(COLUMNS)
        self.spread = np.zeros(COLUMNS)  # `heard`, carried along the wall
        self.glass, self.suspected = np.zeros((2, COLUMNS, ROWS), bool)
        self.was_glass, self.was_seen = np.zeros((2, COLUMNS), bool)
        self.tried = np.zeros(COLUMNS, bool)  # the robot has lately stood before it, to no avail
        self.confirmed_ns, self.echoed_ns = np.zeros((2, COLUMNS), np.int64)
        self.signature: Signature | None = None
        self.listened_from = np.full(3, np.inf)
        self.sighted_ns, self.confirmations = 0, 0
        self.tried_ns = 0
        self.driven_m = 0.0  # since it was last confirmed
        self.pinned = False  # to the site; until then it goes with odometry

    @property
    def established(self) -> bool:
        return self.confirmations > 1 and bool(self.glass[self.span].any())

    @property
    def angle_rad(self) -> float:
        return self._axes.angle_rad

    @property
    def normal(self) -> np.ndarray:
        return self._axes.normal

    @property
    def along(self) -> np.ndarray:
        return self._axes.along

    def column_of(self, point: np.ndarray) -> int:
        return round(float((point - self.centre) @ self.along) / CELL_M) + COLUMNS // 2

    def point(self, column: float) -> np.ndarray:
        return self.centre + (column - COLUMNS / 2) * CELL_M * self.along

    def cover(self, *ends: np.ndarray) -> None:
        columns = [self.span.start, self.span.stop, *map(self.column_of, ends)]
        self.span = slice(max(min(columns), 0), min(max(columns), COLUMNS))

    def move(self, pivot: np.ndarray, turn_rad: float, shift_m: float) -> None:
        """Turn about the column nearest to `pivot`, and shift along the normal."""
        before, self._sheets = self._axes, None
        along_m = (pivot - self.centre) @ before.along
        self._axes = Plane(before.angle_rad + turn_rad, 0)
        self.centre = self.centre + along_m * (before.along - self.along) + shift_m * before.normal

    def carry(self, motion: np.ndarray) -> None:
        """Moves it whole, by an upright pose."""
        self.centre = poses.apply(motion, self.centre)
        self._axes = Plane(self.angle_rad + poses.yaw_rad(motion), 0)
        if self._sheets is not None:
            self._sheets = [[(x.moved(motion), ns) for x, ns in kind] for kind in self._sheets]

    def bay(self, column: int) -> np.ndarray:
        """The columns between the posts on either side of one, as far as a door may reach."""
        numbers, near = np.cumsum(self.posts), abs(ALONG_M - ALONG_M[column]) < DOOR_M
        return np.asarray((numbers == numbers[column]) & near & ~self.posts)

    def tested(self) -> np.ndarray:
        """Of the span's columns, those that it is no use to drive up to."""
        columns, bays = ALONG_M[self.span], np.cumsum(self.posts[self.span])
        alike = (abs(columns - columns[:, None]) < TESTED_M) & (bays == bays[:, None])
        return np.asarray((alike @ self.heard[self.span] > GLASS) | self.tried[self.span])

    def confirm(self, columns: slice | np.ndarray, stamp_ns: int) -> None:
        self.confirmed_ns[columns] = np.maximum(self.confirmed_ns[columns], stamp_ns)
        self.sighted_ns, self.confirmations = max(self.sighted_ns, stamp_ns), self.confirmations + 1
        self.driven_m, self.pinned = 0.0, False

    def settle(self) -> None:
        """Brings the states up to date with the evidence."""
        span, self._sheets = self.span, None
        self.doors[span] = _doors(self.posts[span])
        self.spread[span] = _spread(self.heard[span], self.posts[span], self.doors[span])
        # If the camera too sees a gap where it is silent, it is not wrong about the glass beside.
        # That is glass which stands on the floor: rows that leave the image are never seen again.
        if self.seen[self.heard < FREE].sum() < 0:
            beside = (self.heard >= FREE) & _filled(self.seen[:, : ROWS // 2] > GLASS)
            self.spread[beside & (self.spread < 0)] = 0
        odds = self.seen[span] + (self.spread[span] * self.open[span])[:, None]
        clear = self.solid[span] <= 0
        self.glass[span] = clear & (odds > np.where(self.glass[span], STILL_GLASS, GLASS))
        self.glass[span] |= clear & self._rest_of_bays(odds)[:, None]
        self.suspected[span] = clear & (odds > SUSPECTED) & ~self.glass[span]
        self.was_glass[span] |= _filled(self.glass[span])

    def _rest_of_bays(self, odds: np.ndarray) -> np.ndarray:
        """A pane does not end in mid-air. It fills its bay, but for what has been shown free."""
        span, low = self.span, np.s_[:, : ROWS // 2]
        bays, glazed = np.cumsum(self.posts[span]), _filled(self.glass[span][low])
        own = glazed & (_filled(self.seen[span][low] > SUSPECTED) | (self.heard[span] > 0))
        has_pane = np.bincount(bays, own, minlength=1) * CELL_M >= PART_M
        return np.asarray(self.doors[span] & has_pane[bays] & ~glazed & ~_filled(odds[low] < FREE))

    def sheets(self, min_width_m: float) -> list[list[tuple[Pane, int]]]:
        """The fields of `Sheets`, each pane with the stamp of its last confirmation."""
        if self._sheets is None:
            glass, seen, spread = (each[self.span] for each in (self.glass, self.seen, self.spread))
            glazed, was_glass = _filled(glass), self.was_glass[self.span]
            free = ~glazed & ~_filled(seen + spread[:, None] >= FREE)
            opened = was_glass & free & (spread < 2 * FREE) & self.doors[self.span]
            barred = ~free & (was_glass | (spread > 0) | _filled(seen > 0))
            self._sheets = [
                list(self._rectangles(glass, min_width_m)),
                list(self._rectangles(self.suspected[self.span] & ~glazed[:, None], min_width_m)),
                *(
                    list(self._rectangles(np.broadcast_to(each[:, None], glass.shape), 0))
                    for each in (opened, barred)
                ),
            ]
        return self._sheets

    def _rectangles(self, cells: np.ndarray, min_width_m: float) -> Iterator[tuple[Pane, int]]:
        if not (filled := _filled(cells)).any():
            return
        bottoms, tops = cells.argmax(1), ROWS - cells[:, ::-1].argmax(1)
        # Glass above an open door must not join the glass beside it.
        kinds = filled * (1 + (bottoms >= HEADROOM))
        for start, end in pairwise(np.flatnonzero(np.diff(kinds, prepend=0, append=0)).tolist()):
            if kinds[start] and (end - start) * CELL_M >= min_width_m:
                run = slice(self.span.start + start, self.span.start + end)
                low_m, high_m = ROW_M * bottoms[start:end].min(), ROW_M * tops[start:end].max()
                left, right = (self.point(x - 0.5) + [0, 0, low_m] for x in (run.start, run.stop))
                up = np.array([0, 0, high_m - low_m])
                evidence = self._evidence(run, cells[start:end])
                yield Pane(left, right, up, evidence), int(self.confirmed_ns[run].max())

    def _evidence(self, run: slice, cells: np.ndarray) -> frozenset[Evidence]:
        echoed = self.heard[run].sum() > 0
        holds = {
            Evidence.RADAR: echoed,
            Evidence.NEIGHBOUR: not echoed and self.spread[run].max() > SUSPECTED,
            Evidence.NETWORK: self.seen[run][cells].sum() > 0,
        }
        placed = {self.placed_by} - {Evidence.RADAR}
        return frozenset(placed | {kind for kind, does in holds.items() if does})

    def reach_m(self, position: np.ndarray) -> float:
        """From a position to the nearest of its columns, seen from above."""
        column = min(max(self.column_of(position), self.span.start), self.span.stop)
        return float(poses.length((self.point(column) - position)[:2]))


def _filled(cells: np.ndarray) -> np.ndarray:
    return np.asarray(cells.sum(1) >= MIN_ROWS)


def _doors(posts: np.ndarray) -> np.ndarray:
    numbers = np.cumsum(posts)
    narrow = np.bincount(numbers, minlength=1) * CELL_M < DOOR_M
    narrow[[0, -1]] = False  # open at one end
    return np.asarray(narrow[numbers] & ~posts)


def _spread(heard: np.ndarray, posts: np.ndarray, doors: np.ndarray) -> np.ndarray:
    """Each column's log-odds, if a column is mostly like the one beside it: a Markov chain."""
    spots = np.flatnonzero(heard)
    if not len(spots):
        return heard
    remoteness = np.cumsum(np.where(doors, CELL_M / (2 * DOOR_M), CELL_M / SHEET_M))
    remoteness -= math.log(ACROSS_A_POST) * np.cumsum(np.diff(posts, prepend=False)) / 2
    odds, columns = heard.copy(), np.arange(len(heard))
    before = np.searchsorted(spots, columns) - 1
    after = np.searchsorted(spots, columns, "right")
    for order, nearest in ((spots, before), (spots[::-1], after)):  # from the left, then the right
        passed, message, previous = np.zeros(len(heard) + 1), 0.0, order[0]
        for spot in order.tolist():
            message *= math.exp(-abs(remoteness[spot] - remoteness[previous]))
            message = passed[spot] = math.tanh(math.atanh(message) + heard[spot] / 2)
            previous = spot
        source = np.r_[spots, -1][nearest]  # past either end, nothing is passed on
        odds += 2 * np.arctanh(passed[source] * np.exp(-abs(remoteness - remoteness[source])))
    return odds
