"""A small office with glass walls. A seed changes its finishes and its glass, never its plan."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.outputs.grids import UNKNOWN, Grid
from transperceive_ros.simulation.assets import paint, random_colour
from transperceive_ros.simulation.building import random_glazing
from transperceive_ros.simulation.decor import office_room
from transperceive_ros.simulation.radar_sensor import sheet_reflection
from transperceive_ros.simulation.scene import Panel, Scatterer, Scene, upright

LOW, HIGH = np.array([-4.5, -3.4, 0]), np.array([4.5, 3.4, 2.8])
# Two offices lie north of a corridor, and a lounge and a meeting room south of it. Each room has
# a sliding door that stands open. The north-east one also has a door that opens by itself.
ROOMS = {
    "corridor": ((-4.5, -1.0), (4.5, 1.0)),
    "north-west office": ((-4.5, 1.0), (0.0, 3.4)),
    "north-east office": ((0.0, 1.0), (4.5, 3.4)),
    "lounge": ((-4.5, -3.4), (-1.5, -1.0)),
    "meeting room": ((-1.5, -3.4), (4.5, -1.0)),
}
PARTITIONS = [  # where each starts, its direction, its bays, and whether it has a bottom rail
    ((-4.1, 1.0), (1, 0), ("open", "glass", "glass"), True),
    ((0.5, 1.0), (1, 0), ("automatic", "glass", "open"), True),
    ((-1.4, -1.0), (1, 0), ("glass", "glass", "open", "glass"), False),
    ((0.0, 1.05), (0, 1), ("glass", "glass"), False),
]
WALLS = [  # opposite corners
    ((-4.5, 0.95), (-4.1, 1.05)),
    ((-0.5, 0.95), (0.5, 1.05)),
    ((4.1, 0.95), (4.5, 1.05)),
    ((3.4, -1.05), (4.5, -0.95)),
    ((-1.55, -3.4), (-1.4, -0.95)),
]
FURNITURE = [
    ((-2.6, 2.8), (-1.2, 3.4)),
    ((1.4, 2.8), (2.8, 3.4)),
    ((-4.5, -3.4), (-3.0, -2.8)),
    ((3.9, -3.0), (4.5, -1.6)),
]
BAY_M, POST_M, RAIL_M, TOP_M, FURNITURE_M = 1.2, 0.06, 0.07, 2.3, 0.75
OPENS_WITHIN_M, SLIDE_S = 1.5, 0.8


class Office:
    def __init__(self, rng: np.random.Generator) -> None:
        self._room, self._scatterers = office_room(rng, LOW, HIGH), list[Scatterer]()
        self._faces: list[Panel] = []  # of opaque things, each with its normal outwards
        self._panes: list[Panel] = []
        self._opened = 0.0  # the share by which the automatic door is open
        plaster = paint(rng, random_colour(rng, 0.1) * 0.3 + 0.45)
        trim = paint(rng, np.full(3, rng.choice([0.03, 0.4, 0.85]), np.float32))
        for corners in WALLS:
            self._block(*corners, (0, HIGH[2]), plaster, 0.28)
        for corners in FURNITURE:
            self._block(*corners, (0, FURNITURE_M), paint(rng), 0.3)
        for start, direction, bays, railed in PARTITIONS:
            ends = start + BAY_M * np.outer(range(len(bays) + 1), direction)
            self._frame(rng, ends, trim, plaster)
            glazing, level = (
                random_glazing(rng, "clear"),
                sheet_reflection(rng.uniform(0.006, 0.012)),
            )
            for kind, left, right in zip(bays, ends, ends[1:], strict=False):
                pane = replace(upright(left, right, (0, TOP_M), None, None, level), glazing=glazing)
                if kind == "automatic":
                    self._door = pane
                elif kind == "glass":
                    self._panes.append(pane)
                    if railed:
                        self._block(left - 0.02, right + 0.02, (0, RAIL_M), trim, 1.0)
        outline = np.array([LOW[:2], (HIGH[0], LOW[1]), HIGH[:2], (LOW[0], HIGH[1])])
        outer = [upright(outline[i - 1], outline[i], (0, HIGH[2])) for i in range(4)]
        self._west_wall = outer[0]  # the radar's model knows the other three as the room's
        standing = [x for x in self._faces if x.corner[2] == 0 and x.up[2] > RAIL_M]
        self.solid_edges = np.array([x.corners[:2] for x in standing + outer])

    @property
    def panes(self) -> list[Panel]:
        return [*self._panes, self._door.shifted(self._opened * self._door.across)]

    @property
    def glass_edges(self) -> np.ndarray:
        return np.array([pane.corners[:2] for pane in self.panes])

    def pass_time(self, elapsed_s: float, robot: np.ndarray) -> None:
        near = poses.length(self._door.corners[:2].mean(0) - robot) < OPENS_WITHIN_M
        self._opened = min(max(self._opened + elapsed_s / (SLIDE_S if near else -SLIDE_S), 0), 1)

    def scene(self, eye: np.ndarray) -> Scene:
        """As much of it as faces the eye."""
        faces = [x for x in self._faces if x.normal @ (eye - x.corner) > 0]
        # Upright panes that do not cross hide each other in the order of their planes.
        panes = sorted(self.panes, key=lambda x: -abs(x.normal @ (eye - x.corner)))
        return Scene(self._room, [*faces, self._west_wall, *panes], self._scatterers)

    def floor_plan(self) -> Grid:
        """What a lidar would map: everything but the glass."""
        plan = Grid.around("map", np.array([LOW, HIGH]), 0.1)
        blocks = np.array([(LOW[:2], HIGH[:2]), *FURNITURE])
        boxes = plan.cells_of(np.pad(blocks, ((0, 0), (0, 0), (0, 1))))
        for number, ((left, bottom), (right, top)) in enumerate(boxes):
            plan.cells[bottom:top, left:right] = UNKNOWN if number else 0
        return plan.with_lines(self.solid_edges)

    def _frame(
        self, rng: np.random.Generator, ends: np.ndarray, trim: np.ndarray, plaster: np.ndarray
    ) -> None:
        self._block(ends[0] - 0.05, ends[-1] + 0.05, (TOP_M, HIGH[2]), plaster, 0.28)
        for end in ends:
            self._block(end - POST_M / 2, end + POST_M / 2, (0, TOP_M), trim, 1.0)
            self._scatterers.append(
                Scatterer(np.r_[end, 1], 10 ** rng.uniform(-2.3, -1), True, POST_M / 2)
            )

    def _block(
        self,
        low: poses.Vector,
        high: poses.Vector,
        z_m: tuple[float, float],
        texture: np.ndarray,
        echo: float,
    ) -> None:
        (x0, y0), (x1, y1) = low, high
        corners = [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
        sides = [upright(corners[i - 1], corners[i], z_m, texture, 1.0, echo) for i in range(4)]
        # A rail or a lintel has no ends of its own to show.
        lies = z_m[0] > 0 or z_m[1] <= RAIL_M
        self._faces += [x for x in sides if not lies or poses.length(x.across) > BAY_M]
        if z_m[1] == FURNITURE_M:
            across, up = np.array([x1 - x0, 0, 0]), np.array([0, y1 - y0, 0])
            self._faces.append(Panel(np.array([x0, y0, z_m[1]]), across, up, texture, 1.0, None, 0))
