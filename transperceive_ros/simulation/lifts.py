"""A lift, open and then closed. Its steel shines, and none of it is glass."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from transperceive_ros.simulation import materials
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.entrances import States, open_and_closed
from transperceive_ros.simulation.interior import Interior, lamps
from transperceive_ros.simulation.materials import Material, Span, placed
from transperceive_ros.simulation.sample import Sample
from transperceive_ros.simulation.scene import Panel, upright

VIEWS = 2
CAR_STARTS_M, CAR_HEIGHT_M = 0.36, 2.35


def samples(rng: np.random.Generator, assets: Assets) -> Iterator[Sample]:
    return open_and_closed(rng, assets, _build)


def _build(rng: np.random.Generator, assets: Assets, interior: Interior) -> tuple[Panel, States]:
    half_m, top_m, jamb_m = rng.uniform(0.4, 0.65), rng.uniform(2, 2.2), rng.uniform(0.04, 0.25)
    steel, outer_m = materials.steel(rng), half_m + jamb_m
    interior.wall_around((-outer_m, outer_m), top_m + jamb_m, 0.2)
    portal = steel if rng.random() < 0.8 else materials.trim(rng)
    panels = portal.block((-0.03, 0.2), (-outer_m, outer_m), (top_m, top_m + jamb_m))
    for side in (-1, 1):
        panels += portal.block((-0.03, 0.2), (side * half_m, side * outer_m), (0, top_m))
    for x_m in np.arange(0.18, CAR_STARTS_M, 0.045):  # the sill's grooves
        panels += steel.block((x_m, x_m + 0.035), (-half_m, half_m), (0, 0.006))
    panels.append(interior.floor.slab((0, 0.18), (-outer_m, outer_m), 0))
    call = _buttons(rng, steel, (0.95, 1.25), 2)
    panels += placed(call, 0, rng.choice([-1, 1]) * (outer_m + 0.15), 180)
    interior.scene.panels += panels + _car(rng, assets, half_m, steel)

    def doors(gap_m: float) -> list[Panel]:
        spans_m = [(side * gap_m, side * (half_m + 0.5)) for side in (-1, 1)]
        return [each for y_m in spans_m for each in steel.block((0.21, 0.35), y_m, (0.01, 2.3))]

    open_m = half_m * (1 if rng.random() < 0.7 else rng.uniform(0.5, 1))
    return upright((0.2, -open_m), (0.2, open_m), (0, top_m)), (doors(open_m), doors(0.004))


def _car(rng: np.random.Generator, assets: Assets, door_m: float, steel: Material) -> list[Panel]:
    half_m, deep_m = door_m + rng.uniform(0.05, 0.45), rng.uniform(1.2, 2.3)
    x_m, y_m = (CAR_STARTS_M, CAR_STARTS_M + deep_m), (-half_m, half_m)
    linings = [
        steel,
        materials.steel(rng, polished=True),
        materials.timber(rng),
        materials.lacquer(rng),
    ]
    lining = linings[rng.choice(4, p=[0.6, 0.15, 0.1, 0.15])]
    dark = replace(steel, texture=steel.texture * 0.15)
    panels = [materials.flooring(rng, assets).slab(x_m, y_m, 0), dark.slab((0.18, x_m[0]), y_m, 0)]
    panels.append(lining.slab((0.2, x_m[1]), y_m, CAR_HEIGHT_M))
    panels += lamps(rng, x_m, y_m, CAR_HEIGHT_M, np.exp(rng.normal(0.3, 0.6)))
    rail_m, strip_m = rng.uniform(0.8, 0.95), rng.uniform(0.3, 1.2)
    for x, y, facing_deg, long_m in (
        (x_m[1], 0, 180, 2 * half_m),
        (sum(x_m) / 2, -half_m, 90, deep_m),
        (sum(x_m) / 2, half_m, -90, deep_m),
    ):
        span_m = -long_m / 2, long_m / 2
        side = [dark.sheet(0, span_m, (0, CAR_HEIGHT_M))]
        edges_m = np.linspace(*span_m, int(long_m / strip_m) + 2)
        for start_m, end_m in pairwise(edges_m):
            side.append(lining.sheet(0.01, (start_m + 0.005, end_m - 0.005), (0.1, CAR_HEIGHT_M)))
        if rng.random() < 0.75:
            side += steel.block(
                (0.05, 0.08), (span_m[0] + 0.1, span_m[1] - 0.1), (rail_m, rail_m + 0.04)
            )
        if rng.random() < 0.3:
            side += _buttons(rng, steel, (1.0, 1.8), 6)
        elif rng.random() < 0.3:
            side.append(materials.notice(rng, assets).sheet(0.02, (-0.18, 0.18), (1.3, 1.8)))
        panels += placed(side, x, y, facing_deg)
    return panels


def _buttons(rng: np.random.Generator, steel: Material, z_m: Span, count: int) -> list[Panel]:
    panels, button = steel.block((0, 0.025), (-0.06, 0.06), z_m), materials.lacquer(rng)
    for z in np.linspace(*z_m, count + 2)[1:-1]:
        panels.append(button.sheet(0.028, (-0.018, 0.018), (z - 0.018, z + 0.018)))
    return panels
