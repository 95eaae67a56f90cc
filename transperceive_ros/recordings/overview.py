"""The whole of a drive from above, for the report."""

from __future__ import annotations

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.known_glass import KnownGlass
from transperceive_ros.core.outputs.drawing import GLASS_RGB
from transperceive_ros.core.outputs.grids import Chart

CELL_M, STEP_M, TURN_RAD = 0.05, 0.1, 0.2
SIZE_PX, MARGIN_M, REACH_M = (1200, 700), 0.7, 4.0
BACKGROUND_RGB, SOLID_RGB, PATH_RGB, BLIND_RGB = (
    (29, 34, 42),
    (154, 164, 178),
    (255,) * 3,
    (255, 90, 80),
)


class Overview:
    def __init__(self) -> None:
        self._solid: set[tuple[int, int]] = set()
        self._path: list[tuple[np.ndarray, bool]] = []  # each place, and whether it was blind
        self._last = np.full((4, 4), np.inf)

    def add(self, glass: KnownGlass, chart_from_level: np.ndarray) -> None:
        change = abs(chart_from_level - self._last)
        if change[:2, 3].max() < STEP_M and change[:2, :2].max() < TURN_RAD:
            return
        self._last, surfaces = chart_from_level, glass.scene.surfaces
        self._path.append((chart_from_level[:2, 3], glass.blind))
        near = surfaces.solid & (abs(surfaces.points[..., 2]) < 0.2) & (surfaces.depth_m < REACH_M)
        points = poses.apply(chart_from_level, surfaces.points[near])[:, :2]
        cells, counts = np.unique(np.rint(points / CELL_M).astype(int), axis=0, return_counts=True)
        self._solid.update(map(tuple, cells[counts > 2].tolist()))

    def picture(self, chart: Chart) -> np.ndarray | None:
        if not self._path:
            return None
        solid = CELL_M * np.reshape(list(self._solid), (-1, 2))
        path, edges = np.array([place for place, _ in self._path]), chart.edges[..., :2]
        everything = np.concatenate([solid, path, edges.reshape(-1, 2)])
        low, high = everything.min(0) - MARGIN_M, everything.max(0) + MARGIN_M
        px_per_m = (SIZE_PX / (high - low)).min()

        def pixels(points: np.ndarray) -> np.ndarray:
            offsets = (points - (low + high) / 2) * [px_per_m, -px_per_m]
            return np.asarray(offsets + np.divide(SIZE_PX, 2), np.int32)

        image = np.full((*SIZE_PX[::-1], 3), BACKGROUND_RGB, np.uint8)
        dots = pixels(np.stack([solid, solid], 1))
        cv2.polylines(image, list(dots), False, SOLID_RGB, max(round(CELL_M * px_per_m), 1))
        cv2.polylines(image, list(pixels(edges)), False, GLASS_RGB, 5, cv2.LINE_AA)
        places = pixels(path).tolist()
        for start, end, (_, blind) in zip(places, places[1:], self._path[1:], strict=False):
            cv2.line(image, start, end, BLIND_RGB if blind else PATH_RGB, 2, cv2.LINE_AA)
        cv2.circle(image, places[0], 7, PATH_RGB, -1, cv2.LINE_AA)
        bar_m = 10.0 ** np.floor(np.log10(300 / px_per_m))
        cv2.line(image, (20, 40), (20 + round(bar_m * px_per_m), 40), PATH_RGB, 2)
        cv2.putText(image, f"{bar_m:g} m", (20, 28), 0, 0.6, PATH_RGB, 1, cv2.LINE_AA)
        return image
