"""Glass as an occupancy grid. A cell with no glass is unknown, and never free."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.known_glass import KnownGlass
from transperceive_ros.core.glass.stored_walls import is_low
from transperceive_ros.core.glass.walls import HEIGHTS_M

OCCUPIED, UNKNOWN = 100, -1
CELL_M, MAX_CELLS = 0.05, 4096**2
LOCAL_REACH_M = 5.0
STEP_M = 2.0  # by which a grid's bounds move, since a costmap starts anew whenever they do


@dataclass(frozen=True)
class Grid:
    frame_id: str
    frame_from_grid: np.ndarray
    cell_m: float
    cells: np.ndarray  # int8, with rows along y

    @classmethod
    def around(cls, frame_id: str, points: np.ndarray, margin_m: float) -> Grid:
        """An unknown grid that holds the points. Over a vast area its cells are larger."""
        low = STEP_M * np.floor((points[:, :2].min(0) - margin_m) / STEP_M)
        high = STEP_M * np.ceil((points[:, :2].max(0) + margin_m) / STEP_M)
        cell_m = CELL_M * float(np.ceil(np.sqrt(np.prod((high - low) / CELL_M) / MAX_CELLS)))
        width, height = np.ceil((high - low) / cell_m - 1e-6).astype(int)
        cells = np.full((height, width), UNKNOWN, np.int8)
        return cls(frame_id, poses.from_rpy((*low, 0)), cell_m, cells)

    def cells_of(self, points: np.ndarray) -> np.ndarray:
        """The column and row of each point."""
        inside = poses.apply(poses.invert(self.frame_from_grid), points)[..., :2]
        return np.floor(inside / self.cell_m).clip(-(2**30), 2**30).astype(np.int32)

    def with_lines(self, edges: np.ndarray) -> Grid:
        # Four-connected, so that no planner slips through at a corner.
        lines = list(self.cells_of(edges))
        cells = cv2.polylines(self.cells.copy(), lines, False, [OCCUPIED], 1, cv2.LINE_4)
        return replace(self, cells=cells)

    def with_glass(self, edges: np.ndarray, robot: np.ndarray | None, radius_m: float) -> Grid:
        """None is drawn under the robot, since Nav2 would then refuse even to back away."""
        drawn = self.with_lines(edges)
        if robot is None:
            return drawn
        under = np.zeros(self.cells.shape, np.uint8)
        cv2.circle(under, self.cells_of(robot).tolist(), round(radius_m / self.cell_m), [1], -1)
        return replace(self, cells=np.where(under, self.cells, drawn.cells))


@dataclass(frozen=True)
class Chart:
    """All glass from above, as bottom edges: (panes, 2, 3)."""

    frame_id: str
    edges: np.ndarray
    obstacles: np.ndarray  # those that the robot can still place
    tested: np.ndarray | None  # stretches that the radar has tested; None if it can test none now
    position: np.ndarray | None  # the robot's

    def blank(self, margin_m: float) -> Grid:
        points = [*self.edges.reshape(-1, 3), *([] if self.position is None else [self.position])]
        return Grid.around(self.frame_id, np.array(points or [np.zeros(3)]), margin_m)

    def grid(self, margin_m: float) -> Grid:
        return self.blank(margin_m).with_lines(self.edges)


def local_grid(glass: KnownGlass, odom_from_optical: np.ndarray) -> Grid:
    """The panes around the robot, in odometry's frame."""
    floor_z_m = glass.scene.surfaces.floor_z_m or -HEIGHTS_M.mean()
    edges = [(x.left, x.right) for x in glass.panes if is_low(x.left[2] - floor_z_m)]
    odom_from_level = odom_from_optical @ glass.optical_from_level
    blank = Grid.around(
        glass.scene.frame.odom_frame_id, odom_from_level[None, :3, 3], LOCAL_REACH_M
    )
    in_odom = poses.apply(odom_from_level, np.reshape(edges, (-1, 2, 3)))
    robot = poses.apply(odom_from_level, glass.scene.base_position)
    return blank.with_glass(in_odom, robot, glass.scene.settings.map.robot_radius_m)
