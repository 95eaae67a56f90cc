"""What lies on a table, as Mitsuba shapes. The table's top is the plane z = 0."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.objects.boxes import Box
from transperceive_ros.simulation import pathtracer as pt
from transperceive_ros.simulation.assets import Assets, paint, random_colour
from transperceive_ros.simulation.glassware import HELD_OUT_SHAPES, SHAPES, Vessel

UP = np.array([0, 0, 1.0])


@dataclass(frozen=True)
class Glass:
    parts: list[Any]  # the transparent body, and then a cap or a label
    envelope: Any  # its outline, closed over the mouth
    box: Box
    aloft: bool  # it does not stand on the surface that shows around it


@dataclass
class Setting:
    rng: np.random.Generator
    assets: Assets
    furniture: list[Any] = field(default_factory=list)
    clutter: list[Any] = field(default_factory=list)
    shiny: list[Any] = field(default_factory=list)  # opaque, but as hard on stereo as glass
    glassware: list[Glass] = field(default_factory=list)
    _taken: list[tuple[np.ndarray, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        rng = self.rng
        grey = pt.bitmap(paint(rng, random_colour(rng, 0.08)))
        top = pt.surface(grey, rng.random() < 0.4) if rng.random() < 0.25 else self.finish()
        half_m = (*rng.uniform(0.4, 0.9, 2), 0.02)
        self.furniture += [
            pt.primitive("cube", poses.from_rpy((0, 0, -0.02)), half_m, top),
            pt.primitive("rectangle", poses.from_rpy((0, 0, -0.75)), (3, 3, 1), self.finish()),
        ]

    def finish(self, printed_share: float = 0.05) -> pt.Plugin:
        rng, printed = self.rng, self.rng.random() < printed_share
        texture = self.assets.photograph(rng) if printed else self.assets.texture(rng)
        return pt.surface(pt.bitmap(texture, rng.uniform(1, 4 - 3 * printed)), rng.random() < 0.4)

    def back_wall(self) -> None:
        rng = self.rng
        pose = poses.from_rpy((rng.uniform(0.38, 0.6), 0, 0), (0, 90, 0))
        finish = self.finish(0.7) if rng.random() < 0.4 else pt.surface(pt.bitmap(paint(rng)))
        self.furniture.append(pt.primitive("rectangle", pose, (0.7, 1.2, 1), finish))

    def vessel(self, max_height_m: float = 1.0) -> Vessel:
        shapes = HELD_OUT_SHAPES if self.assets.held_out else SHAPES
        return Vessel.random(self.rng, self.rng.choice(list(shapes)), max_height_m)

    def free_spot(self, reach_m: float, spread_m: float) -> np.ndarray | None:
        """A random place on the table, which is then taken; None if it was taken before."""
        spot = np.r_[self.rng.uniform(-spread_m, spread_m, 2), 0]
        if any(poses.length(spot - other) < reach_m + margin for other, margin in self._taken):
            return None
        self._taken.append((spot, reach_m))
        return spot

    def lay(self, transparent: list[bool], spread_m: float, max_height_m: float = 1.0) -> None:
        """Put a thing on the table for each entry of `transparent`, unless its spot is taken."""
        for clear in transparent:
            vessel = self.vessel(max_height_m)
            pose, reach_m = rest(self.rng, vessel)
            if (spot := self.free_spot(reach_m, spread_m)) is None:
                continue
            pose[:3, 3] += spot
            if clear:
                self.add_glass(vessel, pose)
            elif self.rng.random() < 0.35:
                sides_m = reach_m, reach_m * self.rng.uniform(0.4, 1), self.rng.uniform(0.005, 0.07)
                box = poses.from_rpy(spot + sides_m[2] * UP, (0, 0, self.rng.uniform(0, 180)))
                self.clutter.append(pt.primitive("cube", box, sides_m, self.finish(0.4)))
            else:
                self._add_look_alike(vessel, pose)

    def add_glass(self, vessel: Vessel, pose: np.ndarray, aloft: bool = False) -> None:
        """Thin plastic or thick glass, perhaps with a liquid, a lid, a cap or a label."""
        rng = self.rng
        tint = pt.rgb(1 - rng.random(3) * rng.choice([0.01, 0.12], p=[0.85, 0.15]))
        filled = pose[2, 2] > 0.9 and rng.random() < 0.2
        if not filled and rng.random() < 0.55:
            film = {
                "type": "thindielectric",
                "int_ior": rng.uniform(1.45, 1.9),
                "specular_transmittance": tint,
            }
            haze, weight = pt.surface(pt.rgb(0.9)), rng.uniform(0, 0.4) ** 2
            plastic = {"type": "blendbsdf", "weight": weight, "a": film, "b": haze}
            parts = [
                pt.mesh(vessel.closed() if rng.random() < 0.3 else vessel.skin(), pose, plastic)
            ]
        else:
            floor = rng.uniform(0.3, 0.8) if filled else rng.uniform(0.02, 0.1)
            body = vessel.solid(rng.uniform(0.001, 0.004), floor)
            parts = [pt.mesh(body, pose, {"type": "dielectric", "specular_transmittance": tint})]
        necked = vessel.radius_m[-1] < 0.6 * vessel.radius_m.max()
        if rng.random() < (0.35 if necked else 0.06):
            parts.append(pt.mesh(vessel.cap(), pose, self._plain()))
        if rng.random() < 0.12:
            low = rng.uniform(0.15, 0.5)
            label = vessel.skin(low, low + rng.uniform(0.15, 0.35), 0.0005)
            parts.append(pt.mesh(label, pose, self._plain()))
        box = Box.around(poses.apply(pose, vessel.skin()[0]), UP)
        self.glassware.append(
            Glass(parts, pt.mesh(vessel.closed(), pose, self._plain()), box, aloft)
        )

    def _add_look_alike(self, vessel: Vessel, pose: np.ndarray) -> None:
        """Glazed china, polished metal or crumpled foil, in the shape of glassware."""
        rng = self.rng
        vertices, faces = vessel.closed() if rng.random() < 0.4 else vessel.solid(0.003, 0.1)
        if rng.random() < 0.2:
            vertices = vertices + rng.normal(0, 0.001, vertices.shape)
        if rng.random() < 0.45:
            metal = {"type": "roughconductor", "material": "Al", "alpha": rng.uniform(0.02, 0.3)}
            metal["specular_reflectance"] = pt.rgb(rng.uniform(0.4, 1))
            self.shiny.append(pt.mesh((vertices, faces), pose, metal))
        else:
            colour = random_colour(rng, rng.random() ** 2) * rng.choice([0.1, 1], p=[0.15, 0.85])
            self.clutter.append(pt.mesh((vertices, faces), pose, pt.surface(pt.rgb(colour), True)))

    def _plain(self) -> pt.Plugin:
        return pt.surface(pt.rgb(random_colour(self.rng, self.rng.random())))


def rest(
    rng: np.random.Generator, vessel: Vessel, roll_deg: float | None = None
) -> tuple[np.ndarray, float]:
    """A pose on the table, upright, lying or upside down, and the radius that it takes up."""
    if roll_deg is None:
        roll_deg = rng.choice([0, 90, 180], p=[0.6, 0.26, 0.14])
    pose = poses.from_rpy((0, 0, 0), (roll_deg, 0, rng.uniform(0, 360)))
    vertices = poses.apply(pose, vessel.skin()[0])
    centre = (vertices.min(0) + vertices.max(0)) / 2
    pose[:3, 3] = -centre[0], -centre[1], 0.0005 - vertices[:, 2].min()
    return pose, 0.85 * float(poses.length((vertices - centre)[:, :2]).max())
