"""One object over time."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.objects.boxes import Box
from transperceive_ros.core.objects.carving import carve
from transperceive_ros.core.objects.solids import Solid
from transperceive_ros.core.objects.views import SAMPLES, View

MAX_VIEWS = 10
SAME_VIEW_RAD = np.radians(2)
SHAKE_M, DEPTH_ERROR_M = 0.012, 0.05  # how far an object that has not moved may seem to have
NOMINAL_M = 1.0  # an object of unknown depth is followed as a cut-out at this depth


@dataclass(eq=False)
class Track:
    id: int
    solid: Solid  # in the world frame
    placed: bool = False  # whether the solid is more than a cut-out
    views: list[View] = field(default_factory=list)
    confidence: float = 0.0
    hits: int = 0
    misses: int = 0  # in a row, in frames that should have shown it
    seen_ns: int = 0

    def add(self, view: View, confidence: float, stamp_ns: int, remembers: bool) -> list[Solid]:
        """Gives any other solids in its views: objects that overlapped it in the image.

        Unless it `remembers`, there are no poses that would relate this view to the others.
        """
        self.confidence += (confidence - self.confidence) / min(self.hits + 1, MAX_VIEWS)
        self.hits, self.misses, self.seen_ns = self.hits + 1, 0, stamp_ns
        self.views = self._spread([*self.views, view]) if remembers and self.placed else [view]
        solids = carve(self.views)
        if not solids and len(self.views) > 1:  # they contradict each other: trust the newest
            solids = carve(views := [view])
            self.views = views
        if len(self.views) > 1:
            solids.sort(key=lambda each: poses.length(each.box.centre - self.solid.box.centre))
        self.placed, self.solid = bool(solids), solids[0] if solids else cut_out(view)
        return solids[1:]

    def forget_if_moved(self, offset_m: float, eye: np.ndarray) -> None:
        """`offset_m` is how far, across the view, it is from where it was expected."""
        if self.views:
            known = self._directions([view.eye for view in self.views])
            turn = poses.length(known - self._directions([eye])).min()
            if offset_m > SHAKE_M + turn * DEPTH_ERROR_M:
                self.views = []

    def _spread(self, views: list[View]) -> list[View]:
        """Of the two that are most alike, the older goes."""
        directions = self._directions([view.eye for view in views])
        turns = poses.length(directions[:, None] - directions) + 9 * np.tri(len(views))
        if len(views) > MAX_VIEWS or turns.min() < SAME_VIEW_RAD:
            del views[turns.min(1).argmin()]
        return views

    def _directions(self, eyes: list[np.ndarray]) -> np.ndarray:
        return poses.unit(np.array(eyes) - self.solid.box.centre)


def cut_out(view: View) -> Solid:
    step = int(np.sqrt(view.pixels.sum() / SAMPLES)) + 1
    cells = np.argwhere(view.pixels[::step, ::step]) * step
    cells = np.vstack([cells, np.argwhere(view.pixels)[:1]]) + view.corner
    points = NOMINAL_M * view.camera.rays[tuple(cells.T)]
    flat = Solid(points, step * NOMINAL_M / view.camera.fx, Box.around(points, np.eye(3)[1]))
    return flat.moved(poses.invert(view.optical_from_world))
