"""What a radar frame says of a wall: its likelihood if the foot is glass, over that if it is open.

One term covers echo and silence. It is zero where the two cases would sound alike: the foot is
hidden or out of the beam, its range was not searched, or something opaque may have sent the echo.
"""

from __future__ import annotations

import math

import numpy as np
from scipy.special import ndtr

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.elevation import Elevation
from transperceive_ros.core.glass.sightings import DOUBTS, Sighting
from transperceive_ros.core.glass.walls import CELL_M, COLUMNS, ROW_M, Signature, Wall
from transperceive_ros.core.scene.checks import too_near
from transperceive_ros.core.scene.planes import SURROUND_DEPTH_M, Plane
from transperceive_ros.core.scene.radar_view import (
    FACING_RAD,
    FOOT_M,
    HALF_POWER_DB,
    RadarView,
    level_at_1m_db,
)
from transperceive_ros.core.types import Echo, Evidence

PANE_DB = 4.0  # the usual level at 1 m, against `pane_snr_db`
SPREAD_DB = 6.0  # sheets differ, and so do posts and radars
FADE_DB, FADE_SPREAD_DB = 12.0, 4.0  # one sheet's echo from one spot seldom fades further
CLUTTER, STRAYS = 4.0, 0.04  # how often opaque things echo, in view and out of it, against panes
BARE_DB = 10.0  # a thing at the very range of a pane with no frame is seldom a coincidence
OUT_OF_BEAM_DB = -18.0
FAINT_PANES = 0.25  # an echo at the very range never rules a pane out

MAX_ODDS = 4.0
DECISIVE = MAX_ODDS / 2
PATIENCE = 4  # echoes fade and come back, so what has echoed is this much slower to go
LAST_CHANCE_M = 1.0
NEW_VIEW_M = 0.4  # looks from nearer together than this share their errors
SURROUND_REACH_M, BARE_REACH_M = 2.5, 0.7  # from the foot: how far a wall is taken to go on


def sighting_of(echo: Echo, radar: RadarView) -> Sighting:
    """The wall that would have sent this echo."""
    plane = radar.surround(echo)
    if plane is None or abs(radar.range_to(plane) - echo.range_m) > radar.settings.echoes.pulse_m:
        return bare_sighting(echo, radar)
    return _about_the_foot(plane, radar, SURROUND_REACH_M, Evidence.SURROUND)


def bare_sighting(echo: Echo, radar: RadarView) -> Sighting:
    """With nothing around it, a wall's direction is a guess."""
    reach_m = min(max(radar.beam_m(echo), 3 * FOOT_M), BARE_REACH_M)
    return _about_the_foot(radar.tangent(echo, radar.aim_rad), radar, reach_m, Evidence.RADAR)


def _about_the_foot(
    plane: Plane, radar: RadarView, reach_m: float, placed_by: Evidence
) -> Sighting:
    foot_m = float(radar.foot(plane) @ plane.along)
    return Sighting(plane, foot_m - reach_m, foot_m + reach_m, foot_m, placed_by)


def blocking_echo(radar: RadarView) -> Echo | None:
    """One as loud as a pane, from nothing that depth sees, and too near to wait for evidence."""
    echo = too_near(radar.hearing, radar.settings) or next(iter(radar.telling_echoes), None)
    if echo is None or echo.range_m > LAST_CHANCE_M:
        return None
    level_db = level_at_1m_db(echo)
    if level_db < radar.settings.echoes.pane_snr_db + HALF_POWER_DB:
        return None
    ahead = radar.tangent(echo, radar.heading_rad)
    return echo if level_db > radar.clutter_db(echo.range_m, ahead) + SPREAD_DB else None


def faces(radar: RadarView, wall: Wall, level_from_map: np.ndarray) -> bool:
    """Whether the wall's foot is in the beam. Elsewhere, silence says nothing of it."""
    normal = level_from_map[:3, :3] @ wall.normal
    offset_m = (poses.apply(level_from_map, wall.centre) - radar.origin) @ normal
    return bool(radar.gain_db(radar.origin + offset_m * normal) > OUT_OF_BEAM_DB)


def askew(radar: RadarView, wall: Wall, level_from_map: np.ndarray) -> bool:
    """Whether it is a bare wall whose direction is not what would be guessed now."""
    turn_rad = wall.angle_rad + poses.yaw_rad(level_from_map) - radar.aim_rad
    return wall.placed_by is Evidence.RADAR and abs(math.remainder(turn_rad, math.pi)) > FACING_RAD


