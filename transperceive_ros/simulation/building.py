"""Random rooms, partitions and furniture."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from transperceive_ros.simulation.assets import Assets, noise, paint, random_colour
from transperceive_ros.simulation.radar_sensor import sheet_reflection
from transperceive_ros.simulation.scene import (
    Glazing,
    Panel,
    Room,
    Scatterer,
    Scene,
    box,
    column,
    upright,
)

GLAZED = ("clear", "tinted", "frosted", "mirror")
CEILING_M = 3.0


@dataclass(frozen=True)
class Bay:
    """`kind` is one of GLAZED, or open, wall, door, poster or screen."""

    kind: str
    start_m: float
    end_m: float


class Builder:
    def __init__(
        self, rng: np.random.Generator, assets: Assets, half_width_m: float, viewpoint: np.ndarray
    ) -> None:
        self._rng, self._assets = rng, assets
        near = assets.panorama(rng)
        far, yaw = (near, 0.0) if rng.random() < 0.5 else (assets.panorama(rng), rng.uniform(0, 7))
        near_yaw = rng.uniform(0, 7)
        self.scene = Scene(
            Room(
                low=np.array([-rng.uniform(6, 10), -half_width_m, 0]),
                high=np.array([rng.uniform(2, 9), half_width_m, rng.uniform(3, 6)]),
                panoramas=(near, far),
                centre=np.array([*viewpoint[:2], rng.uniform(0.9, 1.5)]),
                yaws_rad=(near_yaw, near_yaw + yaw),
                far_brightness=float(np.exp(rng.normal(0, 0.5))),
                floor=assets.texture(rng) if rng.random() < 0.45 else None,
                floor_gloss=rng.choice([0, 0.08, 0.3]),
                light=rng.normal(0, 1, 3) + [0, 0, 1],
            )
        )
        self._wall = paint(rng) if rng.random() < 0.65 else assets.texture(rng)
        self._wall_reflection = rng.uniform(0.22, 0.36)

    def partition(
        self,
        bays: list[Bay],
        post_m: float,
        sill_m: float = 0,
        top_m: float = 2.2,
        walled: bool = True,
    ) -> None:
        """Bays between posts of that width (0: frameless), in a wall or standing free."""
        rng, room = self._rng, self.scene.room
        start_m, end_m = bays[0].start_m, bays[-1].end_m
        if walled:
            self._solid((room.low[1], start_m), (0, room.high[2]))
            self._solid((end_m, room.high[1]), (0, room.high[2]))
            self._solid((start_m, end_m), (top_m, room.high[2]))
        if sill_m:
            self._solid((start_m, end_m), (0, sill_m))
        shade = rng.choice([0.02, 0.06, 0.4, 0.85]) * np.ones(3, np.float32)
        trim = paint(rng, shade) if rng.random() < 0.75 else self._assets.texture(rng)
        metal, proud_m = rng.random() < 0.6, rng.uniform(0.01, 0.04)

        def member(y_m: tuple[float, float], z_m: tuple[float, float]) -> None:
            self.scene.panels += box(
                (-proud_m, proud_m), y_m, z_m, trim, 1.0, 1.0 if metal else 0.2
            )

        if post_m:
            member((start_m, end_m), (top_m - post_m, top_m))
            for y in [start_m, *(bay.end_m for bay in bays)]:
                member((y - post_m / 2, y + post_m / 2), (sill_m, top_m))
                rebate_m2 = 10 ** rng.uniform(-2.3, -1.0) * (1 if metal else 0.2)
                self.scene.scatterers.append(
                    Scatterer(np.array([-proud_m, y, 1]), rebate_m2, upright=True)
                )
        rail_m = rng.choice([0, post_m, rng.uniform(0.05, 0.15)])
        transom_m = rng.uniform(0.85, top_m) if post_m and rng.random() < 0.3 else None
        glazings = {kind: random_glazing(rng, kind) for kind in GLAZED}
        for bay in bays:
            y_m = (bay.start_m, bay.end_m)
            if bay.kind in GLAZED:
                self._pane(y_m, (sill_m, top_m), glazings[bay.kind], trim, seamed=not post_m)
                if post_m and rail_m:
                    member(y_m, (sill_m, sill_m + rail_m))
                if transom_m:
                    member(y_m, (transom_m, transom_m + post_m))
            elif bay.kind != "open":
                self._opaque_bay(bay, (sill_m, top_m))

    def side_walls(self, half_width_m: float, x_m: tuple[float, float]) -> None:
        for y_m in (-half_width_m, half_width_m):
            wall = upright(
                (x_m[0], y_m), (x_m[1], y_m), (0, CEILING_M), self._wall, 2.0, self._wall_reflection
            )
            skirting = upright(
                (x_m[0], y_m * 0.99), (x_m[1], y_m * 0.99), (0, 0.09), self._wall * 0.3, 2.0, 0.0
            )
            self.scene.panels += [wall, skirting]
            for x in self._rng.uniform(*x_m, self._rng.integers(4)):  # doors, notices, radiators
                z_m = (0, 2.0) if self._rng.random() < 0.5 else (0.9, 1.7)
                self.scene.panels.append(
                    upright(
                        (x, y_m * 0.985),
                        (min(x + 0.9, x_m[1]), y_m * 0.985),
                        z_m,
                        self._assets.texture(self._rng),
                        1.0,
                        0.0,
                    )
                )
                self.scene.scatterers.append(
                    Scatterer(
                        np.array([x, y_m * 0.985, z_m[0] + 0.3]), 10 ** self._rng.uniform(-3, -1.3)
                    )
                )

    def wall_opposite(self, distance_m: float) -> None:
        """It makes a corridor of the partition's near side."""
        room = self.scene.room
        start, end = ((-distance_m, side[1]) for side in (room.low, room.high))
        self.scene.panels.append(
            upright(start, end, (0, CEILING_M), self._wall, 2.0, self._wall_reflection)
        )

    def furniture(self, x_m: float, y_m: float) -> None:
        rng = self._rng
        half_x, half_y = rng.uniform(0.15, 0.4, 2)
        z_m = (0, rng.uniform(0.3, 1.6))
        self.scene.panels += box(
            (x_m - half_x, x_m + half_x),
            (y_m - half_y, y_m + half_y),
            z_m,
            self._assets.texture(rng),
            1.0,
            rng.uniform(0.15, 0.6),
        )
        self.scene.scatterers.append(
            Scatterer(np.array([x_m - half_x, y_m, z_m[1] / 2]), 10 ** rng.uniform(-2.5, -1))
        )

    def pole(self, x_m: float, y_m: float) -> None:
        radius_m, centre = self._rng.uniform(0.025, 0.15), np.array([x_m, y_m, 1])
        self.scene.panels += column(centre, radius_m, (0, CEILING_M), paint(self._rng))
        reflection = self._rng.choice([0.3, 1.0])
        self.scene.scatterers.append(
            Scatterer(centre, np.pi * radius_m * reflection**2, True, radius_m)
        )

    def person(self) -> tuple[list[Panel], Scatterer]:
        """Someone standing at the origin."""
        rng, centre = self._rng, np.array([0, 0, 1.0])
        panels = column(centre, 0.15, (0, 0.85), paint(rng, random_colour(rng) * 0.4))
        panels += column(centre, 0.2, (0.85, 1.5), self._assets.texture(rng))
        panels += column(
            centre, 0.09, (1.5, 1.75), paint(rng, np.array([0.5, 0.3, 0.2]) * rng.uniform(0.3, 1))
        )
        return panels, Scatterer(centre, 10 ** rng.uniform(-1.3, -0.4), True, 0.15)

    def stick_on(self, bay: Bay) -> None:
        """A poster or a pull handle, anywhere on a pane."""
        rng, poster = self._rng, self._rng.random() < 0.65
        width_m, height_m = rng.uniform(0.2, 0.6, 2) if poster else (0.03, rng.uniform(0.3, 1.2))
        y_m, z_m = rng.uniform(bay.start_m, bay.end_m - width_m), rng.uniform(0.4, 1.3)
        x_m = -0.005 if poster else -0.06
        texture = self._assets.picture(rng) if poster else paint(rng)
        # Paper is nothing to the radar, but it would shade the pane if it stood clear of it.
        self.scene.panels.append(
            upright((x_m, y_m), (x_m, y_m + width_m), (z_m, z_m + height_m), texture, None, 0.0)
        )
        if not poster:
            position = np.array([x_m, y_m, z_m + height_m / 2])
            self.scene.scatterers.append(Scatterer(position, 10 ** rng.uniform(-2.5, -1.3)))

    def _solid(self, y_m: tuple[float, float], z_m: tuple[float, float]) -> None:
        if y_m[1] > y_m[0]:
            self.scene.panels += box((0, 0.12), y_m, z_m, self._wall, 2.0, self._wall_reflection)

    def _opaque_bay(self, bay: Bay, z_m: tuple[float, float]) -> None:
        rng, y_m = self._rng, (bay.start_m, bay.end_m)
        if bay.kind == "door":
            self.scene.panels.append(
                upright((0, y_m[0]), (0, y_m[1]), z_m, self._assets.texture(rng), 2.0)
            )
            self._handle(y_m, paint(rng))
            return
        self._solid(y_m, z_m)
        if bay.kind != "wall":
            lit = bay.kind == "poster" or rng.random() < 0.5
            picture = self._assets.picture(rng) * (1.0 if lit else 0.02) + noise(
                rng, 3
            ) * rng.uniform(0, 0.08)
            inset_m, bottom_m = (
                rng.uniform(0.05, 0.2),
                z_m[0] + rng.uniform(0.1, 0.45) * (z_m[1] - z_m[0]),
            )
            self.scene.panels.append(
                upright(
                    (-0.02, y_m[0] + inset_m),
                    (-0.02, y_m[1] - inset_m),
                    (bottom_m, z_m[1] - inset_m),
                    picture,
                )
            )

    def _handle(self, y_m: tuple[float, float], texture: np.ndarray) -> None:
        y, length_m = (
            y_m[self._rng.integers(2)] * 0.88 + sum(y_m) * 0.06,
            self._rng.uniform(0.1, 0.8),
        )
        self.scene.panels += box(
            (-0.06, -0.04), (y - 0.015, y + 0.015), (0.85, 0.85 + length_m), texture, 1.0, 0.0
        )
        self.scene.scatterers.append(
            Scatterer(np.array([-0.06, y, 0.9]), 10 ** self._rng.uniform(-2.5, -1.5))
        )

    def _pane(
        self,
        y_m: tuple[float, float],
        z_m: tuple[float, float],
        glazing: Glazing,
        trim: np.ndarray,
        seamed: bool,
    ) -> None:
        rng = self._rng
        reflection = 0.9 if glazing.mirror else sheet_reflection(rng.uniform(0.004, 0.012))
        pane = upright((0, y_m[0]), (0, y_m[1]), z_m, radar_reflection=reflection)
        self.scene.panels.append(replace(pane, glazing=glazing))
        if seamed and rng.random() < 0.7:  # a cut edge looks dark green
            edge = paint(rng, np.array([0.1, 0.2, 0.17], np.float32) * rng.uniform(0.2, 2))
            self.scene.panels += [
                upright((-0.001, y - 0.004), (-0.001, y + 0.004), z_m, edge, 1.0, 0.0) for y in y_m
            ]
        if z_m[0] == 0 and not glazing.mirror and rng.random() < 0.25:
            self._handle(y_m, trim)


