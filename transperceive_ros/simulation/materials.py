"""What interiors are made of, and the blocks that they are built from."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.simulation.assets import TEXTURE_PX, Assets, noise, paint, random_colour
from transperceive_ros.simulation.scene import Finish, Panel

Span = tuple[float, float]
WIDE_M = 0.25  # narrower faces echo as scatterers, if at all


@dataclass(frozen=True)
class Material:
    texture: np.ndarray
    tile_m: float | None = 1.0
    finish: Finish = Finish()
    radar_reflection: float = 0.25

    def panel(self, corner: poses.Vector, across: poses.Vector, up: poses.Vector) -> Panel:
        corner, across, up = (np.array(each, float) for each in (corner, across, up))
        echo = self.radar_reflection * bool(min(across @ across, up @ up) > WIDE_M**2)
        return Panel(corner, across, up, self.texture, self.tile_m, None, echo, self.finish)

    def sheet(self, x_m: float, y_m: Span, z_m: Span) -> Panel:
        """Upright, across the x axis."""
        return self.panel((x_m, y_m[0], z_m[0]), (0, y_m[1] - y_m[0], 0), (0, 0, z_m[1] - z_m[0]))

    def slab(self, x_m: Span, y_m: Span, z_m: float) -> Panel:
        """Level. As a lamp, it shines down."""
        return self.panel((x_m[0], y_m[0], z_m), (0, y_m[1] - y_m[0], 0), (x_m[1] - x_m[0], 0, 0))

    def block(self, x_m: Span, y_m: Span, z_m: Span) -> list[Panel]:
        low, size = np.min([x_m, y_m, z_m], 1), np.ptp([x_m, y_m, z_m], 1)
        if size.min() < 1e-4:
            return []
        x, y, z = np.diag(size)
        faces = ((y, z, x), (x, z, y), (x, y, z))
        return [self.panel(low + far * away, a, b) for a, b, away in faces for far in (0, 1)]


def placed(panels: list[Panel], x_m: float, y_m: float, yaw_deg: float = 0) -> list[Panel]:
    pose = poses.from_rpy((x_m, y_m, 0), (0, 0, yaw_deg))
    return [panel.moved(pose) for panel in panels]


def plaster(rng: np.random.Generator) -> Material:
    pale = random_colour(rng, 0.15) * 0.4 + 0.45
    return Material(paint(rng, pale if rng.random() < 0.7 else None), 3.0)


def lacquer(rng: np.random.Generator, colour: np.ndarray | None = None) -> Material:
    blur = rng.choice([0.002, 0.006, 0.02])
    return Material(paint(rng, colour), 2.0, Finish(rng.uniform(0.03, 0.1), (blur, blur)))


def timber(rng: np.random.Generator) -> Material:
    colour = rng.uniform(0.15, 0.7) * np.array([1, 0.6, 0.3]) ** rng.uniform(0.5, 1.3)
    grain = 1 - rng.uniform(0.2, 0.5) * _streaks(rng, 5)
    sheen = Finish(rng.choice([0, 0.04]), (0.02, 0.02))
    return Material(paint(rng, colour) * grain, rng.uniform(0.5, 1.2), sheen)


def steel(rng: np.random.Generator, polished: bool = False) -> Material:
    """Brushing smears what it mirrors, across the grain."""
    tint = np.array([1, 0.8, 0.5]) ** (rng.uniform(0.3, 1) * (rng.random() < 0.2))
    grain = 1 - rng.uniform(0, 0.2) * _streaks(rng, 2)
    blur = rng.uniform(0.003, 0.008, 2) if polished else rng.uniform((0.01, 0.04), (0.03, 0.12))
    across, up = blur if rng.random() < 0.75 else blur[::-1]
    finish = Finish(rng.uniform(0.55, 0.9), (across, up), metal=True)
    return Material(paint(rng, tint * rng.uniform(0.35, 0.8)) * grain, 1.0, finish, 1.0)


def cladding(rng: np.random.Generator, assets: Assets) -> Material:
    """For a wall."""
    kind = rng.choice(["plaster", "timber", "tiles", "any"], p=[0.6, 0.1, 0.15, 0.15])
    if kind == "any":
        return Material(assets.texture(rng), rng.uniform(1, 2.5))
    return {"plaster": plaster, "timber": timber, "tiles": tiles}[kind](rng)


def trim(rng: np.random.Generator) -> Material:
    """For frames and fittings."""
    kind = rng.choice(["painted", "steel", "timber"], p=[0.55, 0.3, 0.15])
    if kind == "painted":
        return lacquer(rng, np.full(3, rng.choice([0.02, 0.06, 0.4, 0.85])))
    return steel(rng) if kind == "steel" else timber(rng)


def tiles(rng: np.random.Generator) -> Material:
    count, colour = rng.choice([2, 4, 8]), random_colour(rng, 0.3) * 0.7 + 0.1
    shades = 1 - rng.uniform(0, 0.3) * rng.random((count, count), np.float32)
    texture = paint(rng, colour) * (1 - rng.uniform(0, 0.4) * noise(rng, rng.integers(8, 120)))
    texture *= np.kron(shades, np.ones((TEXTURE_PX // count,) * 2))[..., None]
    texture[:: TEXTURE_PX // count] = texture[:, :: TEXTURE_PX // count] = colour * 0.4
    blur = rng.choice([0.002, 0.006, 0.02])
    return Material(texture, rng.uniform(1, 2), Finish(rng.uniform(0, 0.07), (blur, 3 * blur)))


def flooring(rng: np.random.Generator, assets: Assets) -> Material:
    kind = rng.choice(["tiles", "timber", "carpet", "any"], p=[0.45, 0.2, 0.25, 0.1])
    if kind == "carpet":
        floor = Material(paint(rng, random_colour(rng) * 0.5) * (0.5 + 0.5 * noise(rng, 120)))
    elif kind == "any":
        floor = Material(assets.texture(rng), 2.0)
    else:
        floor = tiles(rng) if kind == "tiles" else timber(rng)
    return replace(floor, radar_reflection=0.0)  # the radar's model has a floor of its own


def whiteboard(rng: np.random.Generator) -> Material:
    board = lacquer(rng, np.full(3, 0.88))
    for _ in range(rng.integers(14)):
        steps = rng.normal((3, 0), 4, (rng.integers(5, 40), 2))
        scrawl = (rng.uniform(10, TEXTURE_PX - 60, 2) + steps.cumsum(0)).astype(np.int32)
        cv2.polylines(board.texture, [scrawl], False, (0.3 * rng.random(3)).tolist())
    return replace(board, tile_m=None)


def notice(rng: np.random.Generator, assets: Assets) -> Material:
    """A picture, or a sheet with a few lines of print."""
    if rng.random() < 0.5:
        return Material(assets.picture(rng), None, radar_reflection=0.0)
    sheet, size = paint(rng, random_colour(rng) * 0.5 + 0.45), rng.uniform(1, 3)
    inked = np.zeros(sheet.shape[:2], np.uint8)
    for row in np.arange(40 * size, TEXTURE_PX, 36 * size):
        letters = "".join(map(chr, rng.integers(ord("A"), ord("Z"), round(11 / size))))
        cv2.putText(inked, letters, (15, int(row)), cv2.FONT_HERSHEY_SIMPLEX, size, (255,), 3)
    sheet[inked > 127] = random_colour(rng) * 0.3
    return Material(sheet, None, radar_reflection=0.0)


def lamp(rng: np.random.Generator, radiance: float) -> Material:
    colour = np.array([1, 0.85, 0.6]) ** rng.uniform(-0.2, 0.8)
    return Material(np.full((2, 2, 3), colour, np.float32), None, Finish(glow=radiance), 0.0)


def _streaks(rng: np.random.Generator, cells_along: int) -> np.ndarray:
    coarse = rng.random((cells_along, 100), np.float32)
    return cv2.resize(coarse, (TEXTURE_PX, TEXTURE_PX))[..., None]
