"""An A121 in the paper's configuration, by physical optics. It shares no code with the detector."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import fresnel

from transperceive_ros.core.types import RangeProfile
from transperceive_ros.simulation.scene import Panel, Scene, upright

WAVELENGTH_M = 0.00496
RANGES_M = (120 + 24 * np.arange(200)) * 0.002502274
PULSE_M = 0.19
LEAKAGE_RANGES_M, LEAKAGE_PULSE_M = np.array([0.01, 0.02, 0.03]), 0.04
SWEEPS, HWAAS = 3, 64
# Acconeer's loop gain for profile 4 (20.5 dB), the averaging, and the cross-section of a metal
# plane at 1 m, which is pi square metres.
METAL_PLANE_AT_1M = 10 ** (20.5 / 20) * np.sqrt(HWAAS * np.pi)
FLOOR_REFLECTION = 0.33
THROUGH_GLASS = 0.45  # amplitude left after going through a pane and back
GLASS_INDEX = 2.55 - 0.025j  # 0.19 of the power at each boundary


def sheet_reflection(thickness_m: float) -> float:
    """Amplitude that a sheet of glass reflects. Its faces add or cancel within a millimetre."""
    face = (1 - GLASS_INDEX) / (1 + GLASS_INDEX)
    round_trip = np.exp(-4j * np.pi * GLASS_INDEX * thickness_m / WAVELENGTH_M)
    return float(abs(face * (1 - round_trip) / (1 - face**2 * round_trip)))


@dataclass(frozen=True)
class RadarSensor:
    noise_counts: float = 3.5
    sensitivity: float = 1.0
    beam_deg: tuple[float, float] = (65.0, 53.0)
    range_offset_m: float = 0.0
    ghost: float = 0.2  # one recording has its ghost 14 dB down
    leakage: float = 900.0  # over the noise, at zero range

    @classmethod
    def random(cls, rng: np.random.Generator, range_offset_m: float = 0.0) -> RadarSensor:
        return cls(
            noise_counts=rng.uniform(21, 36)
            / np.sqrt(HWAAS),  # the span of the vendor's recordings
            sensitivity=10 ** (rng.normal(0, 1.5) / 20),
            beam_deg=(65 * rng.uniform(0.8, 1.2), 53 * rng.uniform(0.8, 1.2)),
            range_offset_m=range_offset_m,
            ghost=10 ** (rng.uniform(-24, -10) / 20),
        )

    def measure(
        self, scene: Scene, world_from_radar: np.ndarray, stamp_ns: int, rng: np.random.Generator
    ) -> RangeProfile:
        origin = world_from_radar[:3, 3]
        points, strengths = map(np.array, zip(*_sources(scene, origin), strict=True))
        offsets = (points - origin) @ world_from_radar[:3, :3]
        ranges_m = np.linalg.norm(offsets, axis=1).clip(0.05)
        levels = METAL_PLANE_AT_1M * self.sensitivity * strengths / ranges_m
        levels *= self._pattern(offsets / ranges_m[:, None]) * _transmission(
            scene.panels, origin, points
        )
        # A loud echo bounces off the robot and goes out again.
        ghosts = levels * self.ghost * np.minimum(strengths * 2, 1)
        ranges_m = np.r_[ranges_m, 2 * ranges_m, 0] + self.range_offset_m
        levels = np.r_[levels, ghosts, self.leakage]

        envelopes = levels[:, None] * 0.5 ** ((2 * (RANGES_M - ranges_m[:, None]) / PULSE_M) ** 2)
        # Millimetres of shape and of motion decide each phase.
        phases = rng.uniform(0, 2 * np.pi, len(levels)) + rng.normal(0, 0.7, (SWEEPS, len(levels)))
        noise = rng.normal(0, np.sqrt(0.5), (2, SWEEPS, len(RANGES_M)))
        samples = np.round(
            self.noise_counts * (np.exp(1j * phases) @ envelopes + noise[0] + 1j * noise[1])
        )
        return RangeProfile(
            stamp_ns, RANGES_M.astype(np.float32), abs(samples).mean(0).astype(np.float32)
        )

    def with_leakage_subsweep(
        self, profile: RangeProfile, rng: np.random.Generator
    ) -> RangeProfile:
        """The frame as our driver gives it, with a few bins in which the transmitter is heard."""
        direct = self.leakage * 0.5 ** ((2 * LEAKAGE_RANGES_M / LEAKAGE_PULSE_M) ** 2)
        noise = rng.normal(0, np.sqrt(0.5), (2, len(direct)))
        amplitude = self.noise_counts * np.hypot(direct + noise[0], noise[1])
        bins = len(profile.range_m), len(direct)
        return RangeProfile(
            profile.stamp_ns,
            np.r_[profile.range_m, LEAKAGE_RANGES_M],
            np.r_[profile.amplitude, amplitude],
            np.repeat([PULSE_M, LEAKAGE_PULSE_M], bins),
        )

    def _pattern(self, directions: np.ndarray) -> np.ndarray:
        """Two-way amplitude, which is one-way power: a patch antenna's cosine lobe."""
        forward = directions[:, 0].clip(1e-6, 1)
        across, upward = (
            np.log(0.5) / np.log(np.cos(np.radians(width / 2))) for width in self.beam_deg
        )
        share = directions[:, 1] ** 2 / (1 - forward**2 + 1e-9)
        return np.maximum(forward ** (upward + (across - upward) * share.clip(0, 1)), 0.015)


