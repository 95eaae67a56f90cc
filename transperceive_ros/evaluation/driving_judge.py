"""What a method published on a drive, held against the true scene."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.types import NS, Pane
from transperceive_ros.simulation.drives import ROBOT_RADIUS_M, Drive
from transperceive_ros.simulation.onboard import Onboard, stamp_of
from transperceive_ros.simulation.scene import Scene

# Nav2's collision monitor by default: four points between these heights.
MIN_POINTS, HEIGHTS_M = 4, (0.05, 0.5)
STOPPING_M = 1.0
BEFORE_PANE_M, BEHIND_PANE_M = 0.5, 0.15
COSTMAP_CELL_M = 0.05
PHANTOM_M = 0.25  # an obstacle this far from anything real
NO_POINTS = np.zeros((0, 3))


@dataclass(frozen=True, eq=False)
class Answer:
    """In the optical frame at its stamp."""

    stamp_ns: int
    obstacles: np.ndarray
    suspected: np.ndarray = field(default_factory=NO_POINTS.copy)
    free: np.ndarray = field(default_factory=NO_POINTS.copy)
    framed: list[Pane] = field(default_factory=list)  # the panes in view that a frame has placed


@dataclass
class Outcome:
    """One method on one drive. The lists have an entry a tick, except for the errors."""

    times_s: list[float] = field(default_factory=list)
    blind: list[bool] = field(default_factory=list)
    pane_marked: list[bool] = field(default_factory=list)
    pane_suspected: list[bool] = field(default_factory=list)
    way_blocked: list[bool] = field(default_factory=list)
    way_suspected: list[bool] = field(default_factory=list)
    free_rays: list[int] = field(default_factory=list)
    free_through_glass: list[int] = field(default_factory=list)
    sides_marked: bool | None = None  # both panes beside an open door, 1 m before it
    phantom_m: float = 0.0  # at the end
    distance_errors_m: list[float] = field(default_factory=list)
    direction_errors_deg: list[float] = field(default_factory=list)


def judge(answers: list[tuple[float, Answer | None]], drive: Drive, onboard: Onboard) -> Outcome:
    outcome, obstacles, last = Outcome(), NO_POINTS, None
    for time_s, answer in answers:
        if answer is None:
            obstacles = suspected = NO_POINTS
            free_rays = through = 0
        elif answer is not last:
            then_s = (answer.stamp_ns - stamp_of(0)) / NS
            pose, scene = onboard.world_from_optical(then_s), drive.scene(then_s)
            obstacles, suspected = (
                _at_robots_height(poses.apply(pose, points), drive, then_s)
                for points in (answer.obstacles, answer.suspected)
            )
            free_rays = len(answer.free)
            through = _through_glass(pose[:3, 3], poses.apply(pose, answer.free), scene)
            for pane in answer.framed:
                outcome.distance_errors_m.append(abs(pane.distance_m + float(pose[0, 3])))
                cosine = min(pane.normal @ pose[0, :3], 1)
                outcome.direction_errors_deg.append(float(np.degrees(np.arccos(cosine))))
        last = answer
        outcome.times_s.append(time_s)
        outcome.blind.append(answer is None)
        outcome.free_rays.append(free_rays)
        outcome.free_through_glass.append(through)
        for points, at_pane, in_way in (
            (obstacles, outcome.pane_marked, outcome.way_blocked),
            (suspected, outcome.pane_suspected, outcome.way_suspected),
        ):
            ahead_m, aside_m, _ = poses.apply(poses.invert(drive.world_from_base(time_s)), points).T
            in_lane = (abs(aside_m) < ROBOT_RADIUS_M) & (ahead_m > 0)
            at_pane.append(_enough(in_lane & _at_partition(points)))
            in_way.append(_enough(in_lane & (ahead_m < STOPPING_M)))
        if drive.opening and drive.remaining_m(time_s) >= STOPPING_M:
            y_m = obstacles[_at_partition(obstacles), 1]
            outcome.sides_marked = all(
                _enough((beyond_m > 0) & (beyond_m < 1))
                for beyond_m in (drive.opening.start_m - y_m, y_m - drive.opening.end_m)
            )
    outcome.phantom_m = _phantom_m(obstacles, drive.scene(drive.duration_s))
    return outcome


def _enough(points: np.ndarray) -> bool:
    return bool(np.count_nonzero(points) >= MIN_POINTS)


def _at_partition(points: np.ndarray) -> np.ndarray:
    return (points[:, 0] > -BEFORE_PANE_M) & (points[:, 0] < BEHIND_PANE_M)


def _at_robots_height(points: np.ndarray, drive: Drive, time_s: float) -> np.ndarray:
    points = points[(points[:, 2] > HEIGHTS_M[0]) & (points[:, 2] < HEIGHTS_M[1])]
    for walker in drive.walkers:  # stopping for a person is neither a find nor a fault
        points = points[poses.length((points - walker.position(time_s))[:, :2]) > 0.3]
    return points


def _through_glass(origin: np.ndarray, ends: np.ndarray, scene: Scene) -> int:
    """How many rays cross a pane, seen from above, by more than a costmap's cell."""
    ends = ends[ends[:, 0] > COSTMAP_CELL_M]
    y_m = origin[1] + (ends[:, 1] - origin[1]) * origin[0] / (origin[0] - ends[:, 0])
    crossing = np.zeros(len(ends), bool)
    for panel in scene.panels:
        if panel.glazing:
            start_m, end_m = np.sort(panel.corners[:2, 1])
            crossing |= (y_m > start_m + COSTMAP_CELL_M) & (y_m < end_m - COSTMAP_CELL_M)
    return int(crossing.sum())


def _phantom_m(obstacles: np.ndarray, scene: Scene) -> float:
    """The length of the costmap's cells that are marked far from anything that stands there."""
    cells = np.unique(np.rint(obstacles[:, :2] / COSTMAP_CELL_M), axis=0) * COSTMAP_CELL_M
    for panel in scene.panels:
        if panel.corner[2] < 1:
            offsets, edge = cells - panel.corner[:2], panel.across[:2]
            along = (offsets @ edge / (edge @ edge)).clip(0, 1)
            cells = cells[poses.length(offsets - along[:, None] * edge) > PHANTOM_M]
    return len(cells) * COSTMAP_CELL_M
