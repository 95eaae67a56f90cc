"""Feeds the glass map from the sensors that prove to work, each at its own pace."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass import free_space
from transperceive_ros.core.glass.atlas import Atlas, SavedMap
from transperceive_ros.core.glass.free_space import Clearance
from transperceive_ros.core.glass.glass_map import GlassMap
from transperceive_ros.core.glass.known_glass import KnownGlass
from transperceive_ros.core.glass.mask_evidence import Mask
from transperceive_ros.core.glass.radar_evidence import BARE_REACH_M
from transperceive_ros.core.glass.rims import nearest_sheets
from transperceive_ros.core.glass.walls import GLASS
from transperceive_ros.core.inputs.odometer import Odometer
from transperceive_ros.core.notes import Note
from transperceive_ros.core.outputs.grids import Chart
from transperceive_ros.core.scene import checks
from transperceive_ros.core.scene.analysis import AnalysedScene
from transperceive_ros.core.scene.radar_view import RadarView
from transperceive_ros.core.scene.watch import RECENT_NS, SensorWatch
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Evidence, Pane

NOT_LOCALISED = Note(
    "The saved map is not in use, since TF does not lead from its frame to odometry's: start "
    "localisation, or empty map.file."
)


@dataclass(frozen=True)
class _Placed:
    scene: AnalysedScene
    map_from_level: np.ndarray

    @property
    def stamp_ns(self) -> int:
        return self.scene.frame.stamp_ns

    def without_images(self) -> _Placed:
        frame = replace(self.scene.frame, colour=np.zeros((0, 0, 3), np.uint8), depth_m=None)
        return replace(self, scene=replace(self.scene, frame=frame))


class GlassLocator:
    def __init__(self, settings: Settings, saved: SavedMap | None = None) -> None:
        self._settings, self.sensors, self._saved = settings, SensorWatch(settings), saved
        self._odom_frame_id = saved.frame_id if saved else settings.mount.odom_frame
        self._start_anew(saved)

    def _start_anew(self, saved: SavedMap | None) -> None:
        self._map, self._atlas, self._odometer = GlassMap(self._settings), Atlas(saved), Odometer()
        self._recent: deque[_Placed] = deque(maxlen=12)
        self._unplaced: dict[str, list[Pane]] = {}  # in the map's frame
        self._was_unplaced = True
        self._clearances: deque[Clearance] = deque(maxlen=free_space.MASKS)

    def retune(self, settings: Settings) -> None:
        self._settings = self._map.settings = settings
        self.sensors.retune(settings)

    def forget(self) -> None:
        self._saved = None
        self._start_anew(SavedMap(self._frame_id, True, []) if self._atlas.localised else None)

    def update(self, scene: AnalysedScene, probability: np.ndarray | None) -> KnownGlass:
        """Both steps, for a frame whose mask is at hand."""
        glass = self.sense(scene)
        return glass if probability is None else self.see(scene, probability)

    def sense(self, scene: AnalysedScene) -> KnownGlass:
        """Takes the next frame's depth, pose and radar frames."""
        if not self.sensors.check_frame(scene):
            # What has its place on the site stays. The rest went with poses that no longer hold.
            self._start_anew(self.saved() if self._atlas.localised else self._saved)
        if not self.sensors.can_place:
            return KnownGlass(scene, True, self.sensors.notes)
        frame, pose, has_odometry = scene.frame, np.eye(4), self.sensors.has_odometry
        if has_odometry:
            pose = self._odometer.advance(frame.stamp_ns, _odom_from_level(scene))
            start = self._recent[-1].map_from_level if self._recent else pose
            self._map.drive(start[:3, 3], pose[:3, 3], frame.stamp_ns)
            self._atlas.follow(self._map, _site_from_map(scene, pose), pose)
            self._odom_frame_id = frame.odom_frame_id
        if self._recent:  # only the latest needs its images, which are most of its room
            self._recent[-1] = self._recent[-1].without_images()
        self._recent.append(now := _Placed(scene, pose))

        for profile, optical_from_radar in frame.earlier_radar if has_odometry else ():
            # People move, so an echo is held against the depth image that is nearest in time.
            since_jump = (x for x in self._recent if x.stamp_ns >= self._odometer.since_ns)
            then = min(since_jump, key=lambda each: abs(each.stamp_ns - profile.stamp_ns))
            surfaces = then.scene.surfaces
            motion = poses.invert(_odom_from_level(then.scene) @ surfaces.level_from_optical)
            placed = motion @ frame.odom_from_optical @ optical_from_radar
            self._hear(RadarView(profile, placed, surfaces, self._settings), then)
        if frame.radar and (frame.radar.stamp_ns != self.sensors.radar_ns or not has_odometry):
            self._hear(scene.radar, now)
        return self._known(now)

    def see(self, scene: AnalysedScene, probability: np.ndarray | None) -> KnownGlass:
        """Takes GlassFormer's answer, in 0..255, for a frame that may be some way back."""
        stamp_ns = scene.frame.stamp_ns
        if not self._can_place(scene):
            return KnownGlass(scene, True, self.sensors.notes)
        has_odometry = self.sensors.has_odometry
        pose = self._odometer.place(_odom_from_level(scene)) if has_odometry else np.eye(4)
        placed = _Placed(scene, pose)
        if probability is None:
            return self._known(placed)
        fault, self._unplaced["colour"] = self.sensors.check_colour(scene), []
        dark = fault is checks.TOO_DARK
        if fault:
            self._clearances.clear()
        if fault and not dark:
            return self._known(placed)

        mask = Mask(scene, probability, dark)
        with_radar = self.sensors.hears(stamp_ns)
        self._map.see(mask, scene.radar if with_radar else None, pose, stamp_ns)
        if dark:
            return self._known(placed)

        sheets = self._map.sheets(poses.invert(pose), stamp_ns, self._atlas.trusted)
        unplaced = mask.unplaced(sheets.panes + sheets.suspected + sheets.openings, with_radar)
        # Any one mask may be a fluke. While the radar covers for it, the next must agree.
        if self._was_unplaced or not with_radar:
            sheets_near = (nearest_sheets(scene.surfaces, each) for each in unplaced)
            self._unplaced["colour"] = [pane.moved(pose) for pane in chain(*sheets_near)]
        self._was_unplaced = bool(unplaced)
        range_m = free_space.clear_range_m(scene.surfaces, mask.doubtful, sheets.panes)
        self._clearances.append(Clearance(poses.invert(pose), range_m))
        return replace(
            self._known(placed),
            believed=mask.believed(sheets.openings),
            unplaced=[each for each in unplaced if mask.odds[each.pixels].mean() > GLASS],
        )

    def newest(self) -> KnownGlass | None:
        """The map as the latest frame would see it now."""
        return self._known(self._recent[-1]) if self._recent else None

    def chart(self) -> Chart:
        """All glass, in the robot's map frame, or else in its odometry's."""
        pose, atlas, live = self._frame_from_site, self._atlas, self._lasting
        edges, obstacles = (poses.apply(pose, atlas.edges(live, x)) for x in (True, atlas.trusted))
        level = self.frame_from_level
        robot = None if level is None else poses.apply(level, self._recent[-1].scene.base_position)
        hears = self._recent and self.sensors.hears(self._recent[-1].stamp_ns)
        tested = poses.apply(pose, atlas.tested(live)) if hears else None
        return Chart(self._frame_id, edges, obstacles, tested, robot)

    def saved(self) -> SavedMap:
        pose, walls = self._frame_from_site, self._atlas.walls(self._lasting)
        moved = walls if self._atlas.localised else [wall.moved(pose) for wall in walls]
        return SavedMap(self._frame_id, self._atlas.localised, moved)

    @property
    def frame_from_level(self) -> np.ndarray | None:
        """Where the latest frame is on the chart."""
        if self._atlas.site_from_map is None or not (self._recent and self.sensors.has_odometry):
            return None
        return self._frame_from_site @ self._atlas.site_from_map @ self._recent[-1].map_from_level

    @property
    def _lasting(self) -> GlassMap:
        return self._map if self.sensors.has_odometry else GlassMap(self._settings)

    @property
    def _frame_id(self) -> str:
        return self._settings.mount.map_frame if self._atlas.localised else self._odom_frame_id

    @property
    def _frame_from_site(self) -> np.ndarray:
        return np.eye(4) if self._atlas.localised else self._odometer.odom_from_map

    def _can_place(self, scene: AnalysedScene) -> bool:
        frame = scene.frame
        return bool(
            self._recent
            and self.sensors.can_place
            and (frame.odom_from_optical is not None) == self.sensors.has_odometry
            and self._odometer.since_ns <= frame.stamp_ns < self._recent[-1].stamp_ns + RECENT_NS
        )

    def _hear(self, radar: RadarView | None, placed: _Placed) -> None:
        if radar is None or self.sensors.check_radar(radar):
            return
        self._map.hear(radar, placed.map_from_level, radar.profile.stamp_ns)
        self._unplaced["radar"] = []
        if near := checks.too_near(radar.hearing, self._settings):
            plane = radar.tangent(near, radar.heading_rad)
            bottom_m = radar.surfaces.floor_z_m or -1.0
            left, right = (plane.point(side * BARE_REACH_M / 2, bottom_m) for side in (-1, 1))
            pane = Pane(left, right, np.array([0, 0, -2 * bottom_m]), frozenset({Evidence.RADAR}))
            self._unplaced["radar"] = [pane.moved(placed.map_from_level)]

    def _known(self, placed: _Placed) -> KnownGlass:
        working = self.sensors.working(placed.stamp_ns)
        level_from_map = poses.invert(placed.map_from_level)
        sheets = self._map.sheets(level_from_map, placed.stamp_ns, self._atlas.trusted)
        suspected = sheets.suspected + [
            pane.moved(level_from_map) for each in working for pane in self._unplaced.get(each, [])
        ]
        vouched = "colour" in working and len(self._clearances) > self.sensors.has_odometry
        free_ends = partial(
            free_space.free_ends,
            placed.scene.surfaces,
            placed.map_from_level,
            list(self._clearances) if vouched else [],
            sheets.barriers + suspected,
            sheets.openings if self.sensors.hears(placed.stamp_ns) else [],
        )
        blind, notes = not (working and self.sensors.can_place), self.sensors.notes
        notes += (NOT_LOCALISED,) * (self._atlas.site_from_map is None)
        return KnownGlass(
            placed.scene, blind, notes, sheets.panes, suspected, sheets.openings, free_ends
        )


def _odom_from_level(scene: AnalysedScene) -> np.ndarray:
    return scene.frame.odom_from_optical @ poses.invert(scene.surfaces.level_from_optical)


def _site_from_map(scene: AnalysedScene, map_from_level: np.ndarray) -> np.ndarray | None:
    if (site_from_odom := scene.frame.site_from_odom) is None:
        return None
    return poses.upright(site_from_odom @ _odom_from_level(scene)) @ poses.invert(map_from_level)
