"""The scenes of `walls`, labelled for MODEST: a pane, or a hole in depth, is not glassware."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from transperceive_ros.simulation import walls
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.sample import Sample

VIEWS = walls.VIEWS


def samples(rng: np.random.Generator, assets: Assets) -> Iterator[Sample]:
    for sample in walls.samples(rng, assets):
        yield replace(sample, mask=np.zeros_like(sample.mask), prior=None)