def random_glazing(rng: np.random.Generator, kind: str) -> Glazing:
    green = 1 - rng.uniform(0, 1) * np.array([0.16, 0.02, 0.06])
    smears = noise(rng, int(rng.integers(3, 30))) ** 3 * rng.choice([0, 0.01, 0.06])
    haze = np.repeat(smears + rng.choice([0.0, 0.005, 0.03]), 3, axis=2).astype(np.float32)
    if kind != "mirror" and rng.random() < 0.25:  # a band of film or dots, so that people see it
        top, rows, pitch = rng.integers(100, 190), rng.integers(3, 25), rng.choice([1, 16, 32])
        haze[top : top + rows, np.arange(haze.shape[1]) % pitch <= pitch // 2] += rng.uniform(
            0.1, 0.5
        )
    reflection = 0.08 * float(np.exp(rng.normal(0.2, 0.7)))
    holes = rng.choice([0, rng.uniform(0, 0.4), rng.uniform(0.4, 1)], p=[0.5, 0.35, 0.15])
    if kind == "mirror":
        return Glazing(np.zeros(3), rng.uniform(0.7, 0.9), haze * 0.3, depth_holes=holes / 2)
    if kind == "tinted":
        tint = rng.uniform(0.15, 0.55) * (1 - 0.4 * rng.random(3))
        return Glazing(tint, reflection * 1.3, haze, depth_holes=rng.uniform(0.2, 1))
    if kind == "frosted":
        return Glazing(
            green * 0.55, reflection / 2, haze + rng.uniform(0.05, 0.25), rng.uniform(2, 9), 0.9
        )
    return Glazing(green * rng.uniform(0.7, 0.92), reflection, haze, depth_holes=holes)


def row_of_bays(kinds: list[str], widths_m: np.ndarray, centred_on: int) -> list[Bay]:
    """Adjoining bays, with y = 0 in the middle of one of them."""
    edges = np.r_[0, np.cumsum(widths_m)]
    edges -= edges[centred_on : centred_on + 2].mean()
    return [Bay(kind, edges[i], edges[i + 1]) for i, kind in enumerate(kinds)]
