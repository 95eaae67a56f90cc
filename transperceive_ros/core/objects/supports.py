"""The surface that an object stands on, from the sensor's depth around its base."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.settings import Settings

GUESSES, MAX_POINTS, MIN_POINTS = 48, 500, 25
ROUGHNESS_M = 0.003
LEVEL = np.cos(np.radians(25))


@dataclass(frozen=True)
class SupportPlane:
    """`rays @ slopes` is its inverse depth, in which stereo noise is the same at every range."""

    slopes: np.ndarray
    points: np.ndarray  # the rows and columns of the pixels that lie on it

    @property
    def down(self) -> np.ndarray:
        return poses.unit(self.slopes)

    @property
    def distance_m(self) -> float:
        return float(1 / poses.length(self.slopes))

    def is_level(self, up: np.ndarray | None) -> bool:
        """Nothing stands on a wall. Without the camera's mount, a wall looks like a table below."""
        return up is None or bool(-up @ self.down > LEVEL)

    def depth_m(self, rays: np.ndarray, rise: np.ndarray | float = 0) -> np.ndarray:
        """Depth of points whose height above the plane is `rise` times their depth."""
        inverse = rays @ self.slopes + rise * poses.length(self.slopes)
        return 1 / np.maximum(inverse, 1e-3)

    def rise(self, rays: np.ndarray, depth_m: np.ndarray) -> np.ndarray:
        return np.asarray((1 / depth_m - rays @ self.slopes) / poses.length(self.slopes))


def find_support(
    pixels: np.ndarray,
    rays: np.ndarray,
    depth_m: np.ndarray,
    base: np.ndarray,
    size_px: float,
    settings: Settings,
    up: np.ndarray | None = None,
) -> SupportPlane | None:
    """The plane through most of the measured `pixels` near `base`, all as (row, column).

    Where `up` is known, a table wins against a larger wall.
    """
    distance_px = poses.length(pixels - base)
    near = np.flatnonzero(distance_px < 4 * size_px)
    if len(near) < MIN_POINTS:
        return None
    near = near[:: len(near) // MAX_POINTS + 1]
    pixels, weights = pixels[near], 1 / (1 + (distance_px[near] / size_px) ** 2) ** 2
    rays, inverse = rays[tuple(pixels.T)].astype(float), 1 / depth_m[tuple(pixels.T)]
    slack = 2.5 * settings.depth.noise_at_1m_m + ROUGHNESS_M * inverse**2

    triples = np.random.default_rng(0).choice(len(pixels), (GUESSES, 3), p=weights / weights.sum())
    guesses = (np.linalg.pinv(rays[triples]) @ inverse[triples, None])[..., 0]
    # Closer fits count for more, so that a plane slanting from table to wall loses to either.
    fits = np.maximum(1 - ((guesses @ rays.T - inverse) / slack) ** 2, 0)
    level = 1 if up is None else np.where(-poses.unit(guesses) @ up > LEVEL, 3, 1)
    slopes = guesses[(level * (fits @ weights)).argmax()]
    for _ in range(2):
        on_it = abs(rays @ slopes - inverse) < slack
        slopes = np.linalg.lstsq(rays[on_it], inverse[on_it], rcond=None)[0]
    if on_it.sum() < MIN_POINTS or weights[on_it].sum() < 0.25 * weights.sum():
        return None
    return SupportPlane(slopes, pixels[on_it])
