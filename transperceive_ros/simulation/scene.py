"""A room and what stands in it. World frame: z up from the floor, metres.

Everything is made of rectangles, which the compositor and both sensor models can treat exactly.
A room with one partition has it in the plane x = 0, and the robot on the side of negative x.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.simulation.assets import Panorama


@dataclass(frozen=True)
class Glazing:
    transmission: np.ndarray  # RGB; zero for a mirror
    reflection: float  # head-on, times how much brighter the near side is
    haze: np.ndarray  # light scattered by dust, smears and film, as a texture
    blur_px: float = 0.0  # frosting
    depth_holes: float = 0.0  # the share of it where stereo fails

    @property
    def mirror(self) -> bool:
        return not self.transmission.any()


@dataclass(frozen=True)
class Finish:
    """How an opaque panel takes light. The compositor treats every panel as matte."""

    sheen: float = 0.0  # the share that it mirrors, head-on
    blur: tuple[float, float] = (0.0, 0.0)  # of what it mirrors, across and up, in image widths
    metal: bool = False  # then its texture tints what it mirrors
    glow: float = 0.0  # a lamp's radiance, against its texture


@dataclass(frozen=True)
class Panel:
    corner: np.ndarray
    across: np.ndarray
    up: np.ndarray
    texture: np.ndarray | None = None
    tile_m: float | None = None  # None stretches the texture over the panel
    glazing: Glazing | None = None
    radar_reflection: float = 0.25  # amplitude; plaster
    finish: Finish = Finish()

    @cached_property
    def normal(self) -> np.ndarray:
        normal = poses.cross(self.across, self.up)
        return normal / np.linalg.norm(normal)

    @cached_property
    def corners(self) -> np.ndarray:
        return self.corner + np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) @ np.array(
            [self.across, self.up]
        )

    def shifted(self, offset: np.ndarray) -> Panel:
        return replace(self, corner=self.corner + offset)

    def moved(self, pose: np.ndarray) -> Panel:
        across, up = pose[:3, :3] @ self.across, pose[:3, :3] @ self.up
        return replace(self, corner=poses.apply(pose, self.corner), across=across, up=up)


@dataclass(frozen=True)
class Scatterer:
    """What the radar hears beyond flat faces: a pole, a rebate, a handle, a person."""

    position: np.ndarray
    cross_section_m2: float  # at 1 m
    upright: bool = False  # a vertical line, which echoes from the radar's own height
    radius_m: float = 0.0


@dataclass(frozen=True)
class Room:
    low: np.ndarray  # corners of the box
    high: np.ndarray
    panoramas: tuple[Panorama, Panorama]  # on the walls of the near and the far side
    centre: np.ndarray  # where the panoramas are projected from
    yaws_rad: tuple[float, float]
    far_brightness: float
    floor: np.ndarray | None  # None shows the panoramas' own floors
    floor_gloss: float
    light: np.ndarray  # towards the main light


@dataclass
class Scene:
    room: Room
    panels: list[Panel] = field(default_factory=list)
    scatterers: list[Scatterer] = field(default_factory=list)
    openings: list[Panel] = field(default_factory=list)  # empty gaps that might pass for glass

    def joined(self, panels: list[Panel], scatterers: list[Scatterer]) -> Scene:
        return Scene(self.room, self.panels + panels, self.scatterers + scatterers)


def upright(
    start: poses.Vector,
    end: poses.Vector,
    z_m: tuple[float, float],
    texture: np.ndarray | None = None,
    tile_m: float | None = None,
    radar_reflection: float = 0.25,
) -> Panel:
    across = np.array([end[0] - start[0], end[1] - start[1], 0.0])
    return Panel(
        np.array([*start, z_m[0]]),
        across,
        np.array([0, 0, z_m[1] - z_m[0]]),
        texture,
        tile_m,
        None,
        radar_reflection,
    )


def box(
    x_m: tuple[float, float],
    y_m: tuple[float, float],
    z_m: tuple[float, float],
    texture: np.ndarray,
    tile_m: float = 1.0,
    radar_reflection: float = 0.25,
) -> list[Panel]:
    """The front, sides and top of a box: all that can be seen from the robot's side."""
    (x0, x1), (y0, y1) = x_m, y_m
    edges = [((x0, y0), (x0, y1)), ((x0, y0), (x1, y0)), ((x0, y1), (x1, y1))]
    panels = [upright(start, end, z_m, texture, tile_m, radar_reflection) for start, end in edges]
    if z_m[1] < 1.7:
        panels.append(
            Panel(
                np.array([x0, y0, z_m[1]]),
                np.array([x1 - x0, 0, 0]),
                np.array([0, y1 - y0, 0]),
                texture,
                tile_m,
                None,
                radar_reflection,
            )
        )
    return panels


def column(
    centre: np.ndarray, radius_m: float, z_m: tuple[float, float], texture: np.ndarray
) -> list[Panel]:
    """A round thing. Its facets are for the eye; a `Scatterer` speaks for it to the radar."""
    angles = np.linspace(0, 2 * np.pi, 9)
    rim = centre[:2] + radius_m * np.stack([np.cos(angles), np.sin(angles)], 1)
    return [upright(tuple(rim[i]), tuple(rim[i + 1]), z_m, texture, 1.0, 0.0) for i in range(8)]
