"""Readings joined into frames. Nodes and recordings share this, and so give the same answers."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from transperceive_ros.core import poses
from transperceive_ros.core.camera import Camera
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.mounting import Mounting
from transperceive_ros.core.readings import Colour, Depth, Intrinsics, Link, Reading
from transperceive_ros.core.registration import register, rescale_aligned, same_shape
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.timeline import Timeline
from transperceive_ros.core.types import NS, Frame, RangeProfile

PICTURE_HISTORY = 48
LOOKAHEAD_NS = NS // 2

NO_ODOMETRY = "No odometry, so panes are those of the current frame and none is remembered."
RADAR_MOUNT_ASSUMED = (
    "The radar's mount is unknown, so it is taken to sit at the colour camera, facing along its "
    "axis."
)
CAMERA_MOUNT_ASSUMED = (
    "The camera's mount is unknown, so it is taken to sit at the robot's origin, facing forward."
)


class FrameBuilder:
    def __init__(self, settings: Settings) -> None:
        self._timing = settings.timing
        self.mounting = Mounting(settings.mount)
        self.depths: Timeline[Depth] = Timeline(PICTURE_HISTORY)
        self.radar: Timeline[RangeProfile] = Timeline(256)
        self._intrinsics: dict[str, Intrinsics] = {}

    def add(self, reading: Reading) -> None:
        if isinstance(reading, Depth):
            self.depths.add(reading.stamp_ns, reading)
        elif isinstance(reading, RangeProfile):
            self.radar.add(reading.stamp_ns, reading)
        elif isinstance(reading, Intrinsics):
            self._intrinsics["depth" if reading.of_depth else "colour"] = reading
        elif isinstance(reading, Link):
            self.mounting.add(reading)

    def depth_for(self, stamp_ns: int) -> Depth | None:
        return self.depths.nearest(stamp_ns, self._timing.depth_skew_s * NS)

    def ready(self, stamp_ns: int) -> bool:
        """Whether waiting for intrinsics, radar or odometry would change nothing for this stamp."""
        radar = self.radar.nearest(stamp_ns, self._timing.radar_skew_s * NS)
        radar_stopped = (
            not self.radar or stamp_ns - self.radar.stamps_ns[-1] > self._timing.timeout_s * NS
        )
        return (
            "colour" in self._intrinsics
            and (radar_stopped or self.radar.settled(stamp_ns))
            and self.mounting.settled(max(stamp_ns, radar.stamp_ns if radar else 0))
        )

    def build(self, colour: Colour, depth: Depth | None) -> Frame:
        """Whatever is missing or unusable is left out and noted; only bad colour raises."""
        stamp_ns, optical, image = colour.stamp_ns, colour.frame_id, colour.load()
        notes: list[str] = []
        camera = depth_m = None
        try:
            camera = self._camera(image.shape[1::-1], "colour")
            depth_m = None if depth is None else self._aligned(depth, optical, camera)
        except UserError as error:
            notes.append(str(error))
        if depth is None:
            notes.append(_absent("depth", self.depths.stamps_ns, stamp_ns))

        base_from_optical = self.mounting.base_from_optical(optical, stamp_ns)
        odom_from_optical = self.mounting.odom_from_optical(optical, stamp_ns)
        if odom_from_optical is None:
            notes.append(NO_ODOMETRY)
        elif base_from_optical is None and not self.mounting.odometry_is_of(optical):
            notes.append(CAMERA_MOUNT_ASSUMED)

        radar = self.radar.nearest(stamp_ns, self._timing.radar_skew_s * NS)
        optical_from_radar = poses.OPTICAL_FROM_BODY
        if radar is None:
            notes.append(_absent("radar", self.radar.stamps_ns, stamp_ns))
        elif not radar.sound:
            radar = None
            notes.append("A radar frame is all zero or not finite: check the radar's link.")
        else:
            mount = self.mounting.optical_from_radar(optical, radar.frame_id, stamp_ns)
            notes += [RADAR_MOUNT_ASSUMED] * (mount is None)
            optical_from_radar = optical_from_radar if mount is None else mount
            then = self.mounting.odom_from_optical(optical, radar.stamp_ns)
            if odom_from_optical is not None and then is not None:
                optical_from_radar = poses.invert(odom_from_optical) @ then @ optical_from_radar
        return Frame(
            stamp_ns,
            image,
            optical,
            camera,
            depth_m,
            radar,
            optical_from_radar,
            base_from_optical,
            odom_from_optical,
            tuple(notes),
        )

    def _camera(self, size: tuple[int, ...], stream: str) -> Camera:
        if stream not in self._intrinsics:
            raise UserError(
                f"No intrinsics for {stream}, so depth is unused: supply its camera_info (in a "
                "folder, K.txt)."
            )
        camera, (width, height) = self._intrinsics[stream].load(), size
        if not same_shape(camera.size, (width, height)):
            raise UserError(
                f"The {stream} image is {width}x{height} but its camera_info says "
                f"{camera.width}x{camera.height}: publish one that fits."
            )
        return camera if camera.size == size else camera.resized(width, height)

    def _aligned(self, depth: Depth, optical: str, camera: Camera) -> np.ndarray:
        depth_m = depth.load()
        if depth.frame_id == optical:
            return rescale_aligned(depth_m, camera.size)
        optical_from_depth = self.mounting.tree.lookup(optical, depth.frame_id, depth.stamp_ns)
        if optical_from_depth is None:
            raise UserError(
                "Depth is not aligned to colour, and there is no transform from "
                f"'{depth.frame_id}' to "
                f"'{optical}': supply /tf_static, or run the camera with align_depth.enable:=true."
            )
        return register(
            depth_m, self._camera(depth_m.shape[::-1], "depth"), camera, optical_from_depth
        )


def _absent(stream: str, stamps_ns: list[int], stamp_ns: int) -> str:
    if not stamps_ns:
        return f"No {stream} data."
    skew_s = min((each - stamp_ns for each in stamps_ns), key=abs) / NS
    side = "after" if skew_s > 0 else "before"
    return (
        f"The nearest {stream} data is {abs(skew_s):.2f} s {side} the colour image: it has "
        "stopped, or its clock is off."
    )


def frames_of(readings: Iterable[Reading], settings: Settings) -> Iterator[Frame]:
    """A frame for every colour image of a recording, holding back only a few at a time."""
    builder = FrameBuilder(settings)
    waiting: deque[Colour] = deque()
    latest_ns: dict[type, int] = {}

    def emit() -> Frame:
        colour = waiting.popleft()
        return builder.build(colour, builder.depth_for(colour.stamp_ns))

    for reading in readings:
        if isinstance(reading, Colour | Depth | RangeProfile):
            if reading.stamp_ns < latest_ns.get(type(reading), 0):  # time has stepped back
                while waiting and waiting[0].stamp_ns > reading.stamp_ns + LOOKAHEAD_NS:
                    yield emit()
            latest_ns[type(reading)] = reading.stamp_ns
        builder.add(reading)
        if isinstance(reading, Colour):
            waiting.append(reading)
            while (
                len(waiting) > PICTURE_HISTORY // 2
                or reading.stamp_ns - waiting[0].stamp_ns > LOOKAHEAD_NS
            ):
                yield emit()
    while waiting:
        yield emit()
