"""Panes remembered in the odometry frame, so that they stay when the robot looks away."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from transperceive_ros.core import poses
from transperceive_ros.core.observation import Observation
from transperceive_ros.core.radar_view import RadarView, level_at_1m_db
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.silence import OPENING_HALF_WIDTH_M, refuted_part, without
from transperceive_ros.core.types import NS, Echo, Evidence, Pane

MAX_TRACKS = 200
HITS_IF_LOUD, HITS_OTHERWISE = 2, 3  # sightings before a pane is remembered
MISSES_TO_CLEAR = 2
MISSING_S = 0.2
UNCONFIRMED_S = 1.0
OPENING_S = 30.0
KEEP_WITHIN_M = 1.5  # a robot parked against a pane cannot renew it
UNFRAMED_REACH_M = 1.0
ECHO_HISTORY_S = 0.7
FADING_DB = 3.0
JUMP_M = 1.0


@dataclass(frozen=True)
class Track:
    pane: Pane
    seen_ns: int
    hits: int = 1
    misses: int = 0


class PaneMemory:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tracks: list[Track] = []
        self._openings: deque[Track] = deque(maxlen=MAX_TRACKS)
        self._echoes: deque[tuple[int, np.ndarray, list[Echo]]] = deque(maxlen=64)
        self._last: tuple[int, np.ndarray] | None = None

    def update(
        self, stamp_ns: int, odom_from_level: np.ndarray, observation: Observation
    ) -> tuple[list[Pane], list[Pane]]:
        """All panes known now and the openings lately proved, in the observation's level frame."""
        self._reset_after_a_jump(stamp_ns, odom_from_level[:3, 3])
        level_from_odom = poses.invert(odom_from_level)
        tracks = [replace(track, pane=track.pane.moved(level_from_odom)) for track in self._tracks]
        openings = [
            track.pane.moved(level_from_odom)
            for track in self._openings
            if stamp_ns - track.seen_ns < OPENING_S * NS
        ]

        for pane in self._believed(stamp_ns, odom_from_level, observation):
            guessed = not pane.evidence & {Evidence.RADAR, Evidence.NETWORK}
            if not (guessed and any(_overlap(pane, opening) > 0.5 for opening in openings)):
                tracks = _merged(tracks, Track(pane, stamp_ns))
        kept: list[Track] = []
        for track in tracks:
            remains, opening = self._tested(track, stamp_ns, observation)
            kept += remains
            if opening is not None:
                openings.append(opening)
                self._openings.append(Track(opening.moved(odom_from_level), stamp_ns))

        kept = sorted(
            (track for track in kept if self._alive(track, stamp_ns)),
            key=lambda track: _reach_m(track.pane),
        )[:MAX_TRACKS]
        self._tracks = [replace(track, pane=track.pane.moved(odom_from_level)) for track in kept]
        return [
            track.pane
            if track.seen_ns == stamp_ns
            else replace(track.pane, evidence=track.pane.evidence | {Evidence.MEMORY})
            for track in kept
            if track.seen_ns == stamp_ns or self._confirmed(track)
        ], openings

    def _reset_after_a_jump(self, stamp_ns: int, position: np.ndarray) -> None:
        """A bag has looped or odometry has restarted, so the old frame is gone."""
        if self._last is not None:
            elapsed_s = (stamp_ns - self._last[0]) / NS
            if elapsed_s < 0 or poses.length(position - self._last[1]) > JUMP_M + 3 * elapsed_s:
                self._tracks.clear()
                self._openings.clear()
                self._echoes.clear()
        self._last = stamp_ns, position

    def _believed(
        self, stamp_ns: int, odom_from_level: np.ndarray, observation: Observation
    ) -> list[Pane]:
        """The observed panes, less those whose faint echo moves like something beside the robot."""
        radar = observation.radar
        if radar is None:
            return observation.panes
        odom_from_radar = odom_from_level @ radar.pose
        past = [
            (poses.apply(poses.invert(odom_from_radar), place), echoes)
            for then_ns, place, echoes in self._echoes
            if stamp_ns - then_ns <= ECHO_HISTORY_S * NS
        ]
        self._echoes.append((stamp_ns, odom_from_radar[:3, 3], radar.echoes))
        for pane in observation.panes:
            if pane.strength_db is None or Evidence.NETWORK in pane.evidence:
                continue
            if pane.strength_db < self._settings.echoes.pane_snr_db and not _closes_like_a_plane(
                pane, radar, past
            ):
                return [other for other in observation.panes if Evidence.NETWORK in other.evidence]
        return observation.panes

    def _tested(
        self, track: Track, stamp_ns: int, observation: Observation
    ) -> tuple[list[Track], Pane | None]:
        """What is left of a track after this frame's evidence against it, and the opening made."""
        pane = track.pane
        if track.seen_ns == stamp_ns and Evidence.RADAR in pane.evidence:
            return [track], None
        opening = _driven_through(pane) or (
            observation.radar and refuted_part(pane, observation.radar)
        )
        if opening is None and (track.seen_ns == stamp_ns or not _looks_empty(pane, observation)):
            return [replace(track, misses=0)], None
        if track.misses + 1 < MISSES_TO_CLEAR or (
            track.seen_ns != stamp_ns and stamp_ns - track.seen_ns < MISSING_S * NS
        ):
            return [replace(track, misses=track.misses + 1)], None
        # A pane that was only ever a brief echo has no parts that outlive that echo.
        if opening is None or (pane.evidence <= {Evidence.RADAR} and track.hits < 5):
            return [], pane
        sides = without(pane, opening, self._settings.panes.min_width_m)
        return [replace(track, pane=side, misses=0) for side in sides], opening

    def _confirmed(self, track: Track) -> bool:
        strength_db = track.pane.strength_db
        loud = strength_db is not None and strength_db >= self._settings.echoes.pane_snr_db
        return track.hits >= (HITS_IF_LOUD if loud else HITS_OTHERWISE)

    def _alive(self, track: Track, stamp_ns: int) -> bool:
        unseen_s, reach_m = (stamp_ns - track.seen_ns) / NS, _reach_m(track.pane)
        if not self._confirmed(track):
            return unseen_s < UNCONFIRMED_S
        limits = self._settings.panes
        return (
            reach_m < KEEP_WITHIN_M
            or unseen_s == 0
            or (reach_m < limits.memory_radius_m and unseen_s < limits.memory_s)
        )


