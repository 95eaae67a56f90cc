"""A sensor counts only while it shows that it works. Each check gives the fault, or None."""

from __future__ import annotations

import math
from collections import deque

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.notes import Note
from transperceive_ros.core.scene.analysis import AnalysedScene
from transperceive_ros.core.scene.echoes import Hearing
from transperceive_ros.core.scene.radar_view import RadarView
from transperceive_ros.core.scene.surfaces import Surfaces
from transperceive_ros.core.settings import DepthSettings, Settings
from transperceive_ros.core.types import Echo, RangeProfile

LEAKAGE_DB = 12.0  # over the noise, which never reaches it
LEAKAGE_TAIL_PULSES = 1.5  # from here on, the transmitter is fainter than a pane
STOPPING_RANGE_M = (0.7, 2.0)  # a radar that does not search all of this cannot stop a robot
DARK_LEVEL, GLARE_LEVEL = 35, 250  # of 255
MIN_CONTRAST = 1.5  # grey levels, between a patch and its neighbours
MOVED_M = 0.05
MIN_SHARE = 0.05  # of an image: any less is speckle
FLOOR_DOUBT = 0.15  # of the camera's height
BELOW_FLOOR_M = 0.6  # a base frame may be at the axles or in the body

RADAR_STUCK = Note("The radar repeats one frame, so it is not used: restart its driver.")
RADAR_DEAF = Note(
    "The radar hears neither an echo nor its own transmitter, so it is not used: check the sensor, "
    "and keep a subsweep within 3 cm in radar.config_file."
)
RADAR_MUFFLED = Note(
    "The radar does not hear the wall that depth sees before it, so it is not used: uncover it."
)
RADAR_COVERED = Note(
    "The radar hears only something right before it, so it is not used: uncover it."
)
RADAR_SHORT = Note(
    "The radar does not search every range from 0.7 to 2 m, so it is not used: widen "
    "radar.config_file, or lower panes.max_range_m."
)
RADAR_ASIDE = Note(
    "By its mount, the radar points outside the image, so it is not used: correct TF, and stamp "
    "images with the optical frame (z ahead)."
)
TOO_DARK = Note(
    "Too dark for GlassFormer, so panes rest on radar and depth alone: more light helps."
)
IMAGE_BLANK = Note(
    "The colour image is overexposed or shows nothing, so GlassFormer is not believed: check the "
    "exposure, and uncover the lens."
)
IMAGE_FROZEN = Note(
    "The colour image stays the same while the robot moves, so GlassFormer is not believed: "
    "restart the camera."
)
DEPTH_EMPTY = Note(
    "Almost no depth is measured within the camera's range: uncover the camera, and check "
    "depth.metres_per_count and depth.min_range_m."
)
DEPTH_FROZEN = Note("Depth stays the same while the robot moves: restart the camera.")
DEPTH_MISPLACED = Note(
    "Depth does not fit the camera's mount: check depth.metres_per_count and TF, and stamp images "
    "with the optical frame (z ahead, y down)."
)
FLOOR_ELSEWHERE = Note(
    "The floor is not where the camera's mount puts it: check depth.metres_per_count, and that "
    "mount.base_frame lies on the floor."
)


class RadarCheck:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._recent: deque[bytes] = deque(maxlen=8)

    def fault(self, radar: RadarView) -> Note | None:
        if fault := self.fault_by_itself(radar.profile, radar.hearing):
            return fault
        if not radar.surfaces.pixels_of(radar.pose[None, :3, 0])[2][0]:
            return RADAR_ASIDE
        if radar.echoes or too_near(radar.hearing, self._settings):
            return None
        wall = radar.facing & (radar.range_m < STOPPING_RANGE_M[1])
        return RADAR_MUFFLED if wall.mean() > MIN_SHARE else None

    def fault_by_itself(self, profile: RangeProfile, hearing: Hearing) -> Note | None:
        repeated = (amplitudes := profile.amplitude.tobytes()) in self._recent
        self._recent.append(amplitudes)
        if repeated:  # noise makes every true frame differ
            return RADAR_STUCK
        near_m, far_m = STOPPING_RANGE_M
        ranges_m = np.linspace(near_m, min(far_m, self._settings.panes.max_range_m), 8)
        if any(math.isinf(hearing.level_db(each, 0)) for each in ranges_m):
            return RADAR_SHORT
        if hearing.echoes:
            return None
        leakage, near = hearing.leakage(), too_near(hearing, self._settings)
        if leakage is None or leakage.snr_db < LEAKAGE_DB:
            return RADAR_DEAF
        # Unless the loudest bin is a peak, its cause is nearer than any bin.
        covered = near and hearing.level_db(near.range_m - 0.05, 0) > near.snr_db
        return RADAR_COVERED if covered else None


def too_near(hearing: Hearing, settings: Settings) -> Echo | None:
    """Something as loud as a pane, among the ranges that the transmitter's leakage spoils."""
    loudest = hearing.leakage(LEAKAGE_TAIL_PULSES)
    if loudest is None or loudest.snr_db < settings.echoes.pane_snr_db:
        return None
    # An echo just beyond those ranges spills into them.
    beyond = [x for x in hearing.echoes if x.range_m < loudest.range_m + settings.echoes.pulse_m]
    return None if beyond else loudest


