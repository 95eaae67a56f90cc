"""A camera on a wrist moves along an arc over one table: posed sequences, to score tracking on."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.sample import Sample
from transperceive_ros.simulation.table_setting import Setting
from transperceive_ros.simulation.tabletop import aimed, photographs

VIEWS = 10
CAMERA = Camera.from_fov(640, 360, 69)  # a D435's colour camera


def samples(rng: np.random.Generator, assets: Assets) -> Iterator[Sample]:
    setting = Setting(rng, assets)
    setting.lay([True] * rng.integers(4, 13) + [False] * rng.integers(1, 6), 0.2)
    headings_deg = rng.uniform(0, 360) + np.linspace(0, rng.uniform(40, 140), VIEWS)
    elevations_deg = np.linspace(rng.uniform(25, 60), rng.uniform(25, 60), VIEWS)
    distances_m = np.linspace(rng.uniform(0.55, 0.9), rng.uniform(0.55, 0.9), VIEWS)
    views = (
        (CAMERA, aimed((*rng.normal(0, 0.01, 2), 0.05), (rng.normal(0, 2), *angles_deg), range_m))
        for *angles_deg, range_m in zip(elevations_deg, headings_deg, distances_m, strict=True)
    )
    return photographs(setting, views)