def _reach_m(pane: Pane) -> float:
    """Horizontal distance from the camera to the nearest part of the pane."""
    along_m = np.clip(-pane.left @ pane.along, 0, pane.width_m)
    return float(np.hypot(*(pane.left + along_m * pane.along)[:2]))


def _overlap(pane: Pane, other: Pane) -> float:
    """The share of the narrower of two panes that lies on the other; 0 if they are not one."""
    framed = [Evidence.FRAME in each.evidence for each in (pane, other)]
    # An unframed pane's direction is a guess, which a framed sighting may overrule by far.
    max_turn_deg = 40 if framed[0] != framed[1] else 15
    start_m, end_m = pane.span_of(other)
    shared_m = min(end_m, pane.width_m) - max(start_m, 0)
    if shared_m <= 0 or abs(pane.normal @ other.normal) < np.cos(np.radians(max_turn_deg)):
        return 0.0
    offsets_m = (
        pane.between(max(start_m, 0), min(end_m, pane.width_m)).corners[:2] @ other.normal
        - other.distance_m
    )
    if offsets_m.prod() > 0 and abs(offsets_m).min() > (0.2 if all(framed) else 0.4):
        return 0.0
    return shared_m / min(pane.width_m, max(end_m - start_m, 1e-3))


def _merged(tracks: list[Track], new: Track) -> list[Track]:
    """The newest sighting is the nearest and best, so it sets the plane and old ones add extent."""
    others = []
    for old in tracks:
        if _overlap(new.pane, old.pane) < 0.3:
            others.append(old)
            continue
        old_framed, new_framed = (Evidence.FRAME in track.pane.evidence for track in (old, new))
        if old_framed and not new_framed and Evidence.RADAR not in new.pane.evidence:
            pane = old.pane
        elif old_framed and not new_framed:
            # Too near to see the frame: keep its direction, and take the distance from the echo.
            shift = (
                np.sign(old.pane.distance_m) * new.pane.distance_m - old.pane.distance_m
            ) * old.pane.normal
            pane = (
                replace(old.pane, left=old.pane.left + shift, right=old.pane.right + shift)
                if poses.length(shift) < 0.15
                else None
            )
            if pane is None:
                others.append(old)
                continue
            start_m, end_m = pane.span_of(new.pane)
            if min(end_m, pane.width_m) - max(start_m, 0) < 0.7 * (end_m - start_m):
                others.append(replace(old, pane=pane))
                continue
        else:
            pane = _extended(new.pane, old.pane) if old_framed == new_framed else new.pane
        # The last echo of a door that slides away is no measure of the door.
        strengths_db = [
            new.pane.strength_db,
            old.pane.strength_db
            and old.pane.strength_db - FADING_DB * (new.pane.strength_db is not None),
        ]
        strength_db = max((each for each in strengths_db if each is not None), default=None)
        evidence = pane.evidence | new.pane.evidence | (old.pane.evidence & {Evidence.RADAR})
        hits = max(new.hits, old.hits + (old.seen_ns != new.seen_ns))
        new = Track(
            replace(pane, evidence=evidence, strength_db=strength_db),
            new.seen_ns,
            hits,
            old.misses * (new.pane.strength_db is None),
        )
    return [*others, new]


