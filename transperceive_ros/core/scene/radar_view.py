"""A radar frame placed beside the depth image: its beam, and what can account for its echoes."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.scene.echoes import detect_echoes, searched_range_m
from transperceive_ros.core.scene.surfaces import Surfaces
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Echo, RangeProfile

HALF_POWER_DB = -6.0  # at the beam's nominal edge: 3 dB out and 3 dB back
SIDE_LOBES_DB = -22.0
GRAZING_DEG = 60.0  # beyond this incidence a smooth surface sends nothing back
MIN_REFLECTOR_PX = 3
FRESNEL_RADIUS_M = 0.07  # the patch that a plane echoes from, at 60 GHz and 2 m

# Levels against `pane_snr_db`.
METAL_PLANE_DB = 14.0
WEAKEST_PANE_DB = -7.0  # the two faces of a sheet can nearly cancel
FAINTEST_ECHO_DB = -14.0  # that sheet at the beam's edge; fainter echoes come from aside

GHOST_LOSS_DB = 6.0  # a second bounce costs at least this, from the doubled range alone
GHOST_TOLERANCE_M = 0.08


def echoes_of(profile: RangeProfile, settings: Settings) -> list[Echo]:
    """Echoes at their true range."""
    return [
        replace(echo, range_m=echo.range_m - settings.mount.range_offset_m)
        for echo in detect_echoes(profile, settings.echoes)
    ]


def weakest_pane_db(settings: Settings) -> float:
    """The level at 1 m that even weak glass reaches head-on."""
    return settings.echoes.pane_snr_db + WEAKEST_PANE_DB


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
        self.surfaces, self.settings = surfaces, settings
        self.pose = surfaces.level_from_optical @ optical_from_radar
        self.origin = self.pose[:3, 3]
        self.heading_rad = math.atan2(self.pose[1, 0], self.pose[0, 0])
        self.echoes = echoes_of(profile, settings)
        self.searched_m = searched_range_m(profile, settings.echoes)
        self._offsets = surfaces.points - self.origin.astype(np.float32)
        self.range_m = poses.length(self._offsets)  # of each pixel, radially from the radar
        self._reflectors: dict[float, np.ndarray] = {}

    def gain_db(self, points: np.ndarray) -> np.ndarray:
        """Two-way gain towards each point: an elliptical Gaussian main lobe."""
        x, y, z = self.pose[:3, :3].T.dot((points - self.origin).T)
        beam = self.settings.echoes
        across = np.arctan2(y, x) / math.radians(beam.beam_width_deg / 2)
        upward = np.arctan2(z, np.sqrt(x * x + y * y)) / math.radians(beam.beam_height_deg / 2)
        return np.asarray(HALF_POWER_DB * (across * across + upward * upward))

    def foot(self, normal: np.ndarray, distance_m: float) -> np.ndarray:
        """Where the perpendicular from the radar meets a plane: the one spot that echoes."""
        return self.origin + (distance_m - normal.dot(self.origin)) * normal

    def tolerance_m(self, range_m: float) -> float:
        return self.settings.mount.range_tolerance_m + self.surfaces.noise_m(range_m)

    def direct_echoes(self) -> list[Echo]:
        """Echoes other than the ghosts of waves that bounced off the robot and went out again."""
        return [
            echo
            for echo in self.echoes
            if not any(
                abs(first.range_m + second.range_m - echo.range_m) < GHOST_TOLERANCE_M
                and echo.snr_db < min(first.snr_db, second.snr_db) - GHOST_LOSS_DB
                for first, second in combinations_with_replacement(self.echoes, 2)
            )
        ]

    def level_near_db(self, range_m: float, doubt_m: float) -> float:
        """The most that any echo's pulse reaches within `doubt_m` of a range, scaled to 1 m."""
        half_width_m = self.settings.echoes.pulse_m / 2
        return max(
            (
                level_at_1m_db(echo)
                + HALF_POWER_DB
                * (max(abs(echo.range_m - range_m) - doubt_m, 0) / half_width_m) ** 2
                for echo in self.echoes
            ),
            default=-np.inf,
        )

    def reflectors_at(self, range_m: float) -> np.ndarray:
        """The opaque pixels that could have sent an echo from this range."""
        if range_m not in self._reflectors:
            pixels = self._echoing & (abs(self.range_m - range_m) <= self.tolerance_m(range_m))
            points = self.surfaces.points.reshape(-1, 3).T.compress(pixels.ravel(), 1).T
            pixels[pixels] = self.gain_db(points) > SIDE_LOBES_DB
            self._reflectors[range_m] = pixels
        return self._reflectors[range_m]

    def accounts_for(self, echo: Echo) -> bool:
        return np.count_nonzero(self.reflectors_at(echo.range_m)) >= MIN_REFLECTOR_PX

    @cached_property
    def _echoing(self) -> np.ndarray:
        """Edges, and surfaces that face the radar."""
        surfaces, offsets, range_m = self.surfaces, self._offsets, self.range_m
        facing = np.einsum("...i,...i", offsets, surfaces.normals) > range_m * np.cos(
            np.radians(GRAZING_DEG)
        )
        # A floor that a tilted radar looks down on does echo; one that it skims does not.
        floor_below = surfaces.floor & (-offsets[..., 2] > range_m * np.cos(np.radians(20)))
        return (surfaces.solid & facing) | surfaces.edges | floor_below
