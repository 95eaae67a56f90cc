"""Upright planes: fitting one to the opaque things that hold a pane, and what lies on each side."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from transperceive_ros.core.ranks import percentiles
from transperceive_ros.core.surfaces import Surfaces

MAX_SUPPORT_POINTS = 900
MIN_SPAN_M = 0.5  # a single post fixes no direction
MIN_DISTANCE_M = 0.25  # nearer planes are seen edge-on, and hold whatever lies along one ray
CELL_M = 0.15
FRAME_DEPTH_M = 0.035  # how far a frame stands proud of its glass
BEYOND_M = 0.12
MIN_FACING = math.cos(math.radians(25))
Guesses = tuple[np.ndarray, np.ndarray]  # the angles and distances of many planes


@dataclass(frozen=True)
class Plane:
    """An upright plane in the level frame. Its normal points away from the camera."""

    angle_rad: float
    distance_m: float

    @cached_property
    def normal(self) -> np.ndarray:
        return np.array([math.cos(self.angle_rad), math.sin(self.angle_rad), 0])

    @cached_property
    def along(self) -> np.ndarray:
        """To the right, for someone who faces the plane."""
        return np.array([math.sin(self.angle_rad), -math.cos(self.angle_rad), 0])

    def point(self, along_m: float, z_m: float) -> np.ndarray:
        return self.distance_m * self.normal + along_m * self.along + [0, 0, z_m]

    @classmethod
    def through(cls, places: np.ndarray, weights: np.ndarray) -> Plane:
        """`places` is a row of x and a row of y."""
        centre = places @ weights / weights.sum()
        offsets = places - centre[:, None]
        (xx, xy), (_, yy) = (offsets * weights @ offsets.T).tolist()
        angle_rad = 0.5 * math.atan2(-2 * xy, yy - xx)
        distance_m = float(centre @ (math.cos(angle_rad), math.sin(angle_rad)))
        return cls(angle_rad + math.pi * (distance_m < 0), abs(distance_m))


class Support:
    """Opaque points that might be a pane's frame or the wall around it."""

    def __init__(
        self, surfaces: Surfaces, pixels: np.ndarray, max_range_m: float, any_facing: bool = False
    ) -> None:
        pixels = pixels & (surfaces.depth_m < max_range_m)
        edges, faces = (np.flatnonzero(pixels & kind) for kind in (surfaces.edges, ~surfaces.edges))
        # Edges are few and tell most, so they get half of the budget.
        chosen = np.concatenate(
            [kind[:: 2 * len(kind) // MAX_SUPPORT_POINTS + 1] for kind in (edges, faces)]
        )
        self.points = surfaces.points.reshape(-1, 3).take(chosen, 0)
        self._xy, self._normals = (
            np.ascontiguousarray(each.T[:2], float)
            for each in (self.points, surfaces.normals.reshape(-1, 3).take(chosen, 0))
        )
        # A thin post has no measurable normal.
        self._any_facing = surfaces.edges.ravel()[chosen] | any_facing
        self._slack_m = FRAME_DEPTH_M + 1.5 * surfaces.noise_m(surfaces.depth_m.ravel()[chosen])

    def holding(self, plane: Plane, slack_m: float = 0) -> np.ndarray:
        """Whether each point lies in the plane. A wall that crosses it does not."""
        return self._holding(plane.normal[:2], plane.distance_m, slack_m)

    def best(self, guesses: Guesses, count: int = 1, slack_m: float = 0) -> Iterator[Plane]:
        """The best held of some guesses, in order, each refitted to the points that hold it."""
        angles_rad, distances_m = guesses
        x, y = np.cos(angles_rad), np.sin(angles_rad)
        held = self._holding(np.column_stack([x, y]), distances_m[:, None], slack_m)
        which, points = np.divmod(np.flatnonzero(held), len(self.points))
        along_m = y[which] * self._xy[0, points] - x[which] * self._xy[1, points]
        cells = (along_m / CELL_M + 64).clip(0, 127).astype(int)
        counts = np.bincount(which * 128 + cells, minlength=len(x) * 128).reshape(-1, 128)
        # Roots favour many places with a few points over one place with many.
        scores = np.sqrt(np.maximum(counts - 1, 0)).sum(1)
        found: list[Plane] = []
        tried: list[Plane] = []
        for index in np.argsort(-scores, kind="stable"):
            if len(found) == count or len(tried) == 4 * count or not scores[index]:
                return
            guess = Plane(float(angles_rad[index]), float(distances_m[index]))
            if any(_alike(guess, other) for other in tried):
                continue
            tried.append(guess)
            plane = self._refitted(guess, slack_m)
            if plane and not any(_alike(plane, other) for other in found):
                found.append(plane)
                yield plane

    def longest_run_m(self, plane: Plane) -> float:
        """The longest unbroken stretch of the plane that is held, as by a wall or a rail."""
        along_m = self._along_m(plane, self.holding(plane))
        runs = np.split(along_m, np.flatnonzero(np.diff(along_m) > CELL_M) + 1)
        return max(float(np.ptp(run)) for run in runs)

    def chords(self, count: int) -> Guesses:
        """Guesses through pairs of points."""
        if len(self.points) < 2:
            return np.zeros(0), np.zeros(0)
        pairs = np.random.default_rng(0).integers(len(self.points), size=(2, count))
        x, y = self._xy[:, pairs]
        step_x, step_y = x[1] - x[0], y[1] - y[0]
        angles_rad = np.arctan2(step_x, -step_y)
        distances_m = x[0] * np.cos(angles_rad) + y[0] * np.sin(angles_rad)
        sound = (np.hypot(step_x, step_y) >= MIN_SPAN_M) & (abs(distances_m) >= MIN_DISTANCE_M)
        return (angles_rad + np.pi * (distances_m < 0))[sound], abs(distances_m[sound])

    def _holding(
        self, normals: np.ndarray, distances_m: np.ndarray | float, slack_m: float
    ) -> np.ndarray:
        near = abs(normals @ self._xy - distances_m) < self._slack_m + slack_m
        return near & (self._any_facing | (normals @ self._normals > MIN_FACING))

    def _along_m(self, plane: Plane, held: np.ndarray) -> np.ndarray:
        return np.sort((plane.along[:2] @ self._xy)[held])

    def _refitted(self, plane: Plane, slack_m: float) -> Plane | None:
        for slack in (slack_m, 0, 0):
            along_m = self._along_m(plane, held := self.holding(plane, slack))
            # Four points from each end, so that a few strays make no second post.
            if len(along_m) < 12 or along_m[-5] - along_m[4] < MIN_SPAN_M:
                return None
            plane = Plane.through(self._xy, held / np.square(self._slack_m))
        return plane if self._pinned(plane) else None

    def _pinned(self, plane: Plane) -> bool:
        """Whether the plane is held by more than one post and a few stray points."""
        if not len(along_m := self._along_m(plane, self.holding(plane))):
            return False
        others = abs(along_m - percentiles(along_m, 50)) > MIN_SPAN_M / 2
        return bool(np.count_nonzero(others) >= max(8, 0.08 * len(along_m)))


def _alike(a: Plane, b: Plane) -> bool:
    return math.cos(a.angle_rad - b.angle_rad) > 0.995 and abs(a.distance_m - b.distance_m) < 0.1


class Section:
    """Where each pixel's ray meets a plane, and what the depth image says is there."""

    def __init__(self, surfaces: Surfaces, plane: Plane, max_range_m: float) -> None:
        self.surfaces, self.plane = surfaces, plane
        axes = np.array([plane.normal, plane.along, (0, 0, 1)])
        slope, along, up = cv2.split(cv2.transform(surfaces.rays, axes))
        depth_m = np.float32(plane.distance_m) / np.maximum(slope, 1e-3)
        self.along_m, self.z_m = depth_m * along, depth_m * up
        self.met = depth_m < 1.3 * max_range_m
        if surfaces.floor_z_m is not None:
            self.met &= self.z_m > surfaces.floor_z_m + 0.02

        behind_m = (surfaces.depth_m - depth_m) * slope
        margin_m = BEYOND_M + 2 * surfaces.noise_m(depth_m)
        self.through = self.met & ((behind_m > margin_m) | surfaces.holes)
        self.opaque = self.met & surfaces.solid & (abs(behind_m) <= margin_m)
        self.hidden = self.met & (behind_m < -margin_m)

    def around(self, point: np.ndarray, radius_m: float) -> np.ndarray:
        """The pixels that meet the plane near one of its points."""
        radius_m = max(radius_m, 1.5 * self.plane.distance_m / self.surfaces.camera.fx)
        beside = abs(self.along_m - point @ self.plane.along) < radius_m
        return self.met & beside & (abs(self.z_m - point[2]) < radius_m)

    def sees_through(self, pixels: np.ndarray, share: float = 0.5) -> bool:
        """Whether nothing opaque is at or before the plane in that share of these pixels."""
        blocked = np.count_nonzero((self.opaque | self.hidden) & pixels)
        return bool(pixels.any()) and blocked <= (1 - share) * np.count_nonzero(pixels)
