"""Upright planes: fitting one to the opaque things that hold a pane, and what lies on each side."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from transperceive_ros.core.surfaces import Surfaces

MAX_SUPPORT_POINTS = 900
MIN_SPAN_M = 0.5  # a single post fixes no direction
MIN_DISTANCE_M = 0.25  # nearer planes are seen edge-on, and hold whatever lies along one ray
CELL_M = 0.15
FRAME_DEPTH_M = 0.035  # how far a frame stands proud of its glass
BEYOND_M = 0.12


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
    def through(cls, points: np.ndarray, weights: np.ndarray) -> Plane:
        centre = weights @ points[:, :2] / weights.sum()
        offsets = points[:, :2] - centre
        (xx, xy), (_, yy) = offsets.T * weights @ offsets
        line_rad = 0.5 * math.atan2(2 * xy, xx - yy)
        normal = np.array([-math.sin(line_rad), math.cos(line_rad)])
        normal = normal if normal @ centre >= 0 else -normal
        return cls(float(np.arctan2(normal[1], normal[0])), float(normal @ centre))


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
        self.points = surfaces.points.reshape(-1, 3)[chosen].astype(float)
        self._normals = surfaces.normals.reshape(-1, 3)[chosen]
        # A thin post has no measurable normal.
        self._any_facing = surfaces.edges.ravel()[chosen] | any_facing
        self._slack_m = FRAME_DEPTH_M + 1.5 * surfaces.noise_m(surfaces.depth_m.ravel()[chosen])

    def holding(self, planes: list[Plane], slack_m: float = 0) -> np.ndarray:
        """(plane, point): whether the point lies in the plane. A wall that crosses it does not."""
        angles, distances_m = np.array([(plane.angle_rad, plane.distance_m) for plane in planes]).T
        normals = np.stack([np.cos(angles), np.sin(angles)], 1)
        near = abs(normals @ self.points[:, :2].T - distances_m[:, None]) < self._slack_m + slack_m
        return near & (
            self._any_facing | (normals @ self._normals[:, :2].T > np.cos(np.radians(25)))
        )

    def best(self, planes: list[Plane], count: int = 1, slack_m: float = 0) -> list[Plane]:
        """The best held of some guesses, each refitted to the points that hold it."""
        if not planes or not len(self.points):
            return []
        which, points = np.nonzero(self.holding(planes, slack_m))
        along_m = np.array([plane.along for plane in planes]) @ self.points.T
        cells = (along_m[which, points] / CELL_M + 64).clip(0, 127).astype(int)
        counts = np.bincount(which * 128 + cells, minlength=len(planes) * 128).reshape(-1, 128)
        # Roots favour many places with a few points over one place with many.
        scores = np.sqrt(np.maximum(counts - 1, 0)).sum(1)
        found: list[Plane] = []
        tried: list[Plane] = []
        for index in np.argsort(-scores, kind="stable"):
            if len(tried) == 4 * count or not scores[index]:
                break
            if any(_alike(planes[index], other) for other in tried):
                continue
            tried.append(planes[index])
            plane = self._refitted(planes[index], slack_m)
            if plane and not any(_alike(plane, other) for other in found):
                found.append(plane)
                if len(found) == count:
                    break
        return found

    def longest_run_m(self, plane: Plane) -> float:
        """The longest unbroken stretch of the plane that is held, as by a wall or a rail."""
        along_m = np.sort(self.points[self.holding([plane])[0]] @ plane.along)
        runs = np.split(along_m, np.flatnonzero(np.diff(along_m) > CELL_M) + 1)
        return max(float(np.ptp(run)) for run in runs)

    def chords(self, count: int) -> list[Plane]:
        """Guesses through pairs of points."""
        if len(self.points) < 2:
            return []
        pairs = self.points[
            np.random.default_rng(0).integers(len(self.points), size=(2, count)), :2
        ]
        steps = pairs[1] - pairs[0]
        angles = np.arctan2(steps[:, 0], -steps[:, 1])
        distances_m = pairs[0, :, 0] * np.cos(angles) + pairs[0, :, 1] * np.sin(angles)
        return [
            Plane(float(angle + np.pi * (distance_m < 0)), float(abs(distance_m)))
            for angle, distance_m, step in zip(angles, distances_m, steps, strict=True)
            if np.hypot(*step) >= MIN_SPAN_M and abs(distance_m) >= MIN_DISTANCE_M
        ]

    def _refitted(self, plane: Plane, slack_m: float) -> Plane | None:
        for slack in (slack_m, 0, 0):
            held = self.holding([plane], slack)[0]
            along_m = np.sort(self.points[held] @ plane.along)
            # Four points from each end, so that a few strays make no second post.
            if len(along_m) < 12 or along_m[-5] - along_m[4] < MIN_SPAN_M:
                return None
            plane = Plane.through(self.points[held], self._slack_m[held] ** -2)
        return plane if self._pinned(plane) else None

    def _pinned(self, plane: Plane) -> bool:
        """Whether the plane is held by more than one post and a few stray points."""
        points = self.points[self.holding([plane])[0]]
        along_m = points @ plane.along
        others = abs(along_m - np.median(along_m)) > MIN_SPAN_M / 2 if len(points) else []
        return bool(np.count_nonzero(others) >= max(8, 0.08 * len(points)))


def _alike(a: Plane, b: Plane) -> bool:
    return math.cos(a.angle_rad - b.angle_rad) > 0.995 and abs(a.distance_m - b.distance_m) < 0.1


class Section:
    """Where each pixel's ray meets a plane, and what the depth image says is there."""

    def __init__(self, surfaces: Surfaces, plane: Plane, max_range_m: float) -> None:
        self.surfaces, self.plane = surfaces, plane
        slope = surfaces.rays @ plane.normal.astype(np.float32)
        depth_m = np.float32(plane.distance_m) / np.maximum(slope, 1e-3)
        self.along_m = depth_m * (surfaces.rays @ plane.along.astype(np.float32))
        self.z_m = depth_m * surfaces.rays[..., 2]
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
