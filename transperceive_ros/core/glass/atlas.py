"""Glass that the robot has left behind, kept until it comes back.

The glass map goes with odometry, and takes from localisation only corrections that drift can
explain. So a jump never moves a pane that the robot has just seen. A wall that it has not confirmed
for a while is *pinned* to the site instead: to the robot's `map` frame. Out of range, a pinned
wall rests here.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.glass_map import GlassMap
from transperceive_ros.core.glass.stored_walls import StoredWall, edges_of, tested_of
from transperceive_ros.core.glass.walls import Wall

RECALL_M, STORE_M = 1.0, 2.0  # beyond the range in which panes are sought
PIN_AFTER_M = 3.0  # of driving; from then on, odometry drifts more than localisation errs
DRIFT, MAX_DRIFT_M = 0.05, 0.15  # the share of a motion by which odometry may err, and in all
MAX_STORED = 5000


@dataclass(frozen=True)
class SavedMap:
    frame_id: str
    localised: bool  # else the frame is odometry's
    walls: list[StoredWall]


class Atlas:
    """Until the robot is localised, the site's frame is the glass map's own."""

    def __init__(self, saved: SavedMap | None = None) -> None:
        self.localised = saved is not None and saved.localised
        # Odometry drifts, so by itself it vouches for no pinned wall.
        self.trusted = saved is not None
        self.site_from_map = None if self.localised else np.eye(4)
        self._pose, self._drift_m = np.eye(4), 0.0  # the most that odometry may be off by now
        self._keep(saved.walls if saved else [])

    def follow(
        self, live: GlassMap, site_from_map: np.ndarray | None, map_from_level: np.ndarray
    ) -> None:
        """Trades walls with the glass map, for a robot that has this pose in it."""
        step_m, self._pose = _apart_m(self._pose, map_from_level), map_from_level
        self._drift_m = min(self._drift_m + DRIFT * step_m, MAX_DRIFT_M)
        if site_from_map is not None:
            self._localise(live, site_from_map)
        limits, position = live.settings.panes, map_from_level[:3, 3]
        for wall in live.walls if self.localised else ():
            wall.pinned |= wall.driven_m > PIN_AFTER_M
        far = [
            x for x in live.walls if x.pinned and x.reach_m(position) > limits.max_range_m + STORE_M
        ]
        live.walls = [wall for wall in live.walls if wall not in far]
        if self.site_from_map is None:
            return

        near = self._within(
            poses.apply(self.site_from_map, position), limits.max_range_m + RECALL_M
        )
        if far or near:
            map_from_site = poses.invert(self.site_from_map)
            live.walls += [self._walls[each].moved(map_from_site).revived() for each in near]
            staying = [wall for number, wall in enumerate(self._walls) if number not in near]
            self._keep(staying + self._stored(far, limits.min_width_m))

    def walls(self, live: GlassMap) -> list[StoredWall]:
        """Every wall that is worth keeping, in the site's frame."""
        return self._walls + self._stored(live.walls, live.settings.panes.min_width_m)

    def edges(self, live: GlassMap, pinned_too: bool) -> np.ndarray:
        """The bottom edges of the panes, in the site's frame."""
        edges = [self._edges if pinned_too else self._edges[:0]]
        for wall in live.walls:
            if self.site_from_map is not None and (pinned_too or not wall.pinned):
                found = edges_of(wall, live.settings.panes.min_width_m)
                edges.append(poses.apply(self.site_from_map, found))
        return np.concatenate(edges)

    def tested(self, live: GlassMap) -> np.ndarray:
        """The stretches of wall that the radar has tested, in the site's frame."""
        pose = self.site_from_map
        near = [] if pose is None else [poses.apply(pose, tested_of(wall)) for wall in live.walls]
        return np.concatenate([self._edges[:0], *near, *(wall.tested for wall in self._walls)])

    def _localise(self, live: GlassMap, site_from_map: np.ndarray) -> None:
        if not self.localised:
            self._keep([wall.moved(site_from_map) for wall in self._walls])
        elif self.site_from_map is not None:
            correction = poses.invert(site_from_map) @ self.site_from_map
            moved_m = _apart_m(self._pose, correction @ self._pose)
            drifted = moved_m <= self._drift_m
            self._drift_m -= moved_m * drifted
            for wall in (each for each in live.walls if each.pinned or drifted):
                wall.carry(correction)
        self.site_from_map, self.localised, self.trusted = site_from_map, True, True

    def _stored(self, walls: list[Wall], min_width_m: float) -> list[StoredWall]:
        if (pose := self.site_from_map) is None:
            return []
        return [StoredWall.of(each, min_width_m).moved(pose) for each in walls if each.established]

    def _keep(self, walls: list[StoredWall]) -> None:
        self._walls = [wall for wall in walls if len(wall.edges)][-MAX_STORED:]
        self._edges = np.concatenate([np.zeros((0, 2, 3)), *(wall.edges for wall in self._walls)])
        self._owners = np.repeat(range(len(self._walls)), [len(x.edges) for x in self._walls])

    def _within(self, position: np.ndarray, range_m: float) -> set[int]:
        return set(self._owners[poses.distances_m(position, self._edges) < range_m].tolist())


def _apart_m(first: np.ndarray, second: np.ndarray) -> float:
    """Between two upright poses, with a turn measured 1 m from its axis."""
    motion = poses.invert(first) @ second
    return float(poses.length(motion[:2, 3])) + abs(poses.yaw_rad(motion))
