"""Panes remembered in the odometry frame, so that they stay when the robot looks away."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace
from itertools import compress

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.echo_history import EchoHistory
from transperceive_ros.core.glass.observation import Observation
from transperceive_ros.core.glass.silence import refuted_part, without
from transperceive_ros.core.glass.tracks import HEARD, Track, merged, overlap
from transperceive_ros.core.scene.radar_view import weakest_pane_db
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import MASK_PROBABILITY, NS, Evidence, Pane

MAX_TRACKS = 200
HITS_IF_LOUD, HITS_OTHERWISE = 2, 3  # sightings before a pane is remembered
BRIEF_HITS = 5
DOUBT_S = 0.15  # two radar frames
UNCONFIRMED_S = 1.0
OPENING_S, OPENING_OVER_NETWORK_S, DISCREDIT_S = 30.0, 2.0, 4.0
NEAR_M, TOO_NEAR_TO_SEE_M = 1.5, 1.0
JUMP_M, MAX_SPEED_M_S = 1.0, 3.0


class PaneMemory:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._last: tuple[int, np.ndarray] | None = None
        self._tracks: list[Track] = []
        self._openings: deque[Track] = deque(maxlen=32)
        self._echoes = EchoHistory()

    def update(
        self, stamp_ns: int, odom_from_level: np.ndarray, observation: Observation
    ) -> tuple[list[Pane], list[Pane]]:
        """All panes known now and the openings lately proved, in the observation's level frame."""
        if self._jumped(stamp_ns, odom_from_level[:3, 3]):
            self._tracks, self._echoes = [], EchoHistory()
            self._openings.clear()
        level_from_odom = poses.invert(odom_from_level)
        tracks = [track.moved(level_from_odom) for track in self._tracks]
        openings = [
            each.pane.moved(level_from_odom)
            for each in self._openings
            if stamp_ns - each.seen_ns < OPENING_S * NS
        ]

        # Evidence for.
        for pane in self._believed(stamp_ns, odom_from_level, observation):
            if not self._overruled(pane.moved(odom_from_level), stamp_ns):
                heard_ns = None if _only_seen(pane) else stamp_ns
                tracks = merged(tracks, Track(pane, stamp_ns, heard_ns=heard_ns))

        # Evidence against.
        openings += observation.openings
        self._openings += [
            Track(each.moved(odom_from_level), stamp_ns) for each in observation.openings
        ]
        kept: list[Track] = []
        for track in tracks:
            remains, opening = self._tested(track, stamp_ns, observation)
            kept += [each for each in remains if self._alive(each, stamp_ns)]
            if opening is not None:
                openings.append(opening)
                self._openings.append(Track(opening.moved(odom_from_level), stamp_ns))

        kept = self._without_discredited(kept, stamp_ns, level_from_odom)
        kept = sorted(kept, key=lambda track: _reach_m(track.pane))[:MAX_TRACKS]
        self._tracks = [track.moved(odom_from_level) for track in kept]
        seen = [
            track.pane for track in kept if track.seen_ns == stamp_ns and not self._flicker(track)
        ]
        unseen = [
            track.pane for track in kept if track.seen_ns != stamp_ns and self._confirmed(track)
        ]
        return seen + [
            replace(pane, evidence=pane.evidence | {Evidence.MEMORY}) for pane in unseen
        ], openings

    def _jumped(self, stamp_ns: int, position: np.ndarray) -> bool:
        """Whether a bag has looped or odometry has restarted."""
        last_ns, last_position = self._last or (stamp_ns, position)
        self._last = stamp_ns, position
        elapsed_s = (stamp_ns - last_ns) / NS
        return bool(
            elapsed_s < 0
            or poses.length(position - last_position) > JUMP_M + MAX_SPEED_M_S * elapsed_s
        )

    def _believed(
        self, stamp_ns: int, odom_from_level: np.ndarray, observation: Observation
    ) -> list[Pane]:
        """The observed panes, less those of a faint echo that moves like something alongside."""
        radar, panes = observation.radar, observation.panes
        if radar is None:
            return panes
        self._echoes.add(stamp_ns, odom_from_level, radar)
        heard = next((pane for pane in panes if Evidence.RADAR in pane.evidence), None)
        if heard is None or self._loud(heard):
            return panes
        if self._echoes.closes_like_a_plane(heard, radar) and not self._echoes.comes_from_aside(
            heard, radar
        ):
            return panes
        return [pane for pane in panes if _only_seen(pane)]

    def _overruled(self, pane: Pane, stamp_ns: int) -> bool:
        """A proved opening outweighs a guess for long, the network briefly, and an echo never."""
        lasts_s = OPENING_OVER_NETWORK_S if Evidence.NETWORK in pane.evidence else OPENING_S
        return Evidence.RADAR not in pane.evidence and any(
            stamp_ns - opening.seen_ns < lasts_s * NS and overlap(pane, opening.pane) > 0.5
            for opening in self._openings
        )

    def _tested(
        self, track: Track, stamp_ns: int, observation: Observation
    ) -> tuple[list[Track], Pane | None]:
        """What is left of a track after this frame's evidence against it, and the opening made."""
        pane, seen = track.pane, track.seen_ns == stamp_ns
        opening = None if observation.radar is None else refuted_part(pane, observation.radar)
        if opening is None and (seen or not _looks_empty(pane, observation)):
            return [replace(track, doubted_ns=None)], None
        doubted_ns = stamp_ns if track.doubted_ns is None else track.doubted_ns
        # One silent frame outweighs the network, but not an earlier echo.
        outweighed = opening is not None and _only_seen(pane)
        if stamp_ns - doubted_ns < DOUBT_S * NS and not outweighed:
            return [replace(track, doubted_ns=doubted_ns)], None
        # A pane that was only ever a brief echo has no parts that outlive that echo.
        if opening is None or (pane.evidence == {Evidence.RADAR} and track.hits < BRIEF_HITS):
            return [], pane
        sides = without(pane, opening, self._settings.panes.min_width_m)
        return [replace(track, pane=side, doubted_ns=None) for side in sides], opening

    def _without_discredited(
        self, tracks: list[Track], stamp_ns: int, level_from_odom: np.ndarray
    ) -> list[Track]:
        """The network's word counts for nothing beside a bay that it called glass and is empty.

        Such bays become unknown, not free. If anything in their plane ever echoed, they stay.
        """
        for opening in self._openings:
            if stamp_ns - opening.seen_ns < DISCREDIT_S * NS and _only_seen(opening.pane):
                bay = opening.pane.moved(level_from_odom)
                row = bay.between(-2 * bay.width_m, 3 * bay.width_m)
                beside = [overlap(track.pane, row) > 0.5 for track in tracks]
                if all(_only_seen(track.pane) for track in compress(tracks, beside)):
                    tracks = [track for track, near in zip(tracks, beside, strict=True) if not near]
        return tracks

    def _loud(self, pane: Pane) -> bool:
        return (
            pane.strength_db is not None and pane.strength_db >= self._settings.echoes.pane_snr_db
        )

    def _confirmed(self, track: Track) -> bool:
        return track.hits >= (HITS_IF_LOUD if self._loud(track.pane) else HITS_OTHERWISE)

    def _flicker(self, track: Track) -> bool:
        """Whether a pane close by needs another look before it stops the robot.

        There the network lacks context, and things beside the robot echo as much as weak glass.
        """
        pane = track.pane
        if _reach_m(pane) >= NEAR_M or Evidence.NEIGHBOUR in pane.evidence:
            return False
        if pane.strength_db is None:
            return track.hits == 1
        return pane.strength_db < weakest_pane_db(self._settings) and not self._confirmed(track)

    def _alive(self, track: Track, stamp_ns: int) -> bool:
        unseen_s, reach_m = (stamp_ns - track.seen_ns) / NS, _reach_m(track.pane)
        if not (unseen_s and self._confirmed(track)):
            return unseen_s < UNCONFIRMED_S
        limits = self._settings.panes
        # A robot parked against a pane cannot renew it.
        return reach_m < NEAR_M or (reach_m < limits.memory_radius_m and unseen_s < limits.memory_s)


