"""Which sensors count at the moment, from their checks over time."""

from __future__ import annotations

import math

from transperceive_ros.core.notes import Note
from transperceive_ros.core.scene import checks
from transperceive_ros.core.scene.analysis import AnalysedScene
from transperceive_ros.core.scene.radar_view import RadarView
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS, Frame

RECENT_NS = 0.6 * NS  # a few radar frames may be lost
STEP_BACK_NS = 0.1 * NS  # less is jitter
ODOMETRY_LOST = Note(
    "Odometry has stopped, so remembered panes cannot be placed: restart it, and check its clock."
)
OUT_OF_ORDER = Note("An image is stamped before the one that it follows: check the camera's clock.")


class SensorWatch:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._radar, self._colour = checks.RadarCheck(settings), checks.ColourCheck()
        self._depth = checks.DepthCheck()
        self._faults: dict[str, Note | None] = dict.fromkeys(("pose", "depth", "radar", "colour"))
        self._proven_ns: dict[str, int] = {}
        self._earliest_ns, self._latest_ns = math.inf, -math.inf
        self.has_odometry, self.radar_ns = False, -1

    def retune(self, settings: Settings) -> None:
        self._settings, self._radar = settings, checks.RadarCheck(settings)

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(each for each in (*self._faults.values(), self._depth.doubt) if each)

    @property
    def can_place(self) -> bool:
        return not (self._faults["pose"] or self._faults["depth"])

    def working(self, stamp_ns: int) -> set[str]:
        """Of radar and colour, those that have lately proved to work."""
        lasts_ns = {"radar": RECENT_NS, "colour": self._settings.timing.timeout_s * NS}
        return {name for name, ns in self._proven_ns.items() if stamp_ns - ns <= lasts_ns[name]}

    def hears(self, stamp_ns: int) -> bool:
        """Whether the radar's latest frame is recent and sound."""
        return "radar" in self.working(stamp_ns) and not self._faults["radar"]

    def check_frame(self, scene: AnalysedScene) -> bool:
        """Checks the next frame's pose and depth. Says whether earlier frames still bear on it."""
        if not (follows := self._check_pose(scene.frame)):
            self._proven_ns = {}
        self._faults["depth"] = self._depth.fault(scene)
        return follows

    def check_radar(self, radar: RadarView) -> Note | None:
        if radar.profile.stamp_ns != self.radar_ns:
            self.radar_ns, self._faults["radar"] = radar.profile.stamp_ns, self._radar.fault(radar)
        if not self._faults["radar"]:
            self._proven_ns["radar"] = self.radar_ns
        return self._faults["radar"]

    def check_colour(self, scene: AnalysedScene) -> Note | None:
        fault = self._faults["colour"] = self._colour.fault(scene)
        self._proven_ns["colour"] = scene.frame.stamp_ns
        if fault:
            del self._proven_ns["colour"]
        return fault

    def _check_pose(self, frame: Frame) -> bool:
        back = frame.stamp_ns < self._latest_ns - STEP_BACK_NS
        # One image may be out of order. A bag that loops starts where it did, or goes on from here.
        looped = frame.stamp_ns == self._earliest_ns or self._faults["pose"] is OUT_OF_ORDER
        self._faults["pose"] = None
        if self.has_odometry and frame.odom_from_optical is None:
            self._faults["pose"] = ODOMETRY_LOST
            return True
        self._earliest_ns = min(self._earliest_ns, frame.stamp_ns)
        if self.has_odometry and back and not looped:
            self._faults["pose"] = OUT_OF_ORDER
            return True
        if back:  # its radar frames come again, and are not stuck
            self._radar = checks.RadarCheck(self._settings)
        follows = self.has_odometry and not back
        self.has_odometry, self._latest_ns = frame.odom_from_optical is not None, frame.stamp_ns
        return follows
