"""Feeds the glass map from the sensors that prove to work, each at its own pace."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass import free_space
from transperceive_ros.core.glass.free_space import Clearance
from transperceive_ros.core.glass.glass_map import RECENT_NS, GlassMap
from transperceive_ros.core.glass.known_glass import KnownGlass
from transperceive_ros.core.glass.mask_evidence import Mask
from transperceive_ros.core.glass.radar_evidence import BARE_REACH_M
from transperceive_ros.core.glass.rims import nearest_sheets
from transperceive_ros.core.glass.walls import GLASS
from transperceive_ros.core.inputs.odometer import Odometer
from transperceive_ros.core.notes import Note
from transperceive_ros.core.scene import checks
from transperceive_ros.core.scene.analysis import AnalysedScene
from transperceive_ros.core.scene.radar_view import RadarView
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS, Evidence, Pane

STEP_BACK_NS = 0.1 * NS  # less is jitter
ODOMETRY_LOST = Note(
    "Odometry has stopped, so remembered panes cannot be placed: restart it, and check its clock."
)
OUT_OF_ORDER = Note("An image is stamped before the one that it follows: check the camera's clock.")


@dataclass(frozen=True)
class _Placed:
    scene: AnalysedScene
    map_from_level: np.ndarray

    @property
    def stamp_ns(self) -> int:
        return self.scene.frame.stamp_ns


class GlassLocator:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._radar_check, self._radar_ns = checks.RadarCheck(settings), -1
        self._colour_check, self._depth_check = checks.ColourCheck(), checks.DepthCheck()
        self._faults: dict[str, Note | None] = {}
        self.has_odometry, self._earliest_ns = False, np.inf
        self._forget()

    def _forget(self) -> None:
        self._map, self._odometer = GlassMap(self._settings), Odometer()
        self._recent: deque[_Placed] = deque(maxlen=16)
        self._proven_ns = {"radar": -np.inf, "colour": -np.inf}
        self._unplaced: dict[str, list[Pane]] = {}  # in the map's frame
        self._was_unplaced = True
        self._clearances: deque[Clearance] = deque(maxlen=free_space.MASKS)

    def update(self, scene: AnalysedScene, probability: np.ndarray | None) -> KnownGlass:
        """Both steps, for a frame whose mask is at hand."""
        glass = self.sense(scene)
        return glass if probability is None else self.see(scene, probability)

    def sense(self, scene: AnalysedScene) -> KnownGlass:
        """Takes the next frame's depth, pose and radar frames."""
        frame = scene.frame
        self._faults["pose"] = self._pose_fault(scene)
        self._faults["depth"] = self._depth_check.fault(scene)
        if self._faults["pose"] or self._faults["depth"]:
            return self._blind(scene)
        pose = np.eye(4)
        if self.has_odometry:
            pose = self._odometer.advance(frame.stamp_ns, _odom_from_level(scene))
            start = self._recent[-1].map_from_level if self._recent else pose
            self._map.drive(start[:3, 3], pose[:3, 3], frame.stamp_ns)
        self._recent.append(now := _Placed(scene, pose))

        for profile, optical_from_radar in frame.earlier_radar if self.has_odometry else ():
            # People move, so an echo is held against the depth image that is nearest in time.
            then = min(self._since_jump(), key=lambda each: abs(each.stamp_ns - profile.stamp_ns))
            surfaces = then.scene.surfaces
            motion = poses.invert(_odom_from_level(then.scene) @ surfaces.level_from_optical)
            placed = motion @ frame.odom_from_optical @ optical_from_radar
            self._hear(RadarView(profile, placed, surfaces, self._settings), then)
        if frame.radar and (frame.radar.stamp_ns != self._radar_ns or not self.has_odometry):
            self._hear(scene.radar, now)
        return self._known(now)

    def see(self, scene: AnalysedScene, probability: np.ndarray | None) -> KnownGlass:
        """Takes GlassFormer's answer, in 0..255, for a frame that may be some way back."""
        stamp_ns = scene.frame.stamp_ns
        if not self._can_place(scene):
            return self._blind(scene)
        pose = self._odometer.place(_odom_from_level(scene)) if self.has_odometry else np.eye(4)
        placed = _Placed(scene, pose)
        if probability is None:
            return self._known(placed)
        fault = self._faults["colour"] = self._colour_check.fault(scene)
        dark = fault is checks.TOO_DARK
        self._unplaced["colour"], self._proven_ns["colour"] = [], -np.inf if fault else stamp_ns
        if fault:
            self._clearances.clear()
        if fault and not dark:
            return self._known(placed)

        mask = Mask(scene, probability, dark)
        with_radar = stamp_ns - self._proven_ns["radar"] <= RECENT_NS
        radar = scene.radar if with_radar and not self._faults["radar"] else None
        self._map.see(mask, radar, pose, stamp_ns)
        if dark:
            return self._known(placed)

        sheets = self._map.sheets(poses.invert(pose), stamp_ns)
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

    def _pose_fault(self, scene: AnalysedScene) -> Note | None:
        frame = scene.frame
        if frame.odom_from_optical is None and self.has_odometry:
            return ODOMETRY_LOST
        if self._recent and frame.stamp_ns < self._recent[-1].stamp_ns - STEP_BACK_NS:
            looped = frame.stamp_ns == self._earliest_ns or self._faults["pose"] is OUT_OF_ORDER
            self._earliest_ns = min(self._earliest_ns, frame.stamp_ns)
            if self.has_odometry and not looped:
                return OUT_OF_ORDER
            self._radar_check = checks.RadarCheck(self._settings)
            self._forget()
        self._earliest_ns = min(self._earliest_ns, frame.stamp_ns)
        if not self.has_odometry:
            self._forget()
        self.has_odometry = frame.odom_from_optical is not None
        return None

    def _can_place(self, scene: AnalysedScene) -> bool:
        frame = scene.frame
        return bool(
            self._recent
            and not (self._faults["pose"] or self._faults["depth"])
            and (frame.odom_from_optical is not None) == self.has_odometry
            and self._odometer.since_ns <= frame.stamp_ns < self._recent[-1].stamp_ns + RECENT_NS
        )

    def _since_jump(self) -> list[_Placed]:
        return [each for each in self._recent if each.stamp_ns >= self._odometer.since_ns]

    def _hear(self, radar: RadarView | None, placed: _Placed) -> None:
        if radar is None:
            return
        stamp_ns = radar.profile.stamp_ns
        if stamp_ns != self._radar_ns:
            self._radar_ns, self._faults["radar"] = stamp_ns, self._radar_check.fault(radar)
        if self._faults["radar"]:
            return
        self._proven_ns["radar"] = stamp_ns
        self._map.hear(radar, placed.map_from_level, stamp_ns)
        self._unplaced["radar"] = []
        if near := checks.too_near(radar.hearing, self._settings):
            plane = radar.tangent(near, radar.heading_rad)
            bottom_m = radar.surfaces.floor_z_m or -1.0
            left, right = (plane.point(side * BARE_REACH_M / 2, bottom_m) for side in (-1, 1))
            pane = Pane(left, right, np.array([0, 0, -2 * bottom_m]), frozenset({Evidence.RADAR}))
            self._unplaced["radar"] = [pane.moved(placed.map_from_level)]

    def _blind(self, scene: AnalysedScene) -> KnownGlass:
        return KnownGlass(scene, True, self._notes())

    def _notes(self) -> tuple[Note, ...]:
        return tuple(fault for fault in (*self._faults.values(), self._depth_check.doubt) if fault)

    def _known(self, placed: _Placed) -> KnownGlass:
        lasts_ns = {"radar": RECENT_NS, "colour": self._settings.timing.timeout_s * NS}
        working = {
            sensor
            for sensor, proven_ns in self._proven_ns.items()
            if placed.stamp_ns - proven_ns <= lasts_ns[sensor]
        }
        level_from_map = poses.invert(placed.map_from_level)
        sheets = self._map.sheets(level_from_map, placed.stamp_ns)
        suspected = sheets.suspected + [
            pane.moved(level_from_map) for each in working for pane in self._unplaced.get(each, [])
        ]
        vouched = "colour" in working and len(self._clearances) > self.has_odometry
        free_ends = partial(
            free_space.free_ends,
            placed.scene.surfaces,
            placed.map_from_level,
            list(self._clearances) if vouched else [],
            sheets.barriers + suspected,
            sheets.openings if "radar" in working and not self._faults["radar"] else [],
        )
        blind = not working or bool(self._faults["pose"] or self._faults["depth"])
        return KnownGlass(
            placed.scene, blind, self._notes(), sheets.panes, suspected, sheets.openings, free_ends
        )


def _odom_from_level(scene: AnalysedScene) -> np.ndarray:
    return scene.frame.odom_from_optical @ poses.invert(scene.surfaces.level_from_optical)
