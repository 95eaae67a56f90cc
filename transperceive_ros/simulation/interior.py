"""The rooms on each side of a wall in the plane x = 0, with their own lamps and furniture."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.simulation import furniture, materials
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.materials import Material, Span, placed
from transperceive_ros.simulation.scene import Panel, Room, Scene

REACH_M = 9.0  # of the floor, beyond which the panoramas show
ELBOW_ROOM_M = 0.7  # around the camera


class Interior:
    """It starts with the camera's side, which is a room or else open to a panorama."""

    def __init__(self, rng: np.random.Generator, assets: Assets, viewpoint: np.ndarray) -> None:
        self._rng, self._assets, self._viewpoint = rng, assets, viewpoint
        self.ceiling_m, self.wall = rng.uniform(2.65, 3.4), materials.cladding(rng, assets)
        self.floor = materials.flooring(rng, assets)
        self.half_width_m = abs(viewpoint[1]) + rng.uniform(1.6, 4)
        low, high = np.array([-REACH_M, -REACH_M, 0]), np.array([REACH_M, REACH_M, REACH_M])
        panoramas, yaws_rad = (assets.panorama(rng), assets.panorama(rng)), rng.uniform(0, 7, 2)
        brightness, light = float(np.exp(rng.normal(0.2, 0.6))), np.array([0, 0, 1.0])
        self.scene = Scene(
            Room(low, high, panoramas, viewpoint, tuple(yaws_rad), brightness, None, 0, light)
        )
        self.scene.panels.append(self.floor.slab((-REACH_M, 0), (-REACH_M, REACH_M), 0))
        if rng.random() < 0.6:
            across_m = -self.half_width_m, self.half_width_m
            self._room(rng.uniform(1, 3) - viewpoint[0], across_m, self.wall, 1.0, yaw_deg=180)

    def wall_around(self, y_m: Span, top_m: float, thick_m: float) -> None:
        """The wall itself, with a gap."""
        rng, x_m = self._rng, (0, thick_m)
        skirting = materials.trim(rng)
        self.scene.panels += self.wall.block(x_m, y_m, (top_m, self.ceiling_m))
        for side, edge_m in zip((-1, 1), y_m, strict=True):
            span_m = edge_m, side * max(self.half_width_m, abs(edge_m) + 0.2)
            self.scene.panels += self.wall.block(x_m, span_m, (0, self.ceiling_m))
            self.scene.panels += skirting.block((-0.012, 0), span_m, (0, 0.08))
            if rng.random() < 0.6:
                self._put(self._piece(), 0, edge_m + side * rng.uniform(1, 1.6), 180)
        if rng.random() < 0.2:  # something that stands before the gap
            place_m = rng.uniform((-1.8, y_m[0] - 0.5), (-0.9, y_m[1] + 0.5))
            self._put(self._standing(), place_m[0], place_m[1], rng.uniform(0, 360))

    def room_behind(self, y_m: Span) -> None:
        """A room at least as wide as the gap, or else the other panorama."""
        rng = self._rng
        floor = self.floor if rng.random() < 0.6 else materials.flooring(rng, self._assets)
        deep_m, enclosed = rng.uniform(1.8, 7), rng.random() < 0.65
        self.scene.panels.append(floor.slab((0, deep_m), (-REACH_M, REACH_M), 0))
        if enclosed:
            across_m = tuple(y_m + rng.exponential(1.2, 2) * (-1, 1) + (-0.1, 0.1))
            walls = self.wall if rng.random() < 0.4 else materials.cladding(rng, self._assets)
            brightness = np.exp(rng.normal(0, 0.8))
            self._room(deep_m, across_m, walls, brightness, yaw_deg=0)
        for _ in range(rng.integers(3)):
            place_m = rng.uniform((1.4, y_m[0] - 1), (deep_m, y_m[1] + 1))
            self._put(self._standing(), place_m[0], place_m[1], rng.uniform(0, 360))

    def _room(
        self, deep_m: float, y_m: Span, walls: Material, brightness: float, yaw_deg: float
    ) -> None:
        """From x = 0 to `deep_m`, then turned. One wall in five is left out, for a panorama."""
        rng, tall_m, (right_m, left_m) = self._rng, self.ceiling_m, y_m
        ceiling = materials.tiles(rng) if rng.random() < 0.3 else materials.plaster(rng)
        panels = [replace(ceiling, radar_reflection=0.0).slab((0, deep_m), y_m, tall_m)]
        panels += lamps(rng, (0, deep_m), y_m, tall_m, brightness)
        skirting = materials.trim(rng)
        for x_m, middle_m, facing_deg, long_m in (
            (deep_m, (right_m + left_m) / 2, 180, left_m - right_m),
            (deep_m / 2, right_m, 90, deep_m),
            (deep_m / 2, left_m, -90, deep_m),
        ):
            if rng.random() < 0.2:
                continue
            span_m = -long_m / 2, long_m / 2
            side = [walls.sheet(0, span_m, (0, tall_m)), skirting.sheet(0.012, span_m, (0, 0.08))]
            panels += placed(side, x_m, middle_m, facing_deg)
            pose = poses.from_rpy((0, 0, 0), (0, 0, yaw_deg))
            pose = pose @ poses.from_rpy((x_m, middle_m, 0), (0, 0, facing_deg))
            for along_m in np.arange(span_m[0] + 0.9, span_m[1] - 0.7, 1.6)[:4]:
                if rng.random() < 0.6:
                    place = poses.apply(pose, np.array([0, along_m, 0]))
                    self._put(self._piece(), place[0], place[1], yaw_deg + facing_deg)
        self.scene.panels += placed(panels, 0, 0, yaw_deg)

    def _piece(self) -> list[Panel]:
        hangs = self._rng.random() < 0.45
        return furniture.hanging(self._rng, self._assets) if hangs else self._standing()

    def _standing(self) -> list[Panel]:
        piece = furniture.STANDING[self._rng.integers(len(furniture.STANDING))]
        return piece(self._rng, self._assets)

    def _put(self, piece: list[Panel], x_m: float, y_m: float, yaw_deg: float) -> None:
        piece = placed(piece, x_m, y_m, yaw_deg)
        offsets = np.array([panel.corner for panel in piece]) - self._viewpoint
        if poses.length(offsets[:, :2]).min() > ELBOW_ROOM_M:
            self.scene.panels += piece


def lamps(
    rng: np.random.Generator, x_m: Span, y_m: Span, ceiling_m: float, brightness: float
) -> list[Panel]:
    """A grid of spots, tubes or panels. A white wall under them has about `brightness` / 2."""
    extent_m = np.ptp([x_m, y_m], 1)
    counts = np.ceil(extent_m / rng.uniform(1.2, 2.4)).astype(int)
    pitch_m = extent_m / counts
    size_m = np.minimum(rng.choice([(0.15, 0.15), (0.12, 1.2), (0.6, 0.6)]), 0.8 * pitch_m)
    lamp = materials.lamp(rng, 0.6 * brightness * pitch_m.prod() / size_m.prod())
    corners_m = (
        (x_m[0], y_m[0]) + (np.array(cell) + 0.5) * pitch_m - size_m / 2
        for cell in product(*map(range, counts))
    )
    return [
        lamp.slab((x, x + size_m[0]), (y, y + size_m[1]), ceiling_m - 0.02) for x, y in corners_m
    ]
