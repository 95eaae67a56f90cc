"""Furniture and wall fittings. Each has its back at x = 0, faces +x, and is centred on y = 0."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.simulation import materials
from transperceive_ros.simulation.assets import Assets, paint, random_colour
from transperceive_ros.simulation.materials import Material, placed
from transperceive_ros.simulation.scene import Finish, Panel

Piece = Callable[[np.random.Generator, Assets], list[Panel]]


def table(rng: np.random.Generator, assets: Assets) -> list[Panel]:
    deep_m, half_m = rng.uniform(0.55, 0.9), rng.uniform(0.35, 0.8)
    panels = _board(rng).block((0, deep_m), (-half_m, half_m), (0.71, 0.75))
    panels += _legs(materials.trim(rng), deep_m, half_m, 0.71)
    for _ in range(rng.integers(4)):
        x_m, y_m = rng.uniform((0, -half_m), (deep_m - 0.2, half_m - 0.2))
        long_m, wide_m, tall_m = rng.uniform(0.04, (0.2, 0.3, 0.35))
        thing = Material(assets.texture(rng), 0.4)
        panels += thing.block((x_m, x_m + long_m), (y_m, y_m + wide_m), (0.75, 0.75 + tall_m))
    seat = chair(rng, assets)
    for y_m in np.arange(0.3 - half_m, half_m - 0.2, 0.6)[: rng.integers(3)]:
        panels += placed(seat, deep_m + 0.3, y_m, rng.normal(180, 20))
    return panels


def chair(rng: np.random.Generator, _: Assets) -> list[Panel]:
    cloth, frame = Material(paint(rng, random_colour(rng) * 0.6)), materials.trim(rng)
    panels = cloth.block((0, 0.44), (-0.22, 0.22), (0.42, 0.47))
    panels += cloth.block((0, 0.04), (-0.22, 0.22), (rng.uniform(0.47, 0.65), rng.uniform(0.8, 1)))
    for y_m in (-0.22, 0.2):
        panels += frame.block((-0.01, 0.01), (y_m, y_m + 0.02), (0.42, 0.8))
    return panels + _legs(frame, 0.44, 0.22, 0.42)


def sofa(rng: np.random.Generator, assets: Assets) -> list[Panel]:
    cloth, half_m = Material(assets.texture(rng), 0.7), rng.uniform(0.4, 0.9)
    panels = cloth.block((0, 0.8), (-half_m, half_m), (0.06, 0.42))
    panels += cloth.block((0, 0.22), (-half_m, half_m), (0.42, 0.85))
    for side in (-1, 1):
        panels += cloth.block((0, 0.82), (side * half_m, side * (half_m + 0.15)), (0.06, 0.6))
    return panels


def cabinet(rng: np.random.Generator, _: Assets) -> list[Panel]:
    """Its fronts may shine like glass."""
    front = materials.steel(rng) if rng.random() < 0.2 else _board(rng)
    count, tall_m, grip = rng.integers(1, 4), rng.choice([0.85, 1.3, 2.0]), materials.trim(rng)
    half_m = 0.25 * count
    panels = front.block((0, 0.45), (-half_m, half_m), (0, tall_m))
    rows_m = np.linspace(0.08, tall_m, rng.integers(2, 5))
    for y_m, row in product(np.arange(count) / 2 - half_m, range(1, len(rows_m))):
        top_m = rows_m[row] - 0.01
        panels += front.block((0.45, 0.47), (y_m + 0.01, y_m + 0.49), (rows_m[row - 1], top_m))
        panels += grip.block((0.48, 0.5), (y_m + 0.15, y_m + 0.35), (top_m - 0.1, top_m - 0.08))
    return panels


def shelves(rng: np.random.Generator, _: Assets) -> list[Panel]:
    wood, half_m = _board(rng), rng.uniform(0.35, 0.7)
    levels_m = np.arange(0.05, rng.uniform(1, 2.1), 0.36)
    covers = [Material(paint(rng)) for _ in range(5)]
    panels = []
    for y_m in (-half_m - 0.02, half_m):
        panels += wood.block((0, 0.32), (y_m, y_m + 0.02), (0, levels_m[-1] + 0.02))
    for z_m in levels_m:
        panels += wood.block((0, 0.32), (-half_m, half_m), (z_m, z_m + 0.02))
        for y_m in np.arange(-half_m, rng.uniform(-half_m, half_m - 0.1), 0.1):
            top_m, cover = z_m + rng.uniform(0.15, 0.32), covers[rng.integers(len(covers))]
            panels += cover.block((0.02, 0.26), (y_m, y_m + 0.09), (z_m + 0.02, top_m))
    return panels


def plant(rng: np.random.Generator, _assets: Assets) -> list[Panel]:
    panels = materials.lacquer(rng).block((0.15, 0.45), (-0.15, 0.15), (0, 0.35))
    green = Material(paint(rng, np.array([0.06, 0.2, 0.04]) * rng.uniform(0.4, 1.4)))
    tall_m, leaf_m = rng.uniform(0.7, 1.7), rng.uniform(0.05, 0.15)
    for _ in range(90):
        place = (*rng.normal((0.3, 0), 0.1), rng.uniform(0.35, tall_m))
        leaf = green.panel((0, 0, 0), (leaf_m, leaf_m / 2, 0), (leaf_m / 4, -leaf_m / 2, 0))
        panels.append(leaf.moved(poses.from_rpy(place, rng.uniform(-180, 180, 3))))
    return panels


def hanging(rng: np.random.Generator, assets: Assets) -> list[Panel]:
    """A whiteboard, a screen or a picture."""
    kind = rng.choice(["whiteboard", "screen", "picture"], p=[0.3, 0.2, 0.5])
    face = materials.whiteboard(rng) if kind == "whiteboard" else materials.notice(rng, assets)
    if kind == "screen":
        shown = face.texture * rng.choice([0.02, 1.0])
        face = replace(face, texture=shown, finish=Finish(0.04, (0.008, 0.008)))
    half_m, bottom_m = rng.uniform(0.2, 0.5 if kind == "picture" else 0.9), rng.uniform(0.8, 1.3)
    top_m = bottom_m + rng.uniform(0.45, 1.1)
    frame = materials.trim(rng).block(
        (0, 0.03), (-half_m - 0.025, half_m + 0.025), (bottom_m - 0.025, top_m + 0.025)
    )
    return [*frame, face.sheet(0.032, (-half_m, half_m), (bottom_m, top_m))]


def _board(rng: np.random.Generator) -> Material:
    return materials.timber(rng) if rng.random() < 0.5 else materials.lacquer(rng)


def _legs(material: Material, deep_m: float, half_m: float, tall_m: float) -> list[Panel]:
    leg = material.block((-0.015, 0.015), (-0.015, 0.015), (0, tall_m))
    feet = product((0.03, deep_m - 0.03), (0.03 - half_m, half_m - 0.03))
    return [panel for foot in feet for panel in placed(leg, *foot)]


STANDING: tuple[Piece, ...] = (table, table, chair, sofa, cabinet, cabinet, shelves, plant)
