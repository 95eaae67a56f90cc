"""A crowded table from where an arm's camera is: near, from above, and often before a wall."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.sample import Sample
from transperceive_ros.simulation.table_setting import Setting
from transperceive_ros.simulation.tabletop import lens, photographs, viewpoint

VIEWS = 5


def samples(rng: np.random.Generator, assets: Assets) -> Iterator[Sample]:
    setting, headings_deg = Setting(rng, assets), (0, 360)
    if rng.random() < 0.45:
        setting.back_wall()
        headings_deg = (-85, 85)
    clear = rng.permutation([True] * rng.integers(9, 18) + [False] * rng.integers(3, 9))
    setting.lay(list(clear), 0.27)
    views = (
        (
            lens(rng, (50, 75)),
            viewpoint(rng, (0.42, 0.95), (22, 85 if view == 0 else 60), headings_deg),
        )
        for view in range(VIEWS)
    )
    return photographs(setting, views)
