"""Readings joined into frames. Nodes and recordings share this, and so give the same answers."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from transperceive_ros.core.errors import UserError, explained
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.geometry.registration import register, rescale_aligned, same_shape
from transperceive_ros.core.inputs.mounting import Mounting
from transperceive_ros.core.inputs.readings import Colour, Depth, Intrinsics, Link, Reading
from transperceive_ros.core.inputs.streams import Streams
from transperceive_ros.core.inputs.timeline import Timeline
from transperceive_ros.core.memo import UNSHARED, Memo
from transperceive_ros.core.notes import Note, Severity
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS, Frame, RangeProfile, Stereo

PICTURE_HISTORY = 48
LOOKAHEAD_NS = NS // 2
RADAR_BACKLOG_NS = NS // 2
MAX_PIXELS, MAX_ASPECT = 13_000_000, 8  # of a frame, whose geometry takes 150 bytes a pixel

STREAMS = {Colour: "colour", Depth: "depth", RangeProfile: "radar"}

NO_ODOMETRY = Note(
    "No odometry, so panes are those of the current frame and none is remembered: supply odom, "
    "in TF or as a topic.",
    Severity.INFO,
)
RADAR_MOUNT_ASSUMED = (
    "The radar's mount is unknown, so it is taken to sit at the colour camera, facing along its "
    "axis."
)
CAMERA_MOUNT_ASSUMED = (
    "The camera's mount is unknown, so it is taken to sit at the robot's origin, facing forward."
)


class FrameBuilder:
    """`names` gives the topic or folder of each input, for the notes."""

    def __init__(
        self,
        settings: Settings,
        names: Mapping[str, str],
        memo: Memo = UNSHARED,
        history: int = PICTURE_HISTORY,
    ) -> None:
        self._timing, self._base_frame = settings.timing, settings.mount.base_frame
        self._uses_radar, self._depth_settings = settings.radar.enabled, settings.depth
        self._memo = memo
        self.streams = Streams(names)
        self.mounting = Mounting(settings.mount)
        self.depths: Timeline[Depth] = Timeline(history)
        self.radar: Timeline[RangeProfile] = Timeline(256)
        self._intrinsics: dict[str, Intrinsics] = {}
        self._stereo: Stereo | None = None
        self._radar_given_ns = 0

    def retune(self, settings: Settings) -> None:
        self._timing, self.mounting.settings = settings.timing, settings.mount
        self._depth_settings = settings.depth

    def add(self, reading: Reading) -> None:
        if isinstance(reading, RangeProfile) and not self._uses_radar:
            return
        if isinstance(reading, Colour | Depth | RangeProfile):
            self.streams.add(STREAMS[type(reading)], reading.stamp_ns)
        if isinstance(reading, Depth):
            self.depths.add(reading.stamp_ns, reading)
        elif isinstance(reading, RangeProfile):
            self.radar.add(reading.stamp_ns, reading)
        elif isinstance(reading, Intrinsics):
            self._intrinsics["depth" if reading.of_depth else "colour"] = reading
        elif isinstance(reading, Stereo):
            self._stereo = reading
        elif isinstance(reading, Link):
            self.mounting.add(reading)

    def depth_for(self, stamp_ns: int) -> Depth | None:
        """The one rule that pairs images: the depth that is nearest in time, if near enough."""
        return self.depths.nearest(stamp_ns, self._timing.depth_skew_s * NS)

    def ready(self, stamp_ns: int, with_radar: bool = True) -> bool:
        """Whether waiting for intrinsics, radar or odometry would change nothing for this stamp."""
        radar = self.radar.nearest(stamp_ns, self._timing.radar_skew_s * NS)
        radar_stopped = (
            not self.radar or stamp_ns - self.radar.stamps_ns[-1] > self._timing.timeout_s * NS
        )
        return (
            "colour" in self._intrinsics
            and (not with_radar or radar_stopped or self.radar.settled(stamp_ns))
            and self.mounting.settled(max(stamp_ns, radar.stamp_ns if radar else 0))
        )

    def build(self, colour: Colour, depth: Depth | None) -> Frame:
        """Whatever is missing or unusable is left out and noted; only bad colour raises."""
        stamp_ns, optical = colour.stamp_ns, colour.frame_id
        _check_size(image := self._memo((optical, stamp_ns), colour.load))
        notes = [Note(text) for text in self.streams.skews()]
        camera = depth_m = None
        try:
            camera = self._camera(image.shape[1::-1], "colour")
            if depth is not None:
                key = depth.frame_id, depth.stamp_ns, optical, camera, self._depth_settings
                depth_m = self._memo(key, partial(self._aligned, depth, optical, camera))
        except UserError as error:
            notes.append(Note(str(error)))
        if depth is None:
            notes.append(self._absent("depth", self.depths.stamps_ns, stamp_ns))

        base_from_optical = self.mounting.base_from_optical(optical, stamp_ns)
        odom_from_optical = self.mounting.odom_from_optical(optical, stamp_ns)
        if odom_from_optical is None:
            notes.append(NO_ODOMETRY)
        elif base_from_optical is None and not self.mounting.odometry_is_of(optical):
            # A wrong guess moves every remembered pane whenever the robot turns.
            guess = _supply(CAMERA_MOUNT_ASSUMED, self._base_frame, optical, "camera")
            notes.append(replace(guess, severity=Severity.WARNING))
        odom_frame_id = self.mounting.odom_frame_id(stamp_ns)

        radar = self.radar.nearest(stamp_ns, self._timing.radar_skew_s * NS)
        if radar is None:
            notes += [self._absent("radar", self.radar.stamps_ns, stamp_ns)] * self._uses_radar
        elif not radar.plausible:
            radar = None
            notes.append(
                Note("A radar frame is all zero or out of all range: check the radar's link.")
            )
        elif self.mounting.optical_from_radar(optical, radar.frame_id, stamp_ns) is None:
            notes.append(_supply(RADAR_MOUNT_ASSUMED, optical, radar.frame_id, "radar"))
        frame = Frame(
            stamp_ns,
            image,
            optical,
            camera,
            depth_m,
            radar,
            base_from_optical=base_from_optical,
            odom_from_optical=odom_from_optical,
            notes=tuple(notes),
            stereo=self._stereo,
            odom_frame_id=odom_frame_id,
            site_from_odom=self.mounting.site_from_odom(odom_frame_id, stamp_ns),
        )
        return replace(frame, optical_from_radar=self._placed(radar, frame)) if radar else frame

    def build_next(self, colour: Colour, depth: Depth | None) -> Frame:
        """For frames in order: each also gets the radar frames that no earlier one has had."""
        frame = self.build(colour, depth)
        until_ns = frame.radar.stamp_ns if frame.radar else frame.stamp_ns
        since_ns = until_ns - RADAR_BACKLOG_NS
        if self._radar_given_ns <= until_ns:  # else time has stepped back
            since_ns = max(since_ns, self._radar_given_ns)
        fresh = [each for each in self.radar.between(since_ns, until_ns) if each.plausible]
        self._radar_given_ns = fresh[-1].stamp_ns if fresh else since_ns
        earlier = [(each, self._placed(each, frame)) for each in fresh if each is not frame.radar]
        return replace(frame, earlier_radar=tuple(earlier))

    def _placed(self, radar: RangeProfile, frame: Frame) -> np.ndarray:
        """Where the radar was when it measured, in this frame's optical frame."""
        mount = self.mounting.optical_from_radar(frame.frame_id, radar.frame_id, frame.stamp_ns)
        mount = poses.OPTICAL_FROM_BODY if mount is None else mount
        then = self.mounting.odom_from_optical(frame.frame_id, radar.stamp_ns)
        if frame.odom_from_optical is None or then is None:
            return mount
        return poses.invert(frame.odom_from_optical) @ then @ mount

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
        camera.check_lens()
        return camera if camera.size == size else camera.resized(width, height)

    def _aligned(self, depth: Depth, optical: str, camera: Camera) -> np.ndarray:
        _check_size(depth_m := depth.load())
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

    def _absent(self, stream: str, stamps_ns: list[int], stamp_ns: int) -> Note:
        name = self.streams.name(stream)
        if not stamps_ns:
            return Note(f"No {name} data: start its driver, or record its topic.")
        skew_s = min((each - stamp_ns for each in stamps_ns), key=abs) / NS
        return Note(
            f"The nearest {name} data is {abs(skew_s):.2f} s {'after' if skew_s > 0 else 'before'} "
            f"the {self.streams.name('colour')} image: check that it runs, and on the same clock."
        )

    def frames(
        self,
        readings: Iterable[Reading],
        on_loss: Callable[[str], None] | None = None,
        rate_hz: float = math.inf,
    ) -> Iterator[Frame]:
        """A frame for every colour image of a recording, holding back only a few at a time.

        An unreadable image is told to `on_loss` and passed over. Without that, it raises. Images
        beyond `rate_hz` are never decoded.
        """
        colours = self._in_turn(readings)
        for colour in colours if math.isinf(rate_hz) else _thinned(colours, NS / rate_hz):
            try:
                frame = self.build_next(colour, self.depth_for(colour.stamp_ns))
            except Exception as error:
                if on_loss is None:
                    raise
                on_loss(explained(error))
            else:
                yield frame

    def _in_turn(self, readings: Iterable[Reading]) -> Iterator[Colour]:
        """Each colour image, once all that belongs with it has been added."""
        waiting: deque[Colour] = deque()
        latest_ns: dict[type, int] = {}
        for reading in readings:
            if isinstance(reading, Colour | Depth | RangeProfile):
                if reading.stamp_ns < latest_ns.get(type(reading), 0):  # time has stepped back
                    while waiting and waiting[0].stamp_ns > reading.stamp_ns + LOOKAHEAD_NS:
                        yield waiting.popleft()
                latest_ns[type(reading)] = reading.stamp_ns
            self.add(reading)
            if isinstance(reading, Colour):
                waiting.append(reading)
                while (
                    len(waiting) > PICTURE_HISTORY // 2
                    or reading.stamp_ns - waiting[0].stamp_ns > LOOKAHEAD_NS
                ):
                    yield waiting.popleft()
        yield from waiting


def _thinned(colours: Iterable[Colour], period_ns: float) -> Iterator[Colour]:
    start_ns, last = None, None
    for colour in colours:
        start_ns = colour.stamp_ns if start_ns is None else start_ns
        # A little early counts, or jitter would halve a rate that is the camera's own.
        slot = math.floor((colour.stamp_ns - start_ns) / period_ns + 0.1)
        if slot != last:
            yield colour
        last = slot


def _check_size(image: np.ndarray) -> None:
    height, width = image.shape[:2]
    if width * height > MAX_PIXELS or max(width / height, height / width) > MAX_ASPECT:
        raise UserError(
            f"A frame is {width}x{height}: give at most 13 megapixels, with neither side over "
            f"{MAX_ASPECT} times the other."
        )


def _supply(assumption: str, parent: str, child: str, sensor: str) -> Note:
    return Note(
        f"{assumption} Supply the transform from '{parent}' to '{child}', or set "
        f"mount.{sensor}_xyz_m.",
        Severity.INFO,
    )


def frames_of(readings: Iterable[Reading], settings: Settings) -> Iterator[Frame]:
    return FrameBuilder(settings, {}).frames(readings)
