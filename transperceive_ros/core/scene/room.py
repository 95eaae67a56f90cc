"""Which way the walls in view run. Most glass is parallel or square to them."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from transperceive_ros.core.scene.planes import CELL_M, Plane, PlaneSearch, Room
from transperceive_ros.core.scene.surfaces import Surfaces

MIN_SHARE = 0.1  # of the upright surfaces in view, for one wall to set the room's direction
WALL_M = 0.9  # a line is a wall if this much of it is opaque at some height
REACH_M = 10.0


@lru_cache(maxsize=4)  # several radar frames and a mask share one depth image
def room_of(surfaces: Surfaces) -> Room | None:
    upright = surfaces.solid & ~surfaces.edges & (abs(surfaces.normals[..., 2]) < 0.5)
    search = PlaneSearch(surfaces, upright, REACH_M)
    largest = next(search.best(search.chords(60)), None)
    if largest is None or search.holding(largest).mean() < MIN_SHARE:
        return None
    return Room(largest.angle_rad, _walls(surfaces, largest))


def _walls(surfaces: Surfaces, largest: Plane) -> np.ndarray:
    """The pixels in the well-filled rows and columns of a floor plan that is square with it."""
    size = round(2 * REACH_M / CELL_M)
    axes = np.array([largest.normal, largest.along], np.float32) / CELL_M
    rows, columns = (axes @ surfaces.points[surfaces.solid].T + size / 2).clip(0, size).astype(int)
    plan = np.zeros((size + 1, size + 1), bool)
    plan[rows, columns] = True
    walls = np.zeros_like(surfaces.solid)
    walls[surfaces.solid] = np.maximum(plan.sum(1)[rows], plan.sum(0)[columns]) * CELL_M >= WALL_M
    return walls
