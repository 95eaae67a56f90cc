"""The gap that a robot is about to drive through, as often glazed as open."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.building import Builder, row_of_bays
from transperceive_ros.simulation.sample import Sample
from transperceive_ros.simulation.walls import photograph

VIEWS = 1


def samples(rng: np.random.Generator, assets: Assets) -> Iterator[Sample]:
    aim = poses.from_rpy((0, rng.normal(0, 0.2), 0), (0, 0, rng.uniform(-40, 40)))
    position_m = (-rng.uniform(0.6, 3.2), 0, rng.uniform(0.25, 1))
    world_from_body = aim @ poses.from_rpy(position_m, (0, rng.normal(2, 3), 0))

    count, kind = rng.choice([1, 2, 3], p=[0.6, 0.15, 0.25]), rng.choice(["open", "clear"])
    bays = row_of_bays([kind] * count, np.full(count, rng.uniform(0.8, 1.7)), count // 2)
    builder = Builder(rng, assets, rng.uniform(4, 8), world_from_body[:3, 3])
    builder.partition(bays, rng.uniform(0.03, 0.12) * (rng.random() < 0.8), 0, rng.uniform(2, 2.7))
    if rng.random() < 0.5:
        x_m, y_m = rng.uniform(0.6, 3), rng.uniform(-2, 2)
        (builder.pole if rng.random() < 0.5 else builder.furniture)(x_m, y_m)
    yield photograph(rng, builder.scene, world_from_body, mobile=True)
