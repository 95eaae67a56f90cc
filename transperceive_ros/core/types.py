"""What the stages hand to each other. Stamps are integer nanoseconds."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import WHOLE, Camera, Window
from transperceive_ros.core.notes import Note
from transperceive_ros.core.objects.boxes import Box

NS = 1_000_000_000
MAX_RADAR_RANGE_M = 100.0
MAX_BINS = 16384  # of a radar frame; an A121's buffer holds 4095
MAX_DISPARITY_PX = 115  # a RealSense searches 126, and is unsure of the last tenth
MASK_LEVEL = 128  # of 255: from here up, a probability image or a graded prior says glass


@dataclass(frozen=True)
class RangeProfile:
    """One radar frame, an entry a bin. Subsweeps follow one another and may overlap in range."""

    stamp_ns: int
    range_m: np.ndarray
    amplitude: np.ndarray  # magnitudes averaged over sweeps; phase turns too fast on a robot
    pulse_m: np.ndarray | None = None  # full width at half maximum, where the driver tells it
    subsweep: np.ndarray | None = None
    frame_id: str = "radar_link"
    transit_ns: int = 0  # in the driver: how long it took to cross the cable

    @property
    def plausible(self) -> bool:
        """A working radar always hears noise. Silence from a dead one must not read as clear."""
        steps_m = np.diff(self.range_m)
        pulses_m = np.array(0.1) if self.pulse_m is None else self.pulse_m
        return bool(
            (abs(self.range_m) < MAX_RADAR_RANGE_M).all()
            and ((self.amplitude >= 0) & (self.amplitude < 1e12)).all()
            and self.amplitude.any()
            and ((steps_m <= 0) | (steps_m > 1e-4)).all()
            and ((pulses_m > 0.005) & (pulses_m < 1)).all()
        )


@dataclass(frozen=True)
class Echo:
    range_m: float
    snr_db: float

    def rounded(self) -> dict[str, float]:
        return {"range_m": round(self.range_m, 4), "snr_db": round(self.snr_db, 1)}


@dataclass(frozen=True)
class Stereo:
    """What a depth camera's calibration tells of its two imagers."""

    imager: Camera
    baseline_m: float

    @property
    def min_range_m(self) -> float:
        return self.imager.fx * self.baseline_m / MAX_DISPARITY_PX


@dataclass(frozen=True, eq=False)
class Frame:
    """A colour image and all that is known at its stamp. `optical` is the colour camera's frame."""

    stamp_ns: int
    colour: np.ndarray
    frame_id: str = "camera_color_optical_frame"
    camera: Camera | None = None
    depth_m: np.ndarray | None = None  # aligned to colour; present only with `camera`
    radar: RangeProfile | None = None
    # Where the radar (x along its beam) was when it measured, which is not quite at `stamp_ns`.
    optical_from_radar: np.ndarray = field(default_factory=poses.OPTICAL_FROM_BODY.copy)
    base_from_optical: np.ndarray | None = None
    odom_from_optical: np.ndarray | None = None
    notes: tuple[Note, ...] = ()
    # Radar frames before `radar` that no earlier frame took, each with its `optical_from_radar`.
    earlier_radar: tuple[tuple[RangeProfile, np.ndarray], ...] = ()
    stereo: Stereo | None = None
    odom_frame_id: str = "odom"
    site_from_odom: np.ndarray | None = None  # by the robot's localisation; its `map` frame


class Evidence(str, Enum):
    RADAR = "radar"  # it returned an echo that nothing opaque accounts for
    NETWORK = "network"  # GlassFormer sees it
    SURROUND = "frame"  # the posts, rails or wall around it give its plane
    FLOOR_LINE = "floor_line"  # the line where its mask meets the floor gives its plane
    NEIGHBOUR = "neighbour"  # it shares a plane with a pane that echoed
    MEMORY = "memory"  # no sensor has lately confirmed it


