"""Vessels as surfaces of revolution, standing on z = 0."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

# Height range in metres, radius range as a share of the height, and the outline as
# (share of the height, share of the radius) from the base up.
SHAPES = {
    "tumbler": ((0.06, 0.15), (0.25, 0.5), [(0, 0.75), (0.5, 0.88), (1, 1)]),
    "beaker": ((0.05, 0.15), (0.3, 0.55), [(0, 0.95), (0.05, 1), (0.93, 1), (1, 1.08)]),
    "bowl": ((0.03, 0.07), (0.7, 1.2), [(0, 0.5), (0.3, 0.82), (1, 1)]),
    "bottle": (
        (0.11, 0.28),
        (0.13, 0.24),
        [(0, 0.88), (0.04, 1), (0.66, 1), (0.86, 0.42), (1, 0.42)],
    ),
    "jar": ((0.05, 0.15), (0.3, 0.6), [(0, 0.9), (0.08, 1), (0.75, 1), (0.88, 0.75), (1, 0.75)]),
    "canister": ((0.06, 0.2), (0.22, 0.55), [(0, 0.97), (0.04, 1), (0.9, 1), (1, 1.03)]),
    "pebble": ((0.025, 0.06), (0.6, 1.3), [(0, 0.7), (0.2, 0.95), (0.6, 1), (1, 0.6)]),
    "flask": ((0.09, 0.2), (0.25, 0.38), [(0, 0.92), (0.08, 1), (0.7, 0.3), (1, 0.32)]),
    "vial": ((0.04, 0.12), (0.1, 0.25), [(0, 0.9), (0.05, 1), (0.8, 1), (0.88, 0.7), (1, 0.7)]),
    "bulb": ((0.05, 0.14), (0.4, 0.6), [(0, 0.4), (0.15, 0.8), (0.45, 1), (0.8, 0.75), (1, 0.3)]),
    "wine_glass": (
        (0.13, 0.22),
        (0.16, 0.26),
        [(0, 0.8), (0.04, 0.12), (0.42, 0.1), (0.52, 0.7), (0.7, 1), (1, 0.78)],
    ),
}
# No training scene has these.
HELD_OUT_SHAPES = {
    "carafe": ((0.14, 0.25), (0.18, 0.28), [(0, 0.8), (0.25, 1), (0.7, 0.42), (1, 0.62)]),
    "boiling_flask": (
        (0.09, 0.2),
        (0.25, 0.33),
        [(0, 0.45), (0.1, 0.8), (0.3, 1), (0.5, 0.75), (0.62, 0.3), (1, 0.3)],
    ),
    "goblet": (
        (0.09, 0.16),
        (0.26, 0.36),
        [(0, 0.75), (0.07, 0.2), (0.22, 0.2), (0.4, 0.85), (1, 1)],
    ),
    "waisted_glass": ((0.08, 0.19), (0.2, 0.33), [(0, 0.8), (0.3, 0.68), (0.75, 1), (1, 0.92)]),
    "tub": ((0.035, 0.08), (0.55, 1.0), [(0, 0.85), (0.85, 0.94), (0.9, 1), (1, 1)]),
    "tube": ((0.07, 0.16), (0.09, 0.15), [(0, 0.5), (0.12, 1), (1, 1)]),
}


@dataclass(frozen=True)
class Vessel:
    z_m: np.ndarray
    radius_m: np.ndarray
    section: np.ndarray  # (n, 2) outline of the cross-section at unit radius

    @classmethod
    def random(cls, rng: np.random.Generator, shape: str, max_height_m: float = 1.0) -> Vessel:
        heights_m, slenderness, outline = (SHAPES | HELD_OUT_SHAPES)[shape]
        height_m = min(rng.uniform(*heights_m), max_height_m * rng.uniform(0.6, 1))
        levels, radii = np.array(outline).T
        share = np.linspace(0, 1, 48)
        radius = PchipInterpolator(levels, radii * rng.uniform(0.92, 1.08, len(radii)))(share)
        if rng.random() < 0.25:  # ribs, as on a water bottle
            radius *= 1 + 0.035 * np.sin(share * rng.uniform(25, 60))
        angle = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        circle = np.stack([np.cos(angle), np.sin(angle)], 1)
        squareness = rng.choice([2, 4, 10], p=[0.62, 0.14, 0.24])
        section = circle / np.linalg.norm(circle, squareness, axis=1, keepdims=True)
        section[:, 0] *= rng.choice([1, rng.uniform(0.55, 1)], p=[0.8, 0.2])
        if rng.random() < 0.15:  # flutes
            section *= (
                1 + rng.uniform(0.02, 0.18) * np.cos(angle * rng.choice([5, 6, 8, 12]))[:, None]
            )
        return cls(share * height_m, radius * height_m * rng.uniform(*slenderness), section)

    def skin(
        self, low: float = 0, high: float = 1, swell_m: float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The outer surface between two shares of the height, closed at the lower one."""
        rings = slice(int(low * len(self.z_m)), int(high * len(self.z_m)))
        z, radius = self.z_m[rings], self.radius_m[rings] + swell_m
        return self._revolve(np.r_[z[0], z[0], z], np.r_[0, radius[0] * 0.97, radius])

    def closed(self) -> tuple[np.ndarray, np.ndarray]:
        """The skin, with a flat top."""
        z, radius = self.z_m, self.radius_m
        ends = 0.97 * radius[[0, -1]]
        return self._revolve(np.r_[0, 0, z, z[-1], z[-1]], np.r_[0, ends[0], radius, ends[1], 0])

    def cap(self) -> tuple[np.ndarray, np.ndarray]:
        top, radius = self.z_m[-1] + 0.002, self.radius_m[-1] + 0.002
        z = np.array([top - 0.015, top - 0.001, top, top])
        return self._revolve(z, radius * np.array([1, 1, 0.95, 0]))

    def solid(self, wall_m: float, floor: float) -> tuple[np.ndarray, np.ndarray]:
        """A closed body, hollow above the share `floor` of its height: a thick base, or water."""
        inner = slice(None, max(int(floor * len(self.z_m)), 1) - 1, -1)
        inner_z, inner_radius = self.z_m[inner], np.maximum(self.radius_m[inner] - wall_m, 1e-4)
        return self._revolve(
            np.r_[0, 0, self.z_m, inner_z, inner_z[-1], inner_z[-1]],
            np.r_[
                0, self.radius_m[0] * 0.97, self.radius_m, inner_radius, inner_radius[-1] * 0.95, 0
            ],
        )

    def _revolve(self, z_m: np.ndarray, radius_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        around = len(self.section)
        xy = np.maximum(radius_m, 1e-5)[:, None, None] * self.section
        vertices = np.dstack([xy, np.repeat(z_m[:, None], around, 1)]).reshape(-1, 3)
        a = np.arange((len(z_m) - 1) * around).reshape(-1, around)
        b = np.roll(a, -1, 1)
        faces = np.stack([a, b, b + around, a, b + around, a + around], -1).reshape(-1, 3)
        return vertices, faces
