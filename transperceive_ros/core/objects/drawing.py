"""The known objects, drawn into a frame's images of ids and depth."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.objects.anchoring import Sighting
from transperceive_ros.core.objects.carving import MAX_SAY_M
from transperceive_ros.core.objects.matching import Expectation
from transperceive_ros.core.objects.tracks import Track
from transperceive_ros.core.types import Detection, Frame, Objects

SOLID_VIEWS = 3  # from so many on, the solid knows more than one frame does


def drawn(
    found: dict[Track, list[Sighting]],
    missed: list[Track],
    frame: Frame,
    camera: Camera,
    optical_from_world: np.ndarray,
) -> Objects:
    """What this frame shows of each object, completed and corrected by what all views did."""
    solids = [*missed, *(x for x in found if x.placed and len(x.views) >= SOLID_VIEWS)]
    known = Expectation(solids, camera, optical_from_world, frame.depth_m)
    known_ids = np.array([0, *(track.id for track in solids)])
    ids = np.zeros(known.numbers.shape, np.uint16)
    depth_m = np.full(ids.shape, np.nan, np.float32)
    if solids:
        # Voxels blur an outline, so near it only a hole in the sensor's depth speaks for the solid.
        whole, side_px = known.numbers > 0, 2 * (camera.width // 250) + 3
        inner = cv2.erode(whole.view(np.uint8), np.ones((side_px,) * 2, np.uint8)).view(bool)
        shown = np.flatnonzero(
            inner if frame.depth_m is None else inner | whole & np.isnan(frame.depth_m)
        )
        ids.put(shown, known_ids[known.numbers.take(shown)])
        depth_m.put(shown, known.depth_m.take(shown))
    # An object that has just been split off has no pixels of its own yet, so it keeps its solid's.
    split_off = [track.id for track, parts in found.items() if not parts]
    for track, parts in found.items():
        for part in parts:
            solid_ids = known_ids[known.numbers[part.window]]
            solid_m = np.where(solid_ids == track.id, known.depth_m[part.window], np.nan)
            own = part.pixels & ~np.isin(ids[part.window], split_off)
            np.copyto(
                depth_m[part.window], _corrected_m(part, solid_m, len(track.views)), where=own
            )
            ids[part.window][own] = track.id

    objects = Objects(ids, None, None if frame.depth_m is None else depth_m)
    tracks = {track.id: track for track in (*found, *missed)}
    detections = (
        Detection(x.id, x.solid.box.moved(optical_from_world), x.confidence / (1 + x.misses))
        for number in objects.ids
        if (x := tracks[number]).placed
    )
    return replace(objects, detections=tuple(detections))


def _corrected_m(part: Sighting, solid_m: np.ndarray, views: int) -> np.ndarray:
    """The frame keeps its share of a small difference from the solid, and loses a large one."""
    if (placement := part.placement) is None:
        return solid_m
    error_m = np.where(placement.measured, 0, np.nan_to_num(solid_m - placement.entry_m))
    kept_m = 2 / (views + 1) * error_m.clip(-MAX_SAY_M, MAX_SAY_M)
    return np.asarray(placement.depth_m + error_m - kept_m)