def _sources(scene: Scene, origin: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """Each echoing point, and its strength against a metal plane at the same range."""
    low, high = scene.room.low, scene.room.high
    ends = [
        ((high[0], low[1]), (high[0], high[1])),
        *(((low[0], y), (high[0], y)) for y in (low[1], high[1])),
    ]
    yield origin * [1, 1, 0], FLOOR_REFLECTION
    for panel in [*scene.panels, *(upright(start, end, (0, high[2])) for start, end in ends)]:
        if not panel.radar_reflection:
            continue
        point, share = _specular(panel, origin)
        yield point, panel.radar_reflection * share
        if panel.corner[2] == 0 and panel.up[2] > 0:
            # With the floor it makes a corner reflector, as if it stood on its mirror image.
            point, share = _specular(panel, origin * [1, 1, 0])
            yield point + [0, 0, 0.01], panel.radar_reflection * FLOOR_REFLECTION * 2 * share
    for scatterer in scene.scatterers:
        point = (
            np.r_[scatterer.position[:2], origin[2]] if scatterer.upright else scatterer.position
        )
        range_m = max(float(np.linalg.norm(point - origin)), 0.1)
        # Against a plane, a line falls off by the root of range and a point by range.
        spread = np.sqrt(range_m) if scatterer.upright else range_m
        yield (
            point + (origin - point) * scatterer.radius_m / range_m,
            np.sqrt(scatterer.cross_section_m2 / np.pi) / spread,
        )


def _specular(panel: Panel, origin: np.ndarray) -> tuple[np.ndarray, float]:
    """A rectangle's nearest point, and how much of the Fresnel zones about the foot it covers."""
    offset = origin - panel.corner
    zone_m = np.sqrt(WAVELENGTH_M * max(abs(offset @ panel.normal), 0.05)) / 2
    point, share = panel.corner, 1.0
    for edge in (panel.across, panel.up):
        length_m = np.sqrt(edge @ edge)
        foot_m = offset @ edge / length_m
        sines, cosines = fresnel(np.array([-foot_m, length_m - foot_m]) / zone_m)
        share *= np.hypot(sines[1] - sines[0], cosines[1] - cosines[0]) / np.sqrt(2)
        point = point + edge * min(max(foot_m / length_m, 0), 1)
    return point, share


def _transmission(panels: list[Panel], origin: np.ndarray, points: np.ndarray) -> np.ndarray:
    """What is left of each echo after the panels in its way."""
    corner, across, up = (
        np.array([getattr(panel, name) for panel in panels]).reshape(-1, 3)
        for name in ("corner", "across", "up")
    )
    normal, paths = np.cross(across, up), points - origin
    with np.errstate(divide="ignore", invalid="ignore"):
        share = ((corner - origin) * normal).sum(1) / (paths @ normal.T)
        crossing = origin + share[..., None] * paths[:, None] - corner
        blocked = (share > 0) & ((1 - share) * np.linalg.norm(paths, axis=1)[:, None] > 0.07)
        for edge in (across, up):
            place = (crossing * edge).sum(2) / (edge * edge).sum(1)
            blocked &= (place > 0) & (place < 1)
    passes = np.array(
        [THROUGH_GLASS if panel.glazing and not panel.glazing.mirror else 0.05 for panel in panels]
    )
    return np.where(blocked, passes, 1).prod(1)
