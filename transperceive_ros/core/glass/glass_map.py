"""The walls that may hold glass. Each radar frame and each mask adds its evidence once."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass import mask_evidence
from transperceive_ros.core.glass.elevation import Elevation
from transperceive_ros.core.glass.mask_evidence import Mask
from transperceive_ros.core.glass.radar_evidence import (
    MAX_ODDS,
    RadarLook,
    askew,
    bare_sighting,
    blocking_echo,
    faces,
    sighting_of,
)
from transperceive_ros.core.glass.sightings import Sighting, join
from transperceive_ros.core.glass.walls import CELL_M, FREE, GLASS, HEIGHTS_M, TESTED_M, Wall
from transperceive_ros.core.scene.radar_view import RadarView
from transperceive_ros.core.scene.surfaces import Surfaces
from transperceive_ros.core.scene.watch import RECENT_NS
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS, Evidence, Pane

RADAR_S, MASK_S = 0.15, 0.6  # a sensor's frames that are closer in time tell little that is new
SLIDING_NS = NS  # a door falls silent before it is out of the way
MAX_SIGHTINGS = 2  # of a radar frame
MAX_WALLS = 200
NEAR_M = 1.5  # a robot parked this close to a pane cannot renew it
HALT_M, HALT_NS, BEFORE_M, RETRY_NS = 0.25, 3 * NS, 0.7, 15 * NS
MAX_STEP_M = 1.0  # between two frames; over more, the robot may have gone round a wall
ROBOT_RADIUS_M = 0.2  # at least


class Sheets(NamedTuple):
    panes: list[Pane]
    suspected: list[Pane]
    openings: list[Pane]  # once glass, and now silent
    barriers: list[Pane]  # all that has had evidence for glass, and is not yet free


class GlassMap:
    """A pose `map_from_level` only turns about z, which is up in both frames."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.walls: list[Wall] = []
        self._last_ns: dict[str, int] = {}
        self._halt = np.full(3, np.inf), 0  # where the robot has stayed, and since when

    def hear(self, radar: RadarView, map_from_level: np.ndarray, stamp_ns: int) -> None:
        def look_at(wall: Wall) -> RadarLook:
            view = self._view(wall, radar.surfaces, map_from_level)
            return RadarLook(radar, view, map_from_level)

        level_from_map, near = poses.invert(map_from_level), self._in_range(map_from_level)
        looks = {wall: look_at(wall) for wall in near if faces(radar, wall, level_from_map)}
        sources = []
        for echo in radar.telling_echoes[:MAX_SIGHTINGS]:
            sighting = sighting_of(echo, radar)
            rivals = [wall for wall, look in looks.items() if look.echo is echo and look.odds > 0]
            if sighting.placed_by is Evidence.SURROUND or not rivals:
                wall = self._join(sighting, radar.surfaces, map_from_level, stamp_ns)
                looks[wall] = look_at(wall)
                rivals = [wall] if looks[wall].odds > 0 else [x for x in rivals if x is not wall]
            # An echo has one source. What lies behind the first pane is out of reach anyway.
            if odds := {wall: looks[wall].odds + looks[wall].belief for wall in rivals}:
                sources.append(max(odds, key=odds.__getitem__))
                if odds[sources[-1]] > GLASS:
                    break

        rate = self._rate("radar", stamp_ns, RADAR_S)
        for wall, look in looks.items():
            if wall in sources:
                wall.confirm(wall.span, stamp_ns)
            if wall in sources or look.odds <= 0:
                look.add(rate)
                wall.settle()
        if blocking := blocking_echo(radar):
            # A bare wall's direction is a guess. One from an earlier heading may miss the path.
            fitting = [wall for wall in self.walls if not askew(radar, wall, level_from_map)]
            if not any(looks[x].accounts_for(blocking) for x in fitting if x in looks):
                sighting = bare_sighting(blocking, radar)
                wall = self._join(sighting, radar.surfaces, map_from_level, stamp_ns, fitting)
                _glaze(wall, sighting, map_from_level, stamp_ns)

    def see(
        self, mask: Mask, radar: RadarView | None, map_from_level: np.ndarray, stamp_ns: int
    ) -> None:
        """`radar` has been heard, but not for the walls that this mask is the first to place."""
        odds, surfaces = mask.odds, mask.surfaces
        rate, older = self._rate("mask", stamp_ns, MASK_S), set(self.walls)
        owners = {
            region: self._join(region.sighting, surfaces, map_from_level, stamp_ns)
            for region in mask.regions
            if region.sighting
        }
        for wall in self._in_range(map_from_level):
            # Glass on a ray speaks for the wall that its rim places it on, and against any other.
            says = np.minimum(odds, 0)
            for region in mask.regions:
                if region in owners:
                    share = region.trust * (1 if owners[region] is wall else -0.5)
                    says = np.where(region.pixels, share * odds, says)
                elif wall.signature and not region.flush:  # the radar has placed it instead
                    says = np.where(region.pixels, odds, says)
            view = self._view(wall, surfaces, map_from_level)
            if radar and wall not in older and faces(radar, wall, poses.invert(map_from_level)):
                RadarLook(radar, view, map_from_level).add(rate)
            confirmed = mask_evidence.add_mask(view, says, rate)
            if confirmed.any():
                wall.confirm(np.flatnonzero(confirmed) + view.span.start, stamp_ns)
            wall.settle()

    def sheets(self, level_from_map: np.ndarray, stamp_ns: int, pinned_too: bool) -> Sheets:
        sheets, min_width_m = Sheets([], [], [], []), self.settings.panes.min_width_m
        for wall in (each for each in self.walls if pinned_too or not each.pinned):
            sliding = stamp_ns - wall.echoed_ns.max() < SLIDING_NS
            kinds = sheets._replace(openings=sheets.barriers) if sliding else sheets
            for kind, found in zip(kinds, wall.sheets(min_width_m), strict=True):
                for pane, confirmed_ns in found:
                    if stamp_ns - confirmed_ns > RECENT_NS:
                        pane = replace(pane, evidence=pane.evidence | {Evidence.MEMORY})
                    kind.append(pane.moved(level_from_map))
        return sheets

    def drive(self, start: np.ndarray, end: np.ndarray, stamp_ns: int) -> None:
        """Frees what the camera has passed through, drops flukes, and pins what is old or far."""
        step_m = math.dist(start, end)
        for wall in self.walls:
            wall.driven_m += step_m
            wall.pinned |= self._is_stale(wall, end, stamp_ns)
            before_m, after_m = ((each - wall.centre) @ wall.normal for each in (start, end))
            if before_m * after_m < 0 and step_m < MAX_STEP_M:
                column, reach = wall.column_of(end), round(ROBOT_RADIUS_M / CELL_M)
                passed = slice(max(column - reach, 0), max(column + reach + 1, 0))
                wall.heard[passed], wall.seen[passed] = 0, FREE
                wall.heard[passed][reach : reach + 1] = -MAX_ODDS  # as a silence there would
                wall.settle()
        self._note_halts(end, stamp_ns)
        kept = [wall for wall in self.walls if self._lasts(wall, stamp_ns)]
        self.walls = sorted(kept, key=lambda wall: wall.reach_m(end))[:MAX_WALLS]

    def _note_halts(self, position: np.ndarray, stamp_ns: int) -> None:
        """Glass that stays while the robot stands before it has been tried, for a while."""
        if math.dist(position, self._halt[0]) > HALT_M:
            self._halt = position, stamp_ns
        for wall in self.walls:
            if stamp_ns - self._halt[1] > HALT_NS and wall.reach_m(position) < BEFORE_M:
                column, reach = wall.column_of(position), round(TESTED_M / CELL_M)
                wall.tried[max(column - reach, 0) : max(column + reach, 0)] = True
                wall.tried_ns = stamp_ns
            elif stamp_ns - wall.tried_ns > RETRY_NS:
                wall.tried[:] = False

    def _lasts(self, wall: Wall, stamp_ns: int) -> bool:
        grace_s = self.settings.timing.timeout_s * (1 + wall.was_glass.any())
        return wall.established or stamp_ns - wall.sighted_ns < grace_s * NS

    def _is_stale(self, wall: Wall, position: np.ndarray, stamp_ns: int) -> bool:
        limits, reach_m = self.settings.panes, wall.reach_m(position)
        old = stamp_ns - wall.sighted_ns >= limits.memory_s * NS
        return reach_m >= NEAR_M and (old or reach_m >= limits.memory_radius_m)

    def _rate(self, sensor: str, stamp_ns: int, settling_s: float) -> float:
        elapsed_s = (stamp_ns - self._last_ns.get(sensor, -math.inf)) / NS
        self._last_ns[sensor] = stamp_ns
        return 1 - math.exp(-abs(elapsed_s) / settling_s)

    def _in_range(self, map_from_level: np.ndarray) -> list[Wall]:
        position, max_range_m = map_from_level[:3, 3], self.settings.panes.max_range_m
        return [wall for wall in self.walls if wall.reach_m(position) <= max_range_m]

    def _join(
        self,
        sighting: Sighting,
        surfaces: Surfaces,
        map_from_level: np.ndarray,
        stamp_ns: int,
        among: list[Wall] | None = None,
    ) -> Wall:
        bottom_m = -HEIGHTS_M.mean() if surfaces.floor_z_m is None else surfaces.floor_z_m
        wall = join(self.walls if among is None else among, sighting, map_from_level, bottom_m)
        self.walls += [wall] * (wall not in self.walls)
        wall.sighted_ns = wall.sighted_ns or stamp_ns
        return wall

    def _view(self, wall: Wall, surfaces: Surfaces, map_from_level: np.ndarray) -> Elevation:
        max_range_m = self.settings.panes.max_range_m
        view = Elevation(wall, surfaces, poses.invert(map_from_level), max_range_m)
        view.note_what_is_solid()
        return view


def _glaze(wall: Wall, sighting: Sighting, map_from_level: np.ndarray, stamp_ns: int) -> None:
    """Makes a pane at once, where depth may be too near to say whether it sees through."""
    places_m = sighting.start_m, sighting.pivot_m, sighting.end_m
    points = [poses.apply(map_from_level, sighting.plane.point(x, 0)) for x in places_m]
    wall.cover(*points)
    start, foot, stop = sorted(map(wall.column_of, points))
    solid = wall.solid[start:stop]
    solid[solid == 0] = -0.1
    wall.open[start:stop] = ~wall.posts[start:stop]
    wall.heard[foot] = min(wall.heard[foot] + max(MAX_ODDS - wall.spread[foot], 0), MAX_ODDS)
    wall.echoed_ns[foot] = stamp_ns
    wall.confirm(slice(start, stop), stamp_ns)
    wall.settle()
