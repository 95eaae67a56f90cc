"""A wall at rest: all its evidence, in a fifth of the room, and the panes that it gives."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.walls import HEADROOM, ROW_M, ROWS, Signature, Wall
from transperceive_ros.core.types import Evidence

# Each field is the array of that name in `Wall`. Saved maps hold these, so they have a version.
COLUMN = np.dtype(
    [
        ("solid", "<f2", ROWS),
        ("seen", "<f2", ROWS),
        ("glass", "?", ROWS),
        ("heard", "<f4"),
        ("echoed_ns", "<i8"),
        *((name, "?") for name in ("posts", "open", "was_glass", "was_seen")),
    ]
)


@dataclass(frozen=True)
class StoredWall:
    centre: np.ndarray
    angle_rad: float
    placed_by: Evidence
    first_column: int
    columns: np.ndarray  # of COLUMN
    signature: Signature | None
    edges: np.ndarray  # (panes, 2, 3): the bottom edge of each pane that a robot could hit
    tested: np.ndarray  # likewise, of the stretches that the radar has tested

    @classmethod
    def of(cls, wall: Wall, min_width_m: float) -> StoredWall:
        columns: np.ndarray = np.zeros(wall.span.stop - wall.span.start, COLUMN)
        for name in COLUMN.names or ():
            columns[name] = getattr(wall, name)[wall.span]
        columns["echoed_ns"] = columns["echoed_ns"] > 0  # another day has another clock
        edges = edges_of(wall, min_width_m), tested_of(wall)
        return cls(
            wall.centre,
            wall.angle_rad,
            wall.placed_by,
            wall.span.start,
            columns,
            wall.signature,
            *edges,
        )

    def revived(self) -> Wall:
        wall = Wall(self.centre, self.angle_rad, self.placed_by)
        wall.span = slice(self.first_column, self.first_column + len(self.columns))
        for name in COLUMN.names or ():
            getattr(wall, name)[wall.span] = self.columns[name]
        wall.signature, wall.confirmations, wall.pinned = self.signature, 2, True
        wall.settle()
        return wall

    def moved(self, motion: np.ndarray) -> StoredWall:
        return replace(
            self,
            centre=poses.apply(motion, self.centre),
            angle_rad=self.angle_rad + poses.yaw_rad(motion),
            edges=poses.apply(motion, self.edges),
            tested=poses.apply(motion, self.tested),
        )


def edges_of(wall: Wall, min_width_m: float) -> np.ndarray:
    panes = (pane for pane, _ in wall.sheets(min_width_m)[0])
    low = [(x.left, x.right) for x in panes if is_low(x.left[2] - wall.centre[2])]
    return np.reshape(low, (-1, 2, 3))


def tested_of(wall: Wall) -> np.ndarray:
    ends = wall.span.start + np.flatnonzero(np.diff(wall.tested(), prepend=False, append=False))
    return np.reshape([wall.point(column - 0.5) for column in ends], (-1, 2, 3))


def is_low(bottom_m: float) -> bool:
    """Whether a pane that starts this far above the floor is in the way."""
    return bottom_m < (HEADROOM - 0.5) * ROW_M
