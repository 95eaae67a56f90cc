"""From MODEST's maps of one frame after another, to objects that keep their ids."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, cycle

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.objects.anchoring import Sighting, sight_objects
from transperceive_ros.core.objects.drawing import drawn
from transperceive_ros.core.objects.instances import label_instances
from transperceive_ros.core.objects.matching import Expectation, match
from transperceive_ros.core.objects.motion import Motion
from transperceive_ros.core.objects.solids import Solid
from transperceive_ros.core.objects.tracks import Track, cut_out
from transperceive_ros.core.objects.views import view_of
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS, Frame, ObjectMaps, Objects

MAX_MISSES = 2
MEMORY_NS = 30 * NS  # for an object that is hidden or out of view
IDS = range(1, 2**16)  # they fit a 16-bit image
MIN_SHOWN_PX = 20


class ObjectTracker:
    def __init__(self) -> None:
        self._motion: Motion | None = None
        self._tracks: list[Track] = []
        self._ids = cycle(IDS)

    def update(
        self, frame: Frame, camera: Camera, maps: ObjectMaps | None, settings: Settings
    ) -> Objects:
        """`maps` is None where nothing is in reach."""
        motion = self._advance(frame, camera)
        pose, back = motion.world_from_optical, poses.invert(motion.world_from_optical)
        expected = Expectation(self._tracks, camera, back, frame.depth_m)

        sightings = []
        if maps is not None:
            holes = None if frame.depth_m is None else np.isnan(frame.depth_m)
            instances, cores = label_instances(maps, holes)
            expected.split(instances)
            sightings = sight_objects(frame, maps, instances, cores, settings)

        found: dict[Track, list[Sighting]] = {}
        others: list[tuple[Track, Solid]] = []
        cover_m = _cover_m(frame, sightings) if sightings else None
        for track, parts in match(sightings, expected, camera, motion.continues):
            assert cover_m is not None
            view = view_of(parts, cover_m, camera, pose)
            if track is None:
                self._tracks = [*self._tracks, track := Track(next(self._ids), cut_out(view))]
            else:
                track.forget_if_moved(_offset_m(track, parts[0], expected, camera), view.eye)
            solids = track.add(view, parts[0].confidence, frame.stamp_ns, motion.continues)
            found[track], others = parts, others + [(track, solid) for solid in solids]
        self._merge(found)
        found |= {track: [] for track in self._split_off(others)}

        missed = self._age(expected, found, frame.stamp_ns)
        return drawn(found, missed, frame, camera, back)

    def can_carry(self, frame: Frame) -> bool:
        """Only objects of known depth can be moved with the camera."""
        follows = self._motion is not None and frame.stamp_ns > self._motion.stamp_ns
        return follows and frame.depth_m is not None and all(x.placed for x in self._tracks)

    def carry(self, frame: Frame) -> Objects:
        """The known objects, in a frame that the network has no time for."""
        assert frame.camera is not None
        back = poses.invert(self._advance(frame, frame.camera).world_from_optical)
        return drawn({}, self._tracks, frame, frame.camera, back)

    def _advance(self, frame: Frame, camera: Camera) -> Motion:
        if self._motion and frame.stamp_ns <= self._motion.stamp_ns:  # a still, or a bag's loop
            self._motion, self._tracks, self._ids = None, [], cycle(IDS)
        self._motion = motion = Motion(frame, self._motion)
        for track in self._tracks:
            if not (motion.continues and track.placed):
                track.solid, track.views = motion.by_image(track.solid, camera), []
        return motion

    def _merge(self, found: dict[Track, list[Sighting]]) -> None:
        """Of two tracks that turn out to stand on one spot, the older stays."""
        for older, newer in combinations([x for x in self._tracks if x in found and x.placed], 2):
            if older in found and newer in found and _coincide(older.solid, newer.solid):
                found[older] += found.pop(newer)
                self._tracks = [each for each in self._tracks if each is not newer]

    def _split_off(self, solids: list[tuple[Track, Solid]]) -> Iterator[Track]:
        for source, solid in solids:
            if not any(x.placed and _coincide(x.solid, solid) for x in self._tracks):
                track = replace(source, id=next(self._ids), solid=solid, views=list(source.views))
                self._tracks = [*self._tracks, track]
                yield track

    def _age(
        self, expected: Expectation, found: dict[Track, list[Sighting]], stamp_ns: int
    ) -> list[Track]:
        """Drops what has gone, and gives what is still believed in although it was not found."""
        missed = []
        for track, area in zip(expected.tracks, expected.areas, strict=True):
            if track in found or track not in self._tracks:
                continue
            track.misses += area >= MIN_SHOWN_PX
            taken = track.placed and any(
                x.placed and _coincide(x.solid, track.solid) for x in found
            )
            if taken or track.misses > MAX_MISSES or stamp_ns - track.seen_ns > MEMORY_NS:
                self._tracks = [each for each in self._tracks if each is not track]
            elif track.hits > 1 and track.placed:
                missed.append(track)
        return missed


def _coincide(one: Solid, other: Solid) -> bool:
    return one.box.shares_ground(other.box) or other.box.shares_ground(one.box)


def _cover_m(frame: Frame, sightings: list[Sighting]) -> np.ndarray:
    """The depth on each ray beyond which another object would be hidden."""
    cover_m = np.full(frame.colour.shape[:2], np.nan, np.float32)
    if frame.depth_m is not None:
        cover_m[:] = frame.depth_m
    for each in sightings:
        exit_m = each.placement.exit_m if each.placement else 0
        np.copyto(cover_m[each.window], exit_m, where=each.pixels)
    return cover_m


def _offset_m(track: Track, sighting: Sighting, expected: Expectation, camera: Camera) -> float:
    """How far all of its outline has shifted. A part that is missed or added moves one side."""
    number = expected.tracks.index(track)
    if not expected.areas[number]:
        return 0.0
    was = np.array(cv2.boundingRect((expected.numbers == number + 1).view(np.uint8)))
    now = np.array(cv2.boundingRect(sighting.pixels.view(np.uint8)))
    first = now[:2] + np.array([sighting.window[1].start, sighting.window[0].start]) - was[:2]
    shift_px = np.median([first, first + now[2:] - was[2:], (0, 0)], 0)
    return float(poses.length(shift_px) * expected.solids[number].box.centre[2] / camera.fx)
