"""A way into a room, beside panes or alone. Each scene is shown open, and then closed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.simulation import room_tracer
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.interior import Interior
from transperceive_ros.simulation.joinery import Joinery
from transperceive_ros.simulation.materials import Span, placed
from transperceive_ros.simulation.sample import Sample
from transperceive_ros.simulation.scene import Panel, Scene, upright
from transperceive_ros.simulation.walls import photograph

VIEWS = 2
States = tuple[list[Panel], list[Panel]]  # what only the open scene has, and only the closed one


def samples(rng: np.random.Generator, assets: Assets) -> Iterator[Sample]:
    return open_and_closed(rng, assets, _build)


def open_and_closed(
    rng: np.random.Generator,
    assets: Assets,
    build: Callable[[np.random.Generator, Assets, Interior], tuple[Panel, States]],
) -> Iterator[Sample]:
    """Two views with one camera, exposure and noise. `build` gives the gap and its two states."""
    mobile = rng.random() < 0.5  # else a hand-held camera, or one on a tall robot
    aim = poses.from_rpy((0, rng.normal(0, 0.3), 0), (0, 0, np.clip(rng.normal(0, 22), -55, 55)))
    height_m = rng.uniform(0.25, 0.9) if mobile else rng.uniform(1, 1.7)
    tilt_deg = rng.normal(0, (0, 3, 6) if mobile else (3, 8, 6))
    world_from_body = aim @ poses.from_rpy((-rng.uniform(1.1, 4), 0, height_m), tilt_deg)

    interior = Interior(rng, assets, world_from_body[:3, 3])
    gap, states = build(rng, assets, interior)
    scene, seed = interior.scene, rng.integers(2**32)
    for panels, openings in zip(states, ([gap], []), strict=True):
        shown = Scene(scene.room, scene.panels + panels, scene.scatterers, openings)
        alike = np.random.default_rng(seed)
        yield photograph(alike, shown, world_from_body, mobile, room_tracer.render)


def _build(rng: np.random.Generator, assets: Assets, interior: Interior) -> tuple[Panel, States]:
    joinery, scene = Joinery(rng, assets), interior.scene
    kind = rng.choice(["bay", "hinged", "sliding"], p=[0.35, 0.45, 0.2])
    leaves = 1 if kind == "bay" else rng.choice([1, 2], p=[0.7, 0.3])
    half_m, top_m = leaves * rng.uniform(0.38, 0.55), rng.uniform(2, 2.5)
    right, left = (rng.choice(4, p=[0.35, 0.35, 0.2, 0.1]) for _ in range(2))
    bay_m = 2 * half_m if kind == "bay" else rng.uniform(0.4, 1.3)
    edges_m = np.r_[
        -half_m - bay_m * np.arange(right, -1, -1), half_m + bay_m * np.arange(left + 1)
    ]

    interior.wall_around((edges_m[0], edges_m[-1]), top_m, rng.uniform(0.1, 0.3))
    interior.room_behind((edges_m[0], edges_m[-1]))
    frame, rebates = joinery.frame(edges_m, top_m)
    scene.panels += frame
    scene.scatterers += rebates
    sill_m = rng.uniform(0.3, 1) * (kind != "bay" and rng.random() < 0.2)
    transom_m = rng.uniform(0.8, 1.9) if rng.random() < 0.25 else None
    for number, y_m in enumerate(pairwise(edges_m)):
        if number != right:
            scene.panels += joinery.pane(y_m, (sill_m, top_m)) + joinery.stickers(y_m)
            scene.panels += interior.wall.block((0, 0.1), y_m, (0, sill_m))
            scene.panels += joinery.bottom_rail(y_m)
            if transom_m:
                scene.panels += joinery.rail(y_m, (transom_m, transom_m + joinery.post_m))

    y_m = -half_m, half_m
    gap = upright((0, -half_m), (0, half_m), (0, top_m))
    if kind != "bay":
        return gap, _door(rng, joinery, y_m, top_m, leaves, hinged=kind == "hinged")
    # Here the two states differ in the pane alone, and perhaps in the rail that holds it.
    rail, stays = joinery.bottom_rail(y_m), rng.random() < 0.3
    return gap, (rail * stays, rail + joinery.pane(y_m, (0, top_m)))


def _door(
    rng: np.random.Generator, joinery: Joinery, y_m: Span, top_m: float, leaves: int, hinged: bool
) -> States:
    opened, closed = [], []
    glazed, inwards = rng.random() < 0.7, rng.choice([-1, 1], p=[0.35, 0.65])
    width_m = (y_m[1] - y_m[0] - joinery.post_m) / leaves
    for side in rng.permutation([-1, 1])[:leaves]:
        leaf, hinge_m = joinery.leaf(-side * width_m, top_m, glazed), side * width_m * leaves / 2
        closed += placed(leaf, 0, hinge_m)
        if hinged:
            opened += placed(leaf, 0, hinge_m, side * inwards * rng.uniform(65, 100))
        else:
            opened += placed(leaf, 0.2 * inwards, hinge_m + side * width_m * rng.uniform(0.8, 1))
    return opened, closed
