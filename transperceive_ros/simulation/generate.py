"""Seeded datasets. A scene depends on its split and number alone, so runs resume and shard."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path

import numpy as np

from transperceive_ros.simulation.assets import Assets

SPLITS = ("train", "val", "test")


def generate_scene(kind: str, assets_folder: Path, out: Path, split: str, number: int) -> None:
    """Render one scene into `out/split`, unless it is there. `kind` names a module here."""
    scenes = import_module(f"transperceive_ros.simulation.{kind}")
    names = [f"{kind}_{number:06d}_{view}" for view in range(scenes.VIEWS)]
    if (out / split / "images" / f"{names[-1]}.jpg").exists():
        return
    rng = np.random.default_rng([SPLITS.index(split), number])
    assets = Assets(assets_folder, held_out=split != "train")
    for name, sample in zip(names, scenes.samples(rng, assets), strict=True):
        sample.save(out / split, name)