def _reach_m(pane: Pane) -> float:
    """Horizontal distance from the camera to the nearest part of the pane."""
    along_m = min(max(-pane.left.dot(pane.along), 0), pane.width_m)
    return math.hypot(*(pane.left + along_m * pane.along)[:2])


def _only_seen(pane: Pane) -> bool:
    return not pane.evidence & HEARD


def _looks_empty(pane: Pane, observation: Observation) -> bool:
    """Whether the network, with a full view, takes back a pane that never echoed."""
    unheard = Evidence.NETWORK in pane.evidence and Evidence.RADAR not in pane.evidence
    if observation.probability is None or not unheard or _reach_m(pane) < TOO_NEAR_TO_SEE_M:
        return False
    surfaces = observation.surfaces
    ends = pane.corners[:2]
    ends[:, 2] = np.clip(0, pane.left[2], pane.left[2] + pane.rise[2])
    if not surfaces.pixels_of(ends)[2].all():
        return False
    depth_m = pane.depth_along(surfaces.rays)
    unhidden = np.isfinite(depth_m) & ~(surfaces.depth_m < depth_m)
    return bool(
        unhidden.sum() > 0.6 * np.isfinite(depth_m).sum()
        and observation.probability[unhidden].mean() < MASK_PROBABILITY
    )
