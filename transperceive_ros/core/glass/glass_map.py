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
from transperceive_ros.core.glass.radar_evidence import MAX_ODDS, RadarLook, sighting_of
from transperceive_ros.core.glass.sightings import Sighting, join
from transperceive_ros.core.glass.walls import CELL_M, FREE, GLASS, HEIGHTS_M, Wall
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
ROBOT_RADIUS_M = 0.2  # at least


class Sheets(NamedTuple):
    panes: list[Pane]
    suspected: list[Pane]
    openings: list[Pane]  # once glass, and now silent
    barriers: list[Pane]  # all that has had evidence for glass, and is not yet free


class GlassMap:
    """A pose `map_from_level` only turns about z, which is up in both frames."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.walls: list[Wall] = []
        self._last_ns: dict[str, int] = {}

    def hear(self, radar: RadarView, map_from_level: np.ndarray, stamp_ns: int) -> None:
        def look_at(wall: Wall) -> RadarLook:
            view = self._view(wall, radar.surfaces, map_from_level)
            return RadarLook(radar, view, map_from_level)

        looks = {wall: look_at(wall) for wall in self._in_range(map_from_level)}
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
            if radar and wall not in older:
                RadarLook(radar, view, map_from_level).add(rate)
            confirmed = mask_evidence.add_mask(view, says, rate)
            if confirmed.any():
                wall.confirm(np.flatnonzero(confirmed) + view.span.start, stamp_ns)
            wall.settle()

    def sheets(self, level_from_map: np.ndarray, stamp_ns: int) -> Sheets:
        sheets, min_width_m = Sheets([], [], [], []), self._settings.panes.min_width_m
        for wall in self.walls:
            sliding = stamp_ns - wall.echoed_ns.max() < SLIDING_NS
            kinds = sheets._replace(openings=sheets.barriers) if sliding else sheets
            for kind, found in zip(kinds, wall.sheets(min_width_m), strict=True):
                for pane, confirmed_ns in found:
                    if stamp_ns - confirmed_ns > RECENT_NS:
                        pane = replace(pane, evidence=pane.evidence | {Evidence.MEMORY})
                    kind.append(pane.moved(level_from_map))
        return sheets

    def drive(self, start: np.ndarray, end: np.ndarray, stamp_ns: int) -> None:
        """Frees what the camera has passed through, and forgets what is old, far or a fluke."""
        for wall in self.walls:
            before_m, after_m = ((each - wall.centre) @ wall.normal for each in (start, end))
            if before_m * after_m < 0:
                column, reach = wall.column_of(end), round(ROBOT_RADIUS_M / CELL_M)
                passed = slice(max(column - reach, 0), max(column + reach + 1, 0))
                wall.heard[passed], wall.seen[passed] = 0, FREE
                wall.heard[passed][reach : reach + 1] = -MAX_ODDS  # as a silence there would
                wall.settle()
        kept = [wall for wall in self.walls if self._lasts(wall, end, stamp_ns)]
        self.walls = sorted(kept, key=lambda wall: wall.reach_m(end))[:MAX_WALLS]

    def _lasts(self, wall: Wall, position: np.ndarray, stamp_ns: int) -> bool:
        age_s, limits = (stamp_ns - wall.sighted_ns) / NS, self._settings.panes
        if wall.confirmations < 2 or not wall.glass.any():
            return age_s < self._settings.timing.timeout_s * (1 + wall.was_glass.any())
        reach_m = wall.reach_m(position)
        return reach_m < NEAR_M or (reach_m < limits.memory_radius_m and age_s < limits.memory_s)

    def _rate(self, sensor: str, stamp_ns: int, settling_s: float) -> float:
        elapsed_s = (stamp_ns - self._last_ns.get(sensor, -math.inf)) / NS
        self._last_ns[sensor] = stamp_ns
        return 1 - math.exp(-abs(elapsed_s) / settling_s)

    def _in_range(self, map_from_level: np.ndarray) -> list[Wall]:
        position, max_range_m = map_from_level[:3, 3], self._settings.panes.max_range_m
        return [wall for wall in self.walls if wall.reach_m(position) <= max_range_m]

    def _join(
        self, sighting: Sighting, surfaces: Surfaces, map_from_level: np.ndarray, stamp_ns: int
    ) -> Wall:
        bottom_m = -HEIGHTS_M.mean() if surfaces.floor_z_m is None else surfaces.floor_z_m
        wall = join(self.walls, sighting, map_from_level, bottom_m)
        wall.sighted_ns = wall.sighted_ns or stamp_ns
        return wall

    def _view(self, wall: Wall, surfaces: Surfaces, map_from_level: np.ndarray) -> Elevation:
        max_range_m = self._settings.panes.max_range_m
        view = Elevation(wall, surfaces, poses.invert(map_from_level), max_range_m)
        view.note_what_is_solid()
        return view
