"""Windows and shop fronts from close up, where only part of a frame tells glass from a picture."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.building import Builder, row_of_bays
from transperceive_ros.simulation.sample import Sample
from transperceive_ros.simulation.scene import box
from transperceive_ros.simulation.walls import photograph

VIEWS = 1


def samples(rng: np.random.Generator, assets: Assets) -> Iterator[Sample]:
    count, sill_m, top_m = rng.integers(1, 4), rng.uniform(0.15, 1), rng.uniform(1.9, 2.8)
    kind = rng.choice(
        ["clear", "tinted", "poster", "screen", "door"], p=[0.7, 0.06, 0.1, 0.07, 0.07]
    )
    bays = row_of_bays([kind] * count, np.full(count, rng.uniform(0.6, 2)), 0)

    # Look at a point near the frame, so that both glass and its surround are in view.
    y_m = rng.choice([bays[0].start_m, bays[-1].end_m, 0]) + rng.normal(0, 0.25)
    z_m = rng.choice([sill_m + 0.2, top_m - 0.3, (sill_m + top_m) / 2])
    distance_m = rng.uniform(0.6, 2.2)
    pitch_deg = np.degrees(np.arctan2(rng.uniform(0.9, 1.7) - z_m, distance_m))
    aim = poses.from_rpy((0, y_m, z_m), (rng.normal(0, 6), pitch_deg, rng.uniform(-50, 50)))
    world_from_body = aim @ poses.from_rpy((-distance_m, 0, 0))

    builder = Builder(rng, assets, 8, world_from_body[:3, 3])
    builder.partition(bays, rng.uniform(0.03, 0.16) * (rng.random() < 0.85), sill_m, top_m)
    scene, finish, deep_m = builder.scene, assets.texture(rng), rng.uniform(0.03, 0.25)
    start_m, end_m = bays[0].start_m - 0.08, bays[-1].end_m + 0.08
    if rng.random() < 0.6:  # a ledge, and perhaps a reveal on each side
        scene.panels += box((-deep_m, 0), (start_m, end_m), (sill_m - 0.06, sill_m), finish)
        for y in (start_m - 0.2, end_m) if rng.random() < 0.5 else ():
            scene.panels += box((-deep_m, 0), (y, y + 0.2), (0, 3), finish)
    # By day, and before a lit shop, the far side outshines every reflection.
    scene.room = replace(scene.room, far_brightness=float(np.exp(rng.normal(0.8, 0.8))))
    yield photograph(rng, scene, world_from_body, mobile=False)
