"""Sightings of one pane, merged into a track. All panes here share one z-up frame."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from transperceive_ros.core.types import NS, Evidence, Pane

SAME_PANE_OVERLAP = 0.3
UNFRAMED_REACH_M = 1.0
MAX_SHIFT_M = 0.15
FADING_DB = 3.0
ECHO_OUTRANKS_S = 1.0
HEARD = {Evidence.RADAR, Evidence.NEIGHBOUR}


@dataclass(frozen=True)
class Track:
    pane: Pane
    seen_ns: int
    hits: int = 1
    doubted_ns: int | None = None  # since when every frame has spoken against it
    heard_ns: int | None = None  # when an echo last placed it

    def moved(self, pose: np.ndarray) -> Track:
        return replace(self, pane=self.pane.moved(pose))


def merged(tracks: list[Track], new: Track) -> list[Track]:
    """The tracks with a new sighting, which absorbs those that it is a sighting of."""
    others = []
    for old in tracks:
        same = overlap(new.pane, old.pane) >= SAME_PANE_OVERLAP
        shape = _joint_shape(new.pane, old.pane) if same else None
        if shape is None:
            others.append(old)
            continue
        if new.heard_ns is None and _lately_placed_by_echo(old, new.seen_ns):
            shape = _extended(old.pane, new.pane)
        evidence = shape.evidence | new.pane.evidence | (old.pane.evidence & HEARD)
        new = Track(
            replace(shape, evidence=evidence, strength_db=_joint_strength_db(new.pane, old.pane)),
            new.seen_ns,
            hits=max(new.hits, old.hits + (old.seen_ns != new.seen_ns)),
            doubted_ns=old.doubted_ns,
            heard_ns=old.heard_ns if new.heard_ns is None else new.heard_ns,
        )
    return [*others, new]


def overlap(pane: Pane, other: Pane) -> float:
    """The share of the narrower of two panes that lies on the other; 0 if they are not one."""
    framed = [Evidence.SURROUND in each.evidence for each in (pane, other)]
    # An unframed pane's direction is a guess, which a framed sighting may overrule by far.
    max_turn_deg = 40 if framed[0] != framed[1] else 15
    start_m, end_m = pane.span_of(other)
    shared_m = min(end_m, pane.width_m) - max(start_m, 0)
    if shared_m <= 0 or abs(pane.normal.dot(other.normal)) < math.cos(math.radians(max_turn_deg)):
        return 0.0
    shared = pane.between(max(start_m, 0), min(end_m, pane.width_m))
    left_m, right_m = (
        end.dot(other.normal) - other.distance_m for end in (shared.left, shared.right)
    )
    if left_m * right_m > 0 and min(abs(left_m), abs(right_m)) > (0.2 if all(framed) else 0.4):
        return 0.0
    return shared_m / min(pane.width_m, max(end_m - start_m, 1e-3))


def _lately_placed_by_echo(track: Track, stamp_ns: int) -> bool:
    """An echo places a plane better than the outline of a mask does, until odometry drifts."""
    return (
        track.heard_ns is not None
        and stamp_ns - track.heard_ns < ECHO_OUTRANKS_S * NS
        and Evidence.SURROUND in track.pane.evidence
    )


def _joint_shape(new: Pane, old: Pane) -> Pane | None:
    """The newest sighting is the nearest and best, unless the frame has left the view."""
    if Evidence.SURROUND in new.evidence:
        return _extended(new, old) if Evidence.SURROUND in old.evidence else new
    if Evidence.SURROUND not in old.evidence:
        return _extended(new, old)
    start_m, end_m = old.span_of(new)
    if min(end_m, old.width_m) - max(start_m, 0) < 0.7 * (end_m - start_m):
        return None  # it shows glass that the old one lacks
    if Evidence.RADAR not in new.evidence:
        return old
    # Keep the frame's direction, and take the distance from the echo.
    shift_m = np.copysign(new.distance_m, old.distance_m) - old.distance_m
    shift = shift_m * old.normal
    return (
        replace(old, left=old.left + shift, right=old.right + shift)
        if abs(shift_m) < MAX_SHIFT_M
        else None
    )


def _extended(new: Pane, old: Pane) -> Pane:
    start_m, end_m = new.span_of(old)
    if Evidence.SURROUND not in new.evidence:  # far from the foot, a guessed direction is far off
        middle_m = new.width_m / 2
        start_m, end_m = (
            max(start_m, middle_m - UNFRAMED_REACH_M),
            min(end_m, middle_m + UNFRAMED_REACH_M),
        )
    wide = new.between(min(start_m, 0), max(end_m, new.width_m))
    heights_m = [*new.corners[:, 2].tolist(), *old.corners[:, 2].tolist()]
    drop = np.array([0, 0, min(heights_m) - new.left[2]])
    return replace(
        wide,
        left=wide.left + drop,
        right=wide.right + drop,
        rise=np.array([0, 0, max(heights_m) - min(heights_m)]),
    )


def _joint_strength_db(new: Pane, old: Pane) -> float | None:
    if new.strength_db is None or old.strength_db is None:
        return old.strength_db if new.strength_db is None else new.strength_db
    # The last echo of a door that slides away is no measure of the door.
    return max(new.strength_db, old.strength_db - FADING_DB)