def is_dark(colour: np.ndarray) -> bool:
    sample = cv2.resize(colour, (48, 27), interpolation=cv2.INTER_NEAREST)
    return bool(np.count_nonzero(sample < DARK_LEVEL) > 0.9 * sample.size)


def glare(colour: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.asarray(
        cv2.resize(colour, size, interpolation=cv2.INTER_NEAREST).min(2) > GLARE_LEVEL
    )


def colour_fault(colour: np.ndarray) -> Note | None:
    if is_dark(colour):
        return TOO_DARK
    # Patches average the noise away, and their neighbours the shading of a covered lens.
    sample = _sample(colour).astype(np.float32)
    patches = cv2.resize(sample, (32, 18), interpolation=cv2.INTER_AREA)
    contrast = abs(patches - cv2.blur(patches, (3, 3)))[1:-1, 1:-1].max(2)
    noise = np.median(abs(np.diff(sample[::4], axis=1))) / 5  # of a patch's 25 pixels
    blank = np.mean(contrast > max(MIN_CONTRAST, 3.5 * noise)) < MIN_SHARE
    return IMAGE_BLANK if blank or glare(colour, (48, 27)).mean() > 0.5 else None


def depth_fault(depth_m: np.ndarray, settings: DepthSettings) -> Note | None:
    impossible = np.mean(depth_m < settings.min_range_m / 2)
    enough = np.mean(depth_m > 0) > MIN_SHARE and impossible < 2 * MIN_SHARE
    return None if enough else DEPTH_EMPTY


def _sample(colour: np.ndarray) -> np.ndarray:
    return cv2.resize(colour, (160, 90), interpolation=cv2.INTER_NEAREST)


class ColourCheck:
    def __init__(self) -> None:
        self._still = _Stillness()

    def fault(self, scene: AnalysedScene) -> Note | None:
        moves_m = self._still.moves_m(_sample(scene.frame.colour), scene)
        frozen = moves_m is not None and np.mean(poses.length(moves_m) > MOVED_M) > MIN_SHARE
        fault = colour_fault(scene.frame.colour)
        return IMAGE_FROZEN if frozen and fault is not IMAGE_BLANK else fault


class DepthCheck:
    def __init__(self) -> None:
        self._still = _Stillness()
        self._floor_found = False
        self.doubt: Note | None = None  # odd, and yet no reason to stop

    def fault(self, scene: AnalysedScene) -> Note | None:
        surfaces, mount = scene.surfaces, scene.frame.base_from_optical
        moves_m = self._still.moves_m(surfaces.depth_m, scene)
        if fault := depth_fault(surfaces.depth_m, surfaces.settings):
            return fault
        if moves_m is not None:  # sliding along a floor or a wall changes no depth
            changes_m = abs(np.einsum("...i,...i", moves_m, surfaces.normals))
            expected = changes_m > np.maximum(MOVED_M, poses.length(moves_m) / 2)
            if np.mean(expected & ~surfaces.edges) > MIN_SHARE:
                return DEPTH_FROZEN
        if mount is None:
            return None
        return (
            DEPTH_MISPLACED if _misplaced(surfaces, mount) or self._shrunk(scene, mount) else None
        )

    def _shrunk(self, scene: AnalysedScene, base_from_optical: np.ndarray) -> bool:
        """Once the floor has been where the mount says, any higher plane is a table or a step."""
        lowest_z_m, height_m = scene.surfaces.lowest_z_m, base_from_optical[2, 3]
        if self._floor_found or lowest_z_m is None or height_m <= 0:
            return False
        self._floor_found = abs(lowest_z_m + height_m) < FLOOR_DOUBT * height_m + 2 * MOVED_M
        self.doubt = None if self._floor_found else FLOOR_ELSEWHERE
        return not self._floor_found and -lowest_z_m < height_m


def _misplaced(surfaces: Surfaces, base_from_optical: np.ndarray) -> bool:
    """Whether the mount has the camera face the ceiling, or look right through the floor."""
    up, height_m = base_from_optical[2, :3], base_from_optical[2, 3]
    rises = poses.components(surfaces.camera.rays, up[None])[0]
    if rises.min() > 0:
        return True
    # A glossy floor shows some things below itself, but most of it is still measured.
    z_m = height_m + rises * surfaces.depth_m
    below = np.count_nonzero(z_m < -BELOW_FLOOR_M)
    on_floor = np.count_nonzero((abs(z_m) < BELOW_FLOOR_M) & (surfaces.normals[..., 2] < -0.9))
    return bool(height_m > 0 and below > max(4 * on_floor, MIN_SHARE * z_m.size))


class _Stillness:
    def __init__(self) -> None:
        self._image, self._odom_from_optical = b"", np.eye(4)

    def moves_m(self, image: np.ndarray, scene: AnalysedScene) -> np.ndarray | None:
        """How each measured point should have moved since this same image came first."""
        if (pose := scene.frame.odom_from_optical) is None:
            return None
        if image.tobytes() != self._image:
            self._image, self._odom_from_optical = image.tobytes(), pose
            return None
        level, points = scene.surfaces.level_from_optical, scene.surfaces.points
        motion = level @ poses.invert(pose) @ self._odom_from_optical @ poses.invert(level)
        return poses.apply(motion, points) - points