class RadarLook:
    """One radar frame held against one wall. `odds` is its log-likelihood ratio."""

    def __init__(self, radar: RadarView, view: Elevation, map_from_level: np.ndarray) -> None:
        self.wall, self._radar, self._view = view.wall, radar, view
        foot = radar.foot(view.plane)
        self._origin = poses.apply(map_from_level, radar.origin)
        self.column = self.wall.column_of(poses.apply(map_from_level, foot))
        self.range_m = radar.range_to(view.plane)
        self.gain_db = float(radar.gain_db(foot))
        pulse_m = radar.settings.echoes.pulse_m
        echoes = [each for each in radar.echoes if abs(each.range_m - self.range_m) < pulse_m]
        self.echo = min(echoes, key=lambda echo: abs(echo.range_m - self.range_m), default=None)
        self.odds = self._odds() if self._foot_is_bare(foot[2]) else 0.0

    @property
    def belief(self) -> float:
        return float(self.wall.spread[self.column]) if self.odds else 0.0

    def accounts_for(self, echo: Echo) -> bool:
        """Whether the wall has a pane at its foot, and is no farther than the echo."""
        near = self.range_m < echo.range_m + self._radar.tolerance_m(echo.range_m)
        return bool(near and 0 <= self.column < COLUMNS and self.wall.glass[self.column].any())

    def _foot_is_bare(self, z_m: float) -> bool:
        """Whether depth sees through the patch that would echo."""
        view, column = self._view, self.column - self._view.span.start
        reach = round(FOOT_M / CELL_M)
        if not reach <= column < len(view.hidden) - reach:
            return False
        patch = np.s_[column - reach : column + reach + 1, abs(view.z_m - z_m) < ROW_M]
        covered = view.hidden[patch] | (self.wall.solid[view.span][patch] > 0)
        return bool(self.wall.open[self.column] and covered.size and covered.mean() < 0.125)

    def _odds(self) -> float:
        radar, wall, echo = self._radar, self.wall, self.echo
        range_m, doubt_m = self.range_m, radar.tolerance_m(self.range_m) / 2
        level_db = radar.settings.echoes.pane_snr_db + PANE_DB + self.gain_db
        # The lobe's flanks are known only roughly.
        spread_db = math.hypot(SPREAD_DB, self.gain_db)
        if known := self._signature():
            range_m += known.offset_m
        elif wall.placed_by is not Evidence.RADAR:  # depth has placed it, with an error of its own
            range_m += SURROUND_DEPTH_M
            doubt_m = math.hypot(doubt_m, DOUBTS[wall.placed_by][1] * range_m)

        # A pane may lie under whatever is heard at its range, and it may be what is heard.
        heard_db = level_at_1m_db(Echo(range_m, radar.loudest_db(range_m, doubt_m)))
        ratio = ndtr((heard_db - level_db) / spread_db)
        if echo is not None:
            fits = math.exp(-0.5 * ((echo.range_m - range_m) / doubt_m) ** 2)
            margin_db = radar.clutter_db(echo.range_m, self._view.plane) - level_at_1m_db(echo)
            margin_db += BARE_DB * (wall.placed_by is Evidence.RADAR)
            ratio *= 1 + fits / (CLUTTER * ndtr(margin_db / SPREAD_DB) + STRAYS)
            ratio += FAINT_PANES * fits
        if known:  # far fainter than before, it is something else, such as an open door's jamb
            flank_db = self.gain_db - known.gain_db
            faded_db = known.level_db + flank_db - heard_db
            ratio *= ndtr((FADE_DB - faded_db) / math.hypot(FADE_SPREAD_DB, flank_db))
        return math.log(ratio + math.exp(-MAX_ODDS))

    def _signature(self) -> Signature | None:
        known = self.wall.signature
        return known if known and abs(known.column - self.column) * CELL_M < 3 * FOOT_M else None

    def add(self, rate: float) -> None:
        """Adds the look to its wall. `rate` is how much of it is news since the last frame."""
        wall, odds, belief = self.wall, self.odds, self.belief
        moved_m, wall.listened_from = math.dist(self._origin, wall.listened_from), self._origin
        if not odds:
            return
        bay = wall.bay(self.column)
        echoed = wall.echoed_ns[bay if wall.doors[self.column] else self.column].any()
        if echoed and belief > 0 > odds:
            rate /= PATIENCE

        # A new view adds to the odds. From one spot, looks only settle on their own.
        change = odds * min(moved_m / NEW_VIEW_M, rate)
        if (abs(odds) >= DECISIVE or (belief >= 0 and odds > 0)) and (odds - belief) * odds > 0:
            change = max(change, (odds - belief) * rate, key=abs)
        if -DECISIVE < odds < 0:  # a faint pane is faint from every side, so this frees nothing
            change = max(change, -max(belief, 0))
        elif odds < 0 and echoed and belief > -DECISIVE:  # a door has moved, and all of it
            for evidence in (wall.heard, wall.seen):
                evidence[bay] -= rate * evidence[bay].clip(0)
        wall.heard[self.column] = np.clip(wall.heard[self.column] + change, -MAX_ODDS, MAX_ODDS)
        if odds > 0 and self.echo:
            self._remember(self.echo, rate)

    def _remember(self, echo: Echo, rate: float) -> None:
        heard = np.array([level_at_1m_db(echo), self.gain_db, echo.range_m - self.range_m])
        if known := self._signature():  # the last echo of a door that slides away is no measure
            heard = known[1:] + (heard - known[1:]) * rate / PATIENCE
        self.wall.signature = Signature(self.column, *heard)
        self.wall.echoed_ns[self.column] = self._radar.profile.stamp_ns
