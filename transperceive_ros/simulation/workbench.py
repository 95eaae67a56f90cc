"""A crowded table from where an arm's camera is: near, from above, and often before a wall."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.simulation import pathtracer as pt
from transperceive_ros.simulation import tabletop
from transperceive_ros.simulation.assets import Assets, paint
from transperceive_ros.simulation.sample import Sample

VIEWS = 5


def samples(rng: np.random.Generator, assets: Assets) -> Iterator[Sample]:
    setting, headings_deg = tabletop.Setting(tabletop.table(rng, assets)), (0, 360)
    if rng.random() < 0.45:
        wall = poses.from_rpy((rng.uniform(0.38, 0.6), 0, 0), (0, 90, 0))
        finish = pt.surface(pt.bitmap(paint(rng)))
        setting.furniture.append(pt.primitive("rectangle", wall, (0.7, 1.2, 1), finish))
        headings_deg = (-85, 85)
    clear = rng.permutation([True] * rng.integers(9, 18) + [False] * rng.integers(3, 9))
    tabletop.lay(rng, assets, setting, list(clear), 0.27)
    views = (
        (
            Camera.from_fov(*tabletop.SIZE, rng.uniform(55, 75)),
            tabletop.viewpoint(rng, (0.42, 0.95), (22, 85 if view == 0 else 60), headings_deg),
        )
        for view in range(VIEWS)
    )
    for sample in tabletop.photographs(rng, assets, setting, views):
        # More glass leaves fewer paths a pixel, and real glass has no speckle.
        strength = rng.uniform(3, 8)
        colour = cv2.fastNlMeansDenoisingColored(sample.colour, None, strength, strength, 5, 11)
        yield replace(sample, colour=colour)