@dataclass(frozen=True)
class Pane:
    """An upright rectangle. Seen from the robot's side, `left` and `right` end its bottom edge."""

    left: np.ndarray
    right: np.ndarray
    up: np.ndarray  # from the bottom edge to the top one
    evidence: frozenset[Evidence] = frozenset()

    @cached_property
    def width_m(self) -> float:
        return math.dist(self.right.tolist(), self.left.tolist())

    @cached_property
    def along(self) -> np.ndarray:
        return poses.unit(self.right - self.left)

    @cached_property
    def normal(self) -> np.ndarray:
        """Unit normal that points away from the side that the pane was seen from."""
        return poses.unit(poses.cross(self.up, self.right - self.left))

    @cached_property
    def distance_m(self) -> float:
        """Perpendicular distance from the origin."""
        return float(self.normal.dot(self.left))

    @property
    def corners(self) -> np.ndarray:
        return np.array([self.left, self.right, self.right + self.up, self.left + self.up])

    def moved(self, pose: np.ndarray) -> Pane:
        turn, shift = pose[:3, :3], pose[:3, 3]
        left, right, up = turn.dot(self.left), turn.dot(self.right), turn.dot(self.up)
        return Pane(left + shift, right + shift, up, self.evidence)

    def between(self, start_m: float, end_m: float) -> Pane:
        """The stretch of this plane between two distances from `left`."""
        left, right = self.left + start_m * self.along, self.left + end_m * self.along
        return Pane(left, right, self.up, self.evidence)

    def meets(self, rays: np.ndarray) -> np.ndarray:
        """Which of an image of rays meet the pane."""
        return _within(*poses.components(rays, self._onto_edges))

    def depth_along(self, rays: np.ndarray) -> np.ndarray:
        """How far each of an image of rays must be scaled to meet the pane; inf if it misses."""
        nearness, across, up = poses.components(rays, self._onto_edges)
        with np.errstate(divide="ignore"):
            return 1 / cv2.copyTo(nearness, _within(nearness, across, up).view(np.uint8))

    def in_image(self, camera: Camera, window: Window = WHOLE) -> tuple[np.ndarray, np.ndarray]:
        """The pixels that show this pane of the optical frame, and its plane's inverse depth."""
        nearness, across, up = camera.rays_along(self._onto_edges, window)
        return _within(nearness, across, up), nearness

    @cached_property
    def _onto_edges(self) -> np.ndarray:
        """In the basis of a corner and the two edges, a ray is (1, across, up) over its scale."""
        # OpenCV gives zeros for a pane that is seen edge-on, which no ray then meets.
        return cv2.invert(np.array([self.left, self.right - self.left, self.up], float).T)[1]


def _within(nearness: np.ndarray, across: np.ndarray, up: np.ndarray) -> np.ndarray:
    return (across > 0) & (up > 0) & (across <= nearness) & (up <= nearness)


@dataclass(frozen=True)
class ObjectMaps:
    """MODEST's answer, at the image's size. Not every model gives the optional ones."""

    logits: np.ndarray  # of a transparent object; positive above the model's threshold
    depth_m: np.ndarray  # monocular, for every pixel that it was shown; NaN elsewhere
    rise: np.ndarray | None = None  # height above what the object stands on, over depth
    seams: np.ndarray | None = None  # logits: where one object passes before another
    classes: np.ndarray | None = None  # for a model that tells more than two apart
    before: np.ndarray | None = None  # how far the ray has run within the outline, over depth
    behind: np.ndarray | None = None  # how far it goes on within it, likewise
    aloft: np.ndarray | None = None  # logits: it does not stand on what shows around it


@dataclass(frozen=True)
class Detection:
    id: int
    box: Box  # in the optical frame
    confidence: float


@dataclass(frozen=True)
class Objects:
    instances: np.ndarray  # uint16: the id of each pixel's object, or 0
    monocular_m: np.ndarray | None
    anchored_m: np.ndarray | None = None  # of object pixels, NaN elsewhere; None without depth
    detections: tuple[Detection, ...] = ()  # of the objects whose depth is known

    @cached_property
    def mask(self) -> np.ndarray:
        return self.instances > 0

    @property
    def ids(self) -> list[int]:
        return [int(each) for each in np.unique(self.instances[self.mask])]
