"""Shop windows, showcases and curtain walls from close up, with a corner of the frame in view."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.simulation import furniture, materials, room_tracer
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.interior import Interior, lamps
from transperceive_ros.simulation.joinery import Joinery
from transperceive_ros.simulation.materials import Material, Span, placed
from transperceive_ros.simulation.sample import Sample
from transperceive_ros.simulation.scene import Finish, Panel
from transperceive_ros.simulation.walls import photograph

VIEWS = 1
SIZES = [(288, 216), (320, 180), (224, 288)]


def samples(rng: np.random.Generator, assets: Assets) -> Iterator[Sample]:
    columns = rng.integers(1, 5)
    edges_m = (np.arange(columns + 1) - columns / 2) * rng.uniform(0.6, 1.6)
    sill_m = rng.uniform(0.04, 0.3) if rng.random() < 0.6 else rng.uniform(0.3, 1.1)
    levels_m = np.linspace(sill_m, rng.uniform(1.8, 2.5), rng.choice([2, 3, 4], p=[0.7, 0.2, 0.1]))
    y_m, z_m = (edges_m[0], edges_m[-1]), (levels_m[0], levels_m[-1])
    world_from_body = _viewpoint(rng, y_m, z_m)

    interior = Interior(rng, assets, world_from_body[:3, 3])
    thick_m, scene = rng.uniform(0.06, 0.3), interior.scene
    interior.wall_around(y_m, z_m[1] + 0.003, thick_m)  # clear of the frame's own face
    plinth = interior.wall if rng.random() < 0.5 else materials.trim(rng)
    scene.panels += plinth.block((-rng.choice([0, rng.uniform(0, 0.2)]), thick_m), y_m, (0, sill_m))
    scene.panels += _glazed_grid(rng, assets, edges_m, levels_m)
    behind = rng.choice(["showcase", "room", "photograph"], p=[0.4, 0.35, 0.25])
    if behind == "room":
        interior.room_behind(y_m)
    elif behind == "showcase":
        scene.panels += _showcase(rng, assets, y_m, z_m, thick_m)
    else:
        scene.panels.append(_backdrop(rng, assets, rng.uniform(0.8, 3), (-9, 9), (-3, 5)))

    camera = Camera.from_fov(*SIZES[rng.choice(3, p=[0.5, 0.25, 0.25])], rng.uniform(45, 75))
    yield photograph(rng, scene, world_from_body, False, room_tracer.render, camera, dark_share=0)


def _viewpoint(rng: np.random.Generator, y_m: Span, z_m: Span) -> np.ndarray:
    distance_m = rng.uniform(0.7, 2.4)
    inset_m = min(0.3 * distance_m * rng.random(), np.ptp([y_m, z_m], 1).min() / 2)
    y, z = (
        rng.choice([low + inset_m, rng.uniform(low, high), high - inset_m], p=[0.45, 0.25, 0.3])
        for low, high in (y_m, z_m)
    )
    drop_m = np.clip(rng.uniform(0.7, 1.7) - z, -0.7 * distance_m, 0.75 * distance_m)
    angles_deg = rng.normal(0, 6), np.degrees(np.arcsin(drop_m / distance_m)), rng.uniform(-55, 55)
    return poses.from_rpy((0, y, z), angles_deg) @ poses.from_rpy((-distance_m, 0, 0))


def _glazed_grid(
    rng: np.random.Generator, assets: Assets, edges_m: np.ndarray, levels_m: np.ndarray
) -> list[Panel]:
    """Where bays are left empty, the others mirror enough that an eye could tell them apart."""
    unfinished = len(edges_m) * len(levels_m) > 6 and rng.random() < 0.3
    joinery = Joinery(rng, assets, rng.random() < 0.6, coated=unfinished or rng.random() < 0.08)
    panels = joinery.frame(edges_m, levels_m[-1])[0]
    for z_m in levels_m[:-1]:
        panels += joinery.rail((edges_m[0], edges_m[-1]), (z_m, z_m + joinery.post_m))
    for y_m, z_m in product(pairwise(edges_m), pairwise(levels_m)):
        if not unfinished or rng.random() < 0.55:
            panels += joinery.pane(y_m, z_m)
    return panels


def _showcase(
    rng: np.random.Generator, assets: Assets, y_m: Span, z_m: Span, from_m: float
) -> list[Panel]:
    """A shallow box with its own lamps, and goods on its floor or on shelves."""
    x_m, y_m = (from_m, from_m + rng.uniform(0.35, 2)), (y_m[0] - 0.1, y_m[1] + 0.1)
    lining, ceiling_m = materials.cladding(rng, assets), z_m[1] + rng.uniform(0.03, 0.5)
    floor = lining if rng.random() < 0.5 else materials.flooring(rng, assets)
    panels = [floor.slab(x_m, y_m, z_m[0] - 0.02), lining.slab(x_m, y_m, ceiling_m)]
    panels += lamps(rng, x_m, y_m, ceiling_m, np.exp(rng.normal(0.5, 0.7)))
    panels += [lining.panel((from_m, y, 0), (x_m[1] - from_m, 0, 0), (0, 0, 3)) for y in y_m]
    pictured = rng.random() < 0.35
    panels.append(
        _backdrop(rng, assets, x_m[1], y_m, (0, 3))
        if pictured
        else lining.sheet(x_m[1], y_m, (0, 3))
    )
    shelves_m = np.arange(*z_m, rng.uniform(0.3, 0.5)) if rng.random() < 0.5 else [z_m[0]]
    goods = [Material(assets.photograph(rng), rng.uniform(0.3, 1)) for _ in range(4)]
    tallest_m = 0.28 if len(shelves_m) > 1 else 1.4
    for z in shelves_m:
        panels += floor.block((x_m[1] - 0.3, x_m[1]), y_m, (z - 0.02, z))
        for _ in range(rng.integers(2, 9)):
            half_m, tall_m = rng.uniform(0.15, (0.5, 1)) * tallest_m * (0.6, 1)
            thing = goods[rng.integers(4)].block((-0.05, 0.05), (-half_m, half_m), (z, z + tall_m))
            panels += placed(thing, x_m[1] - 0.17, rng.uniform(*y_m), rng.normal(0, 15))
    if x_m[1] - from_m > 1:
        for _ in range(rng.integers(3)):
            piece = (furniture.plant, furniture.chair)[rng.integers(2)](rng, assets)
            raised = [each.shifted(np.array([0, 0, z_m[0]])) for each in piece]
            panels += placed(raised, from_m + 0.8, rng.uniform(*y_m), 180)
    return panels


def _backdrop(rng: np.random.Generator, assets: Assets, x_m: float, y_m: Span, z_m: Span) -> Panel:
    lit = Finish(glow=float(np.exp(rng.normal(0.2, 0.6))))
    picture = Material(assets.photograph(rng), 1.5 + x_m * rng.uniform(0.6, 1.2), lit)
    return replace(picture.sheet(x_m, y_m[::-1], z_m), radar_reflection=0.0)
