"""Labels for GlassFormer from radar, depth and odometry alone.

The radar confirms a pane, or an open doorway, only when the robot faces it. Odometry carries that
knowledge to the frames before and after, which show it from afar and aslant.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.fusion import GlassLocator
from transperceive_ros.core.glass.silence import refuted_part
from transperceive_ros.core.glass.tracks import overlap
from transperceive_ros.core.images import UNLABELLED
from transperceive_ros.core.outputs.obstacles import free_ray_ends
from transperceive_ros.core.scene.planes import BEYOND_M
from transperceive_ros.core.scene.surfaces import analyse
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
    free_ends: np.ndarray


class SelfLabeller:
    """Show it every frame with `learn`, then ask for the labels of any."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._locator = settings, GlassLocator(settings)
        self._sightings: list[_Sighting] = []
        self._last_wall: Pane | None = None

    def learn(self, frame: Frame) -> None:
        glass, odom_from_optical = self._locator.update(frame, None), frame.odom_from_optical
        if glass is None or odom_from_optical is None or glass.observation.radar is None:
            return
        pose = odom_from_optical @ glass.optical_from_level
        # Without a frame, a pane's direction and extent are guesses.
        sure = {Evidence.RADAR, Evidence.SURROUND}
        panes = [pane.moved(pose) for pane in glass.observation.panes if sure <= pane.evidence]
        doorway = None
        if panes:
            self._last_wall = replace(_wall_of(panes[0]), strength_db=None)
        elif self._last_wall is not None:
            doorway = refuted_part(
                self._last_wall.moved(poses.invert(pose)), glass.observation.radar
            )
        doorways = [doorway.moved(pose)] if doorway else []
        free_ends = poses.apply(odom_from_optical, free_ray_ends(glass)[::3])
        self._sightings.append(_Sighting(frame.stamp_ns, pose[:3, 3], panes, doorways, free_ends))

    def labels(self, frame: Frame) -> np.ndarray | None:
        """255 on confirmed panes, 0 where no glass is in the way, and 128 elsewhere."""
        if frame.depth_m is None or frame.camera is None or frame.odom_from_optical is None:
            return None
        surfaces = analyse(
            frame.depth_m, frame.camera, frame.base_from_optical, self._settings.depth
        )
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
        margin_m = BEYOND_M + 2 * surfaces.noise_m(surfaces.depth_m)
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
        if sum(overlap(pane, other) > 0.5 for other in sighted) > 1
        and not any(overlap(pane, other) > 0.3 for other in unless)
    ]


def _through_free_space(
    points: np.ndarray, sightings: list[_Sighting], level_from_odom: np.ndarray
) -> np.ndarray:
    """Pixels whose whole ray lies where the robot drove or the radar heard nothing."""

    def cells(level_points: np.ndarray) -> np.ndarray:
        return np.nan_to_num(level_points[..., :2] / CELL_M + CELLS / 2).astype(np.int32)

    free = np.zeros((CELLS, CELLS), np.uint8)
    for each in sightings:
        start = cells(poses.apply(level_from_odom, each.position)).tolist()
        cv2.circle(free, start, ROBOT_RADIUS_CELLS, (1,), -1)
        for end in cells(poses.apply(level_from_odom, each.free_ends)).tolist():
            cv2.line(free, start, end, (1,))
    free[[0, -1]] = free[:, [0, -1]] = 0
    samples = cells(RAY_SAMPLES[:, None, None, None] * points).clip(0, CELLS - 1)
    return np.asarray(free[samples[..., 1], samples[..., 0]].all(0))
