"""Where a measurement says that a wall may stand, and which wall of the map that is."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.walls import COLUMNS, Wall
from transperceive_ros.core.scene.planes import Plane
from transperceive_ros.core.types import Evidence

# How far each way of placing a wall may be off: in direction, and as a share of its distance.
DOUBTS = {
    Evidence.SURROUND: (math.radians(6), 0.04),
    Evidence.FLOOR_LINE: (math.radians(12), 0.12),
    Evidence.RADAR: (math.radians(30), 0.02),
}
SAME_WALL_M = 0.1


@dataclass(frozen=True)
class Sighting:
    """A stretch of a plane, in the level frame, and the spot on it that is best known."""

    plane: Plane
    start_m: float
    end_m: float
    pivot_m: float
    placed_by: Evidence


def join(
    walls: list[Wall], sighting: Sighting, map_from_level: np.ndarray, bottom_m: float
) -> Wall:
    """The wall that was sighted, moved to fit. If none fits, a new one."""
    plane, placed_by = sighting.plane, sighting.placed_by
    start, end, pivot = (
        poses.apply(map_from_level, plane.point(along_m, bottom_m))
        for along_m in (sighting.start_m, sighting.end_m, sighting.pivot_m)
    )
    angle_rad = plane.angle_rad + math.atan2(map_from_level[1, 0], map_from_level[0, 0])
    distance_m = float(poses.length(plane.point(sighting.pivot_m, 0)))

    def errors(wall: Wall) -> tuple[float, float]:
        turn_rad = math.remainder(angle_rad - wall.angle_rad, math.pi)  # either side of it
        return turn_rad, float((pivot - wall.centre) @ wall.normal)

    def misfit(wall: Wall) -> float:
        (turn_rad, shift_m), column = errors(wall), wall.column_of(pivot)
        turns_rad, shares = np.add(DOUBTS[placed_by], DOUBTS[wall.placed_by])
        # A wall of doubtful direction is best known at its centre.
        swing_m = abs(math.sin(turn_rad)) * poses.length((pivot - wall.centre)[:2])
        slack_m = SAME_WALL_M + shares * distance_m + swing_m * (wall.placed_by is Evidence.RADAR)
        inside = COLUMNS / 8 < column < COLUMNS * 7 / 8
        return max(abs(turn_rad) / turns_rad, abs(shift_m) / slack_m) if inside else math.inf

    wall = min(walls, key=misfit, default=None)
    if wall is None or misfit(wall) > 1:
        wall = Wall(pivot, angle_rad, placed_by)
    elif DOUBTS[placed_by] < DOUBTS[wall.placed_by]:
        turn_rad, shift_m = errors(wall)
        wall.move(pivot, turn_rad, shift_m)
        wall.placed_by, wall.signature = placed_by, None
    elif placed_by is wall.placed_by is not Evidence.RADAR:
        turn_rad, shift_m = errors(wall)
        wall.move(pivot, turn_rad / 2, shift_m / 2)
    if DOUBTS[placed_by] <= DOUBTS[wall.placed_by] or placed_by is not Evidence.RADAR:
        wall.cover(start, end)
    return wall
