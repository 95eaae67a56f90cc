"""A radar frame placed beside a depth image: its beam, and how loud what depth sees could echo."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.scene.echoes import LEAKAGE_PULSES, Hearing, detect_echoes
from transperceive_ros.core.scene.planes import Guesses, Plane, PlaneSearch
from transperceive_ros.core.scene.room import room_of
from transperceive_ros.core.scene.surfaces import Surfaces
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Echo, RangeProfile

HALF_POWER_DB = -6.0  # at the beam's nominal edge: 3 dB out and 3 dB back
FACING_RAD = math.radians(15)  # as well as depth can tell that a surface mirrors the beam back
METAL_PLANE_DB, EDGE_DB = 14.0, -2.0  # the most that each returns, against `pane_snr_db`
MIRROR_M2 = 0.025  # a face of this size echoes like an edge
OFF_HEIGHT_DB = 6.0  # upright things echo from the radar's own height, and others far less
FOOT_M = 0.08  # the radius of the patch that a plane echoes from
FAINTEST_DB = -14.0  # a pane whose two faces nearly cancel, at the beam's edge
GHOST_LOSS_DB = 6.0  # a second bounce costs at least this, from the doubled range alone


def echoes_of(profile: RangeProfile, settings: Settings) -> list[Echo]:
    return _at_true_range(detect_echoes(profile, settings.echoes), settings)


def _at_true_range(echoes: list[Echo], settings: Settings) -> list[Echo]:
    return [replace(each, range_m=each.range_m - settings.mount.range_offset_m) for each in echoes]


def level_at_1m_db(echo: Echo) -> float:
    """How loud the echo would be from 1 m if a plane sent it."""
    return echo.snr_db + 20 * math.log10(max(echo.range_m, 0.01))


class RadarView:
    """Positions are in the level frame of `surfaces`."""

    def __init__(
        self,
        profile: RangeProfile,
        optical_from_radar: np.ndarray,
        surfaces: Surfaces,
        settings: Settings,
    ) -> None:
        self.profile, self.surfaces, self.settings = profile, surfaces, settings
        self.pose = surfaces.level_from_optical @ optical_from_radar
        self.origin = self.pose[:3, 3]
        self.heading_rad = math.atan2(self.pose[1, 0], self.pose[0, 0])
        self.hearing = Hearing(profile, settings.echoes)
        self.echoes = _at_true_range(self.hearing.echoes, settings)
        self._offsets = surfaces.points - self.origin.astype(np.float32)
        self.range_m = poses.length(self._offsets)  # of each pixel, radially from the radar
        self._surrounds: dict[Echo, Plane | None] = {}

    def gain_db(self, points: np.ndarray) -> np.ndarray:
        """Two-way gain towards each point: an elliptical Gaussian main lobe."""
        x, y, z = self.pose[:3, :3].T.dot((points - self.origin).T)
        beam = self.settings.echoes
        across = np.arctan2(y, x) / math.radians(beam.beam_width_deg / 2)
        upward = np.arctan2(z, np.sqrt(x * x + y * y)) / math.radians(beam.beam_height_deg / 2)
        return np.asarray(HALF_POWER_DB * (across * across + upward * upward))

    def foot(self, plane: Plane) -> np.ndarray:
        """Where the perpendicular from the radar meets a plane: the one spot that echoes."""
        return self.origin + (plane.distance_m - plane.normal.dot(self.origin)) * plane.normal

    def range_to(self, plane: Plane) -> float:
        return abs(plane.distance_m - float(plane.normal @ self.origin))

    def beam_m(self, echo: Echo) -> float:
        """Half the beam's width, at an echo's range."""
        return echo.range_m * math.tan(math.radians(self.settings.echoes.beam_width_deg / 2))

    def tolerance_m(self, range_m: float) -> float:
        """How far radar and depth may disagree on one surface."""
        return self.settings.mount.range_tolerance_m + self.surfaces.noise_m(range_m)

    def loudest_db(self, range_m: float, within_m: float) -> float:
        """The most that something near this range can have returned, over the noise."""
        range_m += self.settings.mount.range_offset_m
        pulse_m = self.settings.echoes.pulse_m
        # Nearer than the transmitter lets it hear, a thing would still show by its pulse's flank.
        short_m = max(LEAKAGE_PULSES * pulse_m - pulse_m / 3 - range_m, 0)
        flank_db = -HALF_POWER_DB * (2 * short_m / pulse_m) ** 2
        return self.hearing.level_db(range_m + short_m, within_m) + flank_db

    @cached_property
    def telling_echoes(self) -> list[Echo]:
        """Those that a pane could have sent: in range, loud enough, and no second bounce."""
        faintest_db = self.settings.echoes.pane_snr_db + FAINTEST_DB
        return [
            echo
            for echo in self.echoes
            if level_at_1m_db(echo) >= faintest_db
            and 0 < echo.range_m <= self.settings.panes.max_range_m
            and not any(
                abs(first.range_m + second.range_m - echo.range_m) < self.tolerance_m(echo.range_m)
                and echo.snr_db < min(first.snr_db, second.snr_db) - GHOST_LOSS_DB
                for first, second in combinations_with_replacement(self.echoes, 2)
            )
        ]

    @cached_property
    def aim_rad(self) -> float:
        """The likeliest direction of a pane that echoes: square to the room, or else ahead."""
        if (room := room_of(self.surfaces)) is None:
            return self.heading_rad
        turn_rad = -float(room.turn_rad(self.heading_rad))
        in_beam = abs(turn_rad) < math.radians(self.settings.echoes.beam_width_deg / 2)
        return self.heading_rad + turn_rad * in_beam

    def tangent(self, echo: Echo, angle_rad: float) -> Plane:
        return Plane(angle_rad, float(self._tangents(echo, np.array(angle_rad))[1]))

    def surround(self, echo: Echo) -> Plane | None:
        """The plane of posts or a wall whose foot is at this echo's range."""
        if echo not in self._surrounds:
            reach_deg = 0.8 * self.settings.echoes.beam_width_deg
            angles_rad = self.heading_rad + np.radians(np.arange(-reach_deg, reach_deg, 2))
            # Far things are measured so loosely that some always seem to line up.
            surfaces = self.surfaces
            search = PlaneSearch(
                surfaces, surfaces.solid, 1.5 * echo.range_m + 1, room_of(surfaces)
            )
            tolerance_m = self.tolerance_m(echo.range_m)
            planes = search.best(self._tangents(echo, angles_rad), slack_m=tolerance_m / 2)
            self._surrounds[echo] = next(planes, None)
        return self._surrounds[echo]

    def clutter_db(self, range_m: float, plane: Plane) -> float:
        """The loudest echo, scaled to 1 m, that opaque things could send from this range."""
        surfaces, tolerance_m = self.surfaces, self.tolerance_m(range_m)
        pixels = self._echoing & (abs(self.range_m - range_m) < 2 * tolerance_m)
        points, facing = surfaces.points[pixels], self.facing[pixels]
        # The flat of the plane itself echoes from its foot or not at all.
        from_foot_m = poses.length(points - self.foot(plane))
        flat = abs(points @ plane.normal - plane.distance_m) < tolerance_m
        flat &= (from_foot_m > tolerance_m) & (from_foot_m < 1.3 * FACING_RAD * range_m)
        mirrors = facing & ~flat
        # An edge is a line, which fades faster than a plane. A curved thing is something between.
        edge_db = EDGE_DB - 10 * math.log10(max(range_m, 1))
        area_m2 = mirrors.sum() * (range_m / surfaces.camera.fx) ** 2
        mirror_db = min(edge_db + 15 * math.log10(1 + area_m2 / MIRROR_M2), METAL_PLANE_DB)
        levels_db = np.where(mirrors, mirror_db, edge_db)
        misses = (poses.length(points - self.origin) - range_m) / tolerance_m
        levels_db -= OFF_HEIGHT_DB * (abs(points[:, 2] - self.origin[2]) > FACING_RAD * range_m)
        levels_db += self.gain_db(points) + 2 * HALF_POWER_DB * misses**2
        # Depth has stray pixels, so it takes three.
        loudest_db = np.partition(levels_db, -3)[-3] if len(points) >= 3 else -math.inf
        return self.settings.echoes.pane_snr_db + float(loudest_db)

    @cached_property
    def facing(self) -> np.ndarray:
        """The surfaces that mirror the beam back."""
        cosines = np.einsum("...i,...i", self._offsets, self.surfaces.normals) / self.range_m
        return (cosines > math.cos(FACING_RAD)) & ~self.surfaces.edges

    @cached_property
    def _echoing(self) -> np.ndarray:
        return self.surfaces.solid | self.facing

    def _tangents(self, echo: Echo, angles_rad: np.ndarray) -> Guesses:
        """A flat pane echoes from its foot, so it touches the sphere of the echo's range."""
        x_m, y_m, _ = self.origin
        return angles_rad, echo.range_m + x_m * np.cos(angles_rad) + y_m * np.sin(angles_rad)
