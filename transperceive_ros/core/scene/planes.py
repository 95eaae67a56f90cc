"""Upright planes: fitting one to the opaque things that hold a pane, and what lies on each side."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.ranks import percentiles
from transperceive_ros.core.scene.surfaces import Surfaces

MAX_SUPPORT_POINTS = 900
MIN_SPAN_M = 0.5  # a single post fixes no direction
MIN_DISTANCE_M = 0.25  # nearer planes are seen edge-on, and hold whatever lies along one ray
CELL_M = 0.15
SURROUND_DEPTH_M = 0.035  # how far a post stands proud of its glass
BEYOND_M = 0.12
MIN_FACING = math.cos(math.radians(25))
SQUARE_RAD = math.radians(6)  # a plane this near to square with the room is taken to be so
OFF_SQUARE = 0.5  # how much any other plane's support is worth
OWN_SUPPORT_M = 0.7  # of rail, lintel or wall, which any other plane needs
DRAWS = np.random.default_rng(0).random(512, np.float32).astype(float)  # the same for every frame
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
        x, y = math.cos(self.angle_rad), math.sin(self.angle_rad)
        return np.array([self.distance_m * x + along_m * y, self.distance_m * y - along_m * x, z_m])

    @classmethod
    def through(cls, places: np.ndarray, weights: np.ndarray) -> Plane:
        """`places` is a row of x and a row of y."""
        centre = places @ weights / weights.sum()
        offsets = places - centre[:, None]
        (xx, xy), (_, yy) = (offsets * weights @ offsets.T).tolist()
        angle_rad = 0.5 * math.atan2(-2 * xy, yy - xx)
        distance_m = float(centre @ (math.cos(angle_rad), math.sin(angle_rad)))
        return cls(angle_rad + math.pi * (distance_m < 0), abs(distance_m))


class Room(NamedTuple):
    """The opaque walls in view that are parallel or square to each other."""

    angle_rad: float
    walls: np.ndarray  # their pixels

    def turn_rad(self, angles_rad: np.ndarray | float) -> np.ndarray:
        """From square with the room, to each of these directions."""
        return np.asarray((angles_rad - self.angle_rad + np.pi / 4) % (np.pi / 2) - np.pi / 4)


class PlaneSearch:
    """Opaque points that might be a pane's surround: its posts, rails or wall."""

    def __init__(
        self,
        surfaces: Surfaces,
        pixels: np.ndarray,
        max_range_m: float,
        room: Room | None = None,
        any_facing: bool = False,
        square_rad: float = SQUARE_RAD,
    ) -> None:
        pixels = pixels & (surfaces.depth_m < max_range_m)
        edges, faces = (np.flatnonzero(pixels & kind) for kind in (surfaces.edges, ~surfaces.edges))
        # Edges are few and tell most, so they get half of the budget.
        chosen = np.concatenate(
            [kind[:: 2 * len(kind) // MAX_SUPPORT_POINTS + 1] for kind in (edges, faces)]
        )
        self._places, normals = (
            each.reshape(-1, 3).T.take(chosen, 1) for each in (surfaces.points, surfaces.normals)
        )
        self._places[2] = -1  # so that its product with a plane is its distance beyond that
        self._xy, self._normals = self._places[:2], normals[:2]
        # A thin post has no measurable normal.
        self._any_facing = surfaces.edges.ravel()[chosen] | any_facing
        self._room, self._square_rad, self._chosen = room, square_rad, chosen
        self._slack_m = SURROUND_DEPTH_M + 1.5 * surfaces.noise_m(surfaces.depth_m.ravel()[chosen])

    def holding(self, plane: Plane, slack_m: float = 0) -> np.ndarray:
        """Whether each point lies in the plane. A wall that crosses it does not."""
        x, y, _ = plane.normal.tolist()
        return self._holding(np.array([x, y, plane.distance_m], np.float32), slack_m)

    def best(self, guesses: Guesses, count: int = 1, slack_m: float = 0) -> Iterator[Plane]:
        """The best held of some guesses, in order, each refitted to the points that hold it."""
        angles_rad, distances_m = guesses
        x, y = np.cos(angles_rad), np.sin(angles_rad)
        held = self._holding(np.array([x, y, distances_m], np.float32).T, slack_m)
        pairs = np.flatnonzero(held)  # of a guess and a point
        along_m = (np.array([y, -x], np.float32).T @ self._xy).take(pairs)
        cells = pairs // held.shape[1] * 128 + (along_m / CELL_M + 64).clip(0, 127).astype(int)
        counts = np.bincount(cells, minlength=len(x) * 128).reshape(-1, 128)
        # Roots favour many places with a few points over one place with many.
        scores = np.sqrt((counts - 1).clip(0), dtype=np.float32).sum(1)
        if self._room:
            scores[abs(self._room.turn_rad(angles_rad)) > self._square_rad] *= OFF_SQUARE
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

    def along_m(self, plane: Plane, held: np.ndarray) -> np.ndarray:
        """Where some of the points lie along a plane, from left to right."""
        return np.sort(plane.along[:2].astype(np.float32).dot(self._xy)[held])

    def chords(self, count: int) -> Guesses:
        """Guesses through pairs of points."""
        if (points := self._xy.shape[1]) < 2:
            return np.zeros(0), np.zeros(0)
        pairs = (DRAWS[: 2 * count] * points).astype(int).reshape(2, count)
        x, y = self._xy.take(pairs, 1).astype(float)
        step_x, step_y = x[1] - x[0], y[1] - y[0]
        angles_rad = np.arctan2(step_x, -step_y)
        distances_m = x[0] * np.cos(angles_rad) + y[0] * np.sin(angles_rad)
        usable = (np.hypot(step_x, step_y) >= MIN_SPAN_M) & (abs(distances_m) >= MIN_DISTANCE_M)
        return (angles_rad + np.pi * (distances_m < 0))[usable], abs(distances_m[usable])

    def _holding(self, planes: np.ndarray, slack_m: float) -> np.ndarray:
        """A plane is its normal's x and y, and its distance."""
        near = abs(planes @ self._places) < self._slack_m + slack_m
        return near & (self._any_facing | (planes[..., :2] @ self._normals > MIN_FACING))

    def _refitted(self, plane: Plane, slack_m: float) -> Plane | None:
        for slack in (slack_m, 0, 0):
            along_m = self.along_m(plane, held := self.holding(plane, slack))
            # Four points from each end, so that a few strays make no second post.
            if len(along_m) < 12 or along_m[-5] - along_m[4] < MIN_SPAN_M:
                return None
            plane = Plane.through(self._xy, weights := held / np.square(self._slack_m))
        if not self._pinned(plane):
            return None
        if self._room is None:
            return plane
        if abs(turn_rad := float(self._room.turn_rad(plane.angle_rad))) <= self._square_rad:
            square = Plane(plane.angle_rad - turn_rad, 0)
            distance_m = np.average(square.normal[:2] @ self._xy, weights=weights)
            return Plane(square.angle_rad, float(distance_m))
        # Any two uprights lie in a slanted plane, and it crosses walls. It needs more than those.
        own = self.holding(plane) & ~self._room.walls.take(self._chosen)
        counts = np.unique(self.along_m(plane, own) // CELL_M, return_counts=True)[1]
        return plane if np.count_nonzero(counts > 1) * CELL_M > OWN_SUPPORT_M else None

    def _pinned(self, plane: Plane) -> bool:
        """Whether the plane is held by more than one post and a few stray points."""
        if not len(along_m := self.along_m(plane, self.holding(plane))):
            return False
        others = abs(along_m - percentiles(along_m, 50)) > MIN_SPAN_M / 2
        return bool(np.count_nonzero(others) >= max(8, 0.08 * len(along_m)))


def _alike(a: Plane, b: Plane) -> bool:
    return math.cos(a.angle_rad - b.angle_rad) > 0.995 and abs(a.distance_m - b.distance_m) < 0.1


def in_plane_m(surfaces: Surfaces, depth_m: np.ndarray) -> np.ndarray:
    """How far from a plane a measured point may lie and still belong to it."""
    return BEYOND_M + 2 * surfaces.noise_m(depth_m)


class Section:
    """Where each pixel's ray meets a plane, and what the depth image says is there."""

    def __init__(self, surfaces: Surfaces, plane: Plane, max_range_m: float) -> None:
        slope, along = poses.components(surfaces.rays, np.array([plane.normal, plane.along]))
        depth_m = np.float32(plane.distance_m) / np.maximum(slope, 1e-3)
        self.along_m, self.z_m = depth_m * along, depth_m * surfaces.rays[..., 2]
        self.met = depth_m < 1.3 * max_range_m
        floor_z_m = -np.inf if surfaces.floor_z_m is None else surfaces.floor_z_m
        self.below_floor = self.met & (self.z_m < floor_z_m + 0.02)
        self.met &= ~self.below_floor

        behind_m = (surfaces.depth_m - depth_m) * slope
        margin_m = in_plane_m(surfaces, depth_m)
        self.through = self.met & ((behind_m > margin_m) | surfaces.holes)
        self.opaque = self.met & surfaces.solid & (abs(behind_m) <= margin_m)
        self.hidden = self.met & (behind_m < -margin_m)
