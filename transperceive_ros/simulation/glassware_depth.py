"""What a D435 makes of glassware: true, seen through, bent or missing, in any mix of patches."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from scipy.special import ndtr

from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.simulation.depth_sensor import DepthSensor, shadowed, smooth_noise

BASELINE_M = 0.05


@dataclass(frozen=True)
class Response:
    """Of each object, by its number. A material behaves alike from view to view."""

    true_share: np.ndarray
    hole_share: np.ndarray  # the rest is seen through
    bend: np.ndarray  # how far that lies towards the true surface, from 0 to 1

    @classmethod
    def random(cls, rng: np.random.Generator, count: int) -> Response:
        true, holes, _ = rng.dirichlet([0.35, 0.6, 0.5], count).T
        return cls(true, holes, rng.random(count) * (rng.random(count) < 0.35))


def measure_glassware(
    true_m: np.ndarray,
    behind_m: np.ndarray,
    instances: np.ndarray,
    shiny: np.ndarray,
    response: Response,
    camera: Camera,
    rng: np.random.Generator,
) -> np.ndarray:
    """`behind_m` is the first opaque surface, be it a cap or a label."""
    field = partial(smooth_noise, rng, camera.size)
    true_m, behind_m = np.minimum(true_m, 50), np.minimum(behind_m, 50)
    clear, patch = true_m < behind_m, patches(rng, camera.size)
    bend = (response.bend[instances] * (1 + 0.4 * field(12))).clip(0, 1)
    through_m = (1 + rng.uniform(0, 0.03) * field(10)) / (bend / true_m + (1 - bend) / behind_m)
    seen_m = np.where(clear & (patch > response.true_share[instances]), through_m, true_m)
    # A matching window gives its nearest surface to the pixels beside it.
    seen_m = np.where(field(14) > rng.uniform(-1, 2), cv2.erode(seen_m, np.ones((3, 3))), seen_m)

    lost = clear & (patch > 1 - response.hole_share[instances])
    lost |= shiny & (patch < rng.uniform(0, 0.7))
    lost |= field(5) > rng.choice([3, 1.6, 0.7], p=[0.6, 0.3, 0.1])  # a dark or glossy table
    # Rims scatter the projector's dots, and glass casts a shadow even where it is seen through.
    rims = cv2.morphologyEx(instances, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    rims |= shadowed(camera.fx * BASELINE_M / true_m)
    failure = np.maximum(lost, rng.uniform(0, 0.7) * rims)
    sensor = DepthSensor(BASELINE_M, rng.uniform(0.08, 0.2), rng.normal(1, 0.003), 4.0)
    return sensor.measure(seen_m.astype(np.float32), failure, camera, rng)


def patches(rng: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
    """Smooth, and spread evenly from 0 to 1, so that a threshold selects that share of it."""
    field = smooth_noise(rng, size, int(size[0] * rng.uniform(0.01, 0.06)) + 1)
    return np.asarray(ndtr(field / field.std()))
