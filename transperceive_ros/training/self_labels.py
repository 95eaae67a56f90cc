"""Labels for GlassFormer from radar, depth and odometry alone.

The radar confirms a pane, or an open doorway, only when the robot faces it. Odometry carries that
knowledge to the frames before and after, which show it from afar and aslant.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.locator import GlassLocator
from transperceive_ros.core.images import UNLABELLED
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.scene.planes import BEYOND_M, in_plane_m
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS, Evidence, Frame, Pane

WINDOW_S = 15.0  # odometry drifts, and doors open
SIGHTINGS_USED = 24
WALL_REACH_M = 2.0  # how far a pane's wall is taken to go on
CELL_M, CELLS = 0.1, 160
ROBOT_RADIUS_CELLS = 3
RAY_SAMPLES = np.linspace(0.1, 0.95, 10)


@dataclass(frozen=True)
class _Sighting:
    """All in the odometry frame."""

    stamp_ns: int
    position: np.ndarray
    panes: list[Pane]
    doorways: list[Pane]


class SelfLabeller:
    """Show it every frame with `learn`, then ask for the labels of any."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._locator = settings, GlassLocator(settings)
        self._sightings: list[_Sighting] = []

    def learn(self, frame: Frame) -> None:
        scene = analyse(frame, self._settings)
        if scene is None or (glass := self._locator.sense(scene)).blind:
            return
        if frame.odom_from_optical is not None:
            pose = frame.odom_from_optical @ glass.optical_from_level
            # Without a surround, a pane's direction and extent are guesses.
            sure = {Evidence.RADAR, Evidence.SURROUND}
            panes = [x.moved(pose) for x in glass.panes if x.evidence == sure]
            doorways = [x.moved(pose) for x in glass.openings if Evidence.SURROUND in x.evidence]
            self._sightings.append(_Sighting(frame.stamp_ns, pose[:3, 3], panes, doorways))

    def labels(self, frame: Frame) -> np.ndarray | None:
        """255 on confirmed panes, 0 where no glass is in the way, and 128 elsewhere."""
        scene = analyse(frame, self._settings)
        if scene is None or frame.camera is None or frame.odom_from_optical is None:
            return None
        surfaces = scene.surfaces
        level_from_odom = surfaces.level_from_optical @ poses.invert(frame.odom_from_optical)
        near = [
            each for each in self._sightings if abs(each.stamp_ns - frame.stamp_ns) < WINDOW_S * NS
        ]
        panes = [pane.moved(level_from_odom) for each in near for pane in each.panes]
        doorways = [pane.moved(level_from_odom) for each in near for pane in each.doorways]

        glass = np.zeros(surfaces.depth_m.shape, bool)
        clear = _through_free_space(surfaces.points, near, level_from_odom)
        for doorway in _steady(doorways, unless=panes):
            clear |= doorway.meets(surfaces.rays)
        margin_m = in_plane_m(surfaces, surfaces.depth_m)
        for pane in _steady(panes, unless=doorways):
            behind_m = surfaces.points @ pane.normal * np.sign(pane.distance_m) - abs(
                pane.distance_m
            )
            glass |= pane.meets(surfaces.rays) & ~(behind_m <= margin_m)
            # The radar heard this pane first, so nothing between the robot and its wall is glass.
            wall, tall = _wall_of(pane), np.array([0, 0, 9.0])
            toward = Pane(wall.left - tall, wall.right - tall, 2 * tall).depth_along(surfaces.rays)
            clear |= np.isfinite(toward) & (behind_m < BEYOND_M / 2)

        labels = np.full(glass.shape, UNLABELLED, np.uint8)
        for pixels, value in ((clear & ~glass, 0), (glass, 255)):
            labels[cv2.erode(pixels.view(np.uint8), np.ones((3, 3), np.uint8)) > 0] = value
        return cv2.resize(labels, frame.camera.size, interpolation=cv2.INTER_NEAREST)


def _wall_of(pane: Pane) -> Pane:
    return pane.between(-WALL_REACH_M, pane.width_m + WALL_REACH_M)


def _steady(sighted: list[Pane], unless: list[Pane]) -> list[Pane]:
    """A sample of those that were sighted repeatedly and never contradicted."""
    sighted, unless = (each[:: len(each) // SIGHTINGS_USED + 1] for each in (sighted, unless))
    return [
        pane
        for pane in sighted
        if sum(_overlap(pane, other) > 0.5 for other in sighted) > 1
        and not any(_overlap(pane, other) > 0.3 for other in unless)
    ]


def _overlap(pane: Pane, other: Pane) -> float:
    """The share of the narrower of two panes that lies on the other."""
    offsets = other.corners[:2] - pane.left
    start_m, end_m = np.sort(offsets @ pane.along)
    shared_m = min(end_m, pane.width_m) - max(start_m, 0)
    in_plane = abs(offsets @ pane.normal).max() < 2 * BEYOND_M
    return float(in_plane * shared_m / min(pane.width_m, other.width_m))


def _through_free_space(
    points: np.ndarray, sightings: list[_Sighting], level_from_odom: np.ndarray
) -> np.ndarray:
    """Pixels whose whole ray lies where the robot drove."""

    def cells(level_points: np.ndarray) -> np.ndarray:
        return np.nan_to_num(level_points[..., :2] / CELL_M + CELLS / 2).astype(np.int32)

    free = np.zeros((CELLS, CELLS), np.uint8)
    for each in sightings:
        start = cells(poses.apply(level_from_odom, each.position)).tolist()
        cv2.circle(free, start, ROBOT_RADIUS_CELLS, (1,), -1)
    free[[0, -1]] = free[:, [0, -1]] = 0
    samples = cells(RAY_SAMPLES[:, None, None, None] * points).clip(0, CELLS - 1)
    return np.asarray(free[samples[..., 1], samples[..., 0]].all(0))
