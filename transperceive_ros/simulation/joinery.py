"""Frames, panes and door leaves, in one style. Each lies about the plane x = 0."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from transperceive_ros.simulation import materials
from transperceive_ros.simulation.assets import Assets, paint
from transperceive_ros.simulation.building import random_glazing
from transperceive_ros.simulation.materials import Material, Span
from transperceive_ros.simulation.radar_sensor import sheet_reflection
from transperceive_ros.simulation.scene import Panel, Scatterer


class Joinery:
    def __init__(
        self, rng: np.random.Generator, assets: Assets, polished: bool = False, coated: bool = False
    ) -> None:
        self._rng, self._assets, self._trim = rng, assets, materials.trim(rng)
        self._fittings = materials.steel(rng) if rng.random() < 0.7 else self._trim
        self.post_m = rng.uniform(0.03, 0.1) if rng.random() < 0.85 else 0.0
        self._deep_m = -rng.uniform(0.01, 0.05), rng.uniform(0.04, 0.14)
        self._rail_m = rng.choice([0.015, self.post_m, rng.uniform(0.05, 0.2)])
        self._stile_m = rng.uniform(0.04, 0.12) if self.post_m and rng.random() < 0.7 else 0.0
        self._echo = sheet_reflection(rng.uniform(0.004, 0.012))
        glazing = random_glazing(rng, "clear" if rng.random() < 0.85 else "tinted")
        if rng.random() < 0.15:  # clean, and before a much brighter room
            glazing = replace(glazing, reflection=0.02, haze=0 * glazing.haze)
        if polished:
            glazing = replace(glazing, reflection=glazing.reflection / 2, haze=0 * glazing.haze)
        if coated:  # against the sun
            passed, mirrored = rng.uniform(0.1, 0.6), rng.uniform(0.15, 0.6)
            glazing = replace(
                glazing, transmission=passed * glazing.transmission, reflection=mirrored
            )
        self._glazing = glazing

    def frame(self, edges_m: np.ndarray, top_m: float) -> tuple[list[Panel], list[Scatterer]]:
        half_m, panels, rebates = self.post_m / 2, [], []
        for y_m in edges_m if half_m else ():
            panels += self._trim.block(self._deep_m, (y_m - half_m, y_m + half_m), (0, top_m))
            cross_section_m2 = 10 ** self._rng.uniform(-2.6, -1)
            rebates.append(Scatterer(np.array([self._deep_m[0], y_m, 1]), cross_section_m2, True))
        span_m = edges_m[0] - half_m, edges_m[-1] + half_m
        return panels + self.rail(span_m, (top_m, top_m + self.post_m)), rebates

    def rail(self, y_m: Span, z_m: Span) -> list[Panel]:
        return self._trim.block(self._deep_m, y_m, z_m)

    def bottom_rail(self, y_m: Span) -> list[Panel]:
        return self.rail(y_m, (0, self._rail_m))

    def pane(self, y_m: Span, z_m: Span) -> list[Panel]:
        """Without a frame, it shows its cut edges, which look dark green."""
        edge = Material(paint(self._rng, np.array([0.1, 0.2, 0.17]) * self._rng.uniform(0.2, 2)))
        glass = replace(edge.sheet(0.02, y_m, z_m), texture=None, tile_m=None)
        panels = [replace(glass, glazing=self._glazing, radar_reflection=self._echo)]
        for y in () if self._stile_m else y_m:
            panels += edge.block((0.014, 0.026), (y - 0.004, y + 0.004), z_m)
        return panels

    def stickers(self, y_m: Span) -> list[Panel]:
        rng, panels = self._rng, []
        for layer in range(rng.choice(3, p=[0.6, 0.25, 0.15])):
            wide_m, tall_m = rng.uniform(0.1, 0.35, 2)
            y, z = y_m[0] + rng.random() * (y_m[1] - y_m[0] - wide_m), rng.uniform(0.9, 1.6)
            paper = materials.notice(rng, self._assets)
            panels.append(paper.sheet(0.012 - layer / 500, (y + wide_m, y), (z, z + tall_m)))
        return panels

    def leaf(self, width_m: float, tall_m: float, glazed: bool) -> list[Panel]:
        """From its hinge, at y = 0, to its handle, at y = `width_m`, which may be negative."""
        rng, x_m, side = self._rng, (0.0, 0.04), np.sign(width_m)
        if glazed:
            stile_m, kick_m = self._stile_m, self._stile_m * rng.uniform(1, 3)
            light_m = min(0, width_m) + stile_m, max(0, width_m) - stile_m
            panels = self.pane(light_m, (kick_m + 0.01, tall_m - stile_m)) + self.stickers(light_m)
            for y_m in ((0, side * stile_m), (width_m - side * stile_m, width_m)):
                panels += self._trim.block(x_m, y_m, (0.01, tall_m))
            rails_m = [(0.01, kick_m + 0.01), (tall_m - stile_m, tall_m), (0.95, 0.95 + stile_m)]
            for z_m in rails_m[: 2 + (rng.random() < 0.3)]:
                panels += self._trim.block(x_m, light_m, z_m)
            for z_m in () if stile_m else ((0.01, 0.07), (tall_m - 0.06, tall_m)):  # its pivots
                panels += self._fittings.block(x_m, (0, side * 0.17), z_m)
        else:
            face = (materials.timber, materials.lacquer, materials.steel)[rng.integers(3)](rng)
            panels = face.block(x_m, (side * 0.005, width_m - side * 0.005), (0.01, tall_m))
        return panels + self._handles(width_m - side * 0.08, side)

    def _handles(self, y_m: float, side: float) -> list[Panel]:
        """A pull or a lever, on both faces."""
        rng, panels = self._rng, []
        long_m, reach_m = (rng.uniform(0.3, 1.3), 0.03) if rng.random() < 0.6 else (0.025, 0.13)
        z_m = 1.05 - long_m / 2, 1.05 + long_m / 2
        for x_m in ((-0.06, -0.04), (0.08, 0.1)):
            panels += self._fittings.block(x_m, (y_m, y_m - side * reach_m), z_m)
        for z in (z_m[0], z_m[1] - 0.02):
            panels += self._fittings.block((-0.04, 0.08), (y_m, y_m - side * 0.02), (z, z + 0.02))
        return panels