def _extended(new: Pane, old: Pane) -> Pane:
    start_m, end_m = new.span_of(old)
    if Evidence.FRAME not in new.evidence:  # far from the foot, a guessed direction is far off
        start_m, end_m = np.clip(
            [start_m, end_m], new.width_m / 2 - UNFRAMED_REACH_M, new.width_m / 2 + UNFRAMED_REACH_M
        )
    wide = new.between(min(start_m, 0), max(end_m, new.width_m))
    low_m = min(new.left[2], old.left[2])
    high_m = max(new.left[2] + new.rise[2], old.left[2] + old.rise[2])
    drop = np.array([0, 0, low_m - new.left[2]])
    return replace(
        wide, left=wide.left + drop, right=wide.right + drop, rise=np.array([0, 0, high_m - low_m])
    )


def _closes_like_a_plane(
    pane: Pane, radar: RadarView, past: list[tuple[np.ndarray, list[Echo]]]
) -> bool:
    """Whether earlier frames heard this echo where a still plane ahead would have been.

    Someone walking by, or a post that has left the image, closes at another rate, and fades.
    """
    range_m = pane.distance_m - pane.normal @ radar.origin
    bearings = np.radians(np.linspace(-0.5, 0.5, 9) * radar.settings.echoes.beam_width_deg)
    loudest_db = (pane.strength_db or 0) + 2 * FADING_DB
    agree = 0
    for place, echoes in past:
        expected_m = range_m - place[0] * np.cos(bearings) - place[1] * np.sin(bearings)
        agree += any(
            expected_m.min() - 0.02 < echo.range_m < expected_m.max() + 0.03
            and level_at_1m_db(echo) < loudest_db
            for echo in echoes
        )
    return agree >= 0.8 * len(past)


def _driven_through(pane: Pane) -> Pane | None:
    along_m = float(-pane.left @ pane.along)
    if _reach_m(pane) > 0.05 or not pane.left[2] < 0 < pane.left[2] + pane.rise[2]:
        return None
    return pane.between(along_m - OPENING_HALF_WIDTH_M, along_m + OPENING_HALF_WIDTH_M)


def _looks_empty(pane: Pane, observation: Observation) -> bool:
    """Whether the network, with a full view, takes back a pane that never echoed."""
    if (
        observation.probability is None
        or Evidence.NETWORK not in pane.evidence
        or Evidence.RADAR in pane.evidence
    ):
        return False
    surfaces = observation.surfaces
    ends = pane.corners[:2] * [1, 1, 0] + [
        0,
        0,
        np.clip(0, pane.left[2], pane.left[2] + pane.rise[2]),
    ]
    if not surfaces.pixels_of(ends)[2].all() or _reach_m(pane) < KEEP_WITHIN_M:
        return False
    depth_m = pane.depth_along(surfaces.rays)
    unhidden = np.isfinite(depth_m) & ~(surfaces.depth_m < depth_m)
    return bool(
        unhidden.sum() > 0.6 * np.isfinite(depth_m).sum()
        and observation.probability[unhidden].mean() < 0.15
    )
