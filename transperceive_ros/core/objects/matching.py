"""Which of a frame's objects are the ones that are known."""

from __future__ import annotations

from itertools import chain

import numpy as np
from scipy.ndimage import distance_transform_edt, find_objects
from scipy.optimize import linear_sum_assignment

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.objects.anchoring import Sighting
from transperceive_ros.core.objects.boxes import Box
from transperceive_ros.core.objects.tracks import Track
from transperceive_ros.core.objects.views import SAMPLES

HIDDEN_M = 0.03
SLACK_M, UNPOSED_SLACK_M = 0.03, 0.08  # how far one view may misplace an object
MIN_IOU, PART_SHARE = 0.25, 0.6


class Expectation:
    """The known objects as this frame should show them. `numbers` counts the tracks from 1."""

    def __init__(
        self,
        tracks: list[Track],
        camera: Camera,
        optical_from_world: np.ndarray,
        measured_m: np.ndarray | None,
    ) -> None:
        self.tracks, self.solids = tracks, [x.solid.moved(optical_from_world) for x in tracks]
        self.numbers = np.zeros(camera.size[::-1], np.uint16)
        self.depth_m = np.full(self.numbers.shape, np.inf, np.float32)
        for number, (track, solid) in enumerate(zip(tracks, self.solids, strict=True), start=1):
            if (shown := solid.in_image(camera)) is None:
                continue
            window, depth_m = shown
            nearest = depth_m < self.depth_m[window]
            if measured_m is not None and track.placed:
                nearest &= ~(measured_m[window] < depth_m - HIDDEN_M)
            self.numbers[window][nearest], self.depth_m[window][nearest] = number, depth_m[nearest]
        self.areas = self.count(self.numbers[self.numbers > 0])

    def count(self, numbers: np.ndarray) -> np.ndarray:
        """Pixels of each track."""
        return np.bincount(numbers, minlength=len(self.tracks) + 1)[1:]

    def split(self, instances: np.ndarray) -> None:
        """Where one instance covers several objects that were seen apart, each gets its part."""
        known, last = np.array([track.hits > 1 for track in self.tracks], bool), instances.max()
        for label, window in enumerate(find_objects(instances), start=1):
            if window is None:
                continue
            own, numbers = instances[window] == label, self.numbers[window]
            covered = 1 + np.flatnonzero(known & (2 * self.count(numbers[own]) > self.areas))
            if len(covered) > 1:
                seeds = np.isin(numbers, covered) & own
                nearest = distance_transform_edt(
                    ~seeds, return_distances=False, return_indices=True
                )
                instances[window][own] = (
                    last + 1 + np.searchsorted(covered, numbers[tuple(nearest)][own])
                )
                last += len(covered)


def match(
    sightings: list[Sighting], expected: Expectation, camera: Camera, posed: bool
) -> list[tuple[Track | None, list[Sighting]]]:
    """Each object of the frame: its track unless it is new, and its parts from the largest down."""
    sightings = sorted(sightings, key=lambda each: -each.pixels.sum())
    boxes = [_box(each, camera) for each in sightings]
    both = np.zeros((len(sightings), len(expected.tracks)))
    for row, sighting in enumerate(sightings):
        both[row] = expected.count(expected.numbers[sighting.window][sighting.pixels])
    areas = np.array([each.pixels.sum() for each in sightings])[:, None]
    iou = both / (expected.areas + areas - both)
    scores = iou * (iou > MIN_IOU) + _nearness(
        boxes, expected, SLACK_M if posed else UNPOSED_SLACK_M
    )
    pairs = zip(*linear_sum_assignment(scores, maximize=True), strict=True)
    owners: dict[int, Track | int] = {
        row: expected.tracks[column] for row, column in pairs if scores[row, column] > 0
    }

    for row, box in enumerate(boxes):
        # A part that shows by itself lies within the known outline, or over or under the rest.
        within = (expected.tracks[x] for x in np.flatnonzero(both[row] > PART_SHARE * areas[row]))
        wholes = (x for n, x in owners.items() if box and (y := boxes[n]) and y.shares_ground(box))
        owners.setdefault(row, next(chain(within, wholes), row))
    objects: dict[Track | int, list[Sighting]] = {}
    for row, sighting in enumerate(sightings):
        objects.setdefault(owners[row], []).append(sighting)
    return [(x if isinstance(x, Track) else None, parts) for x, parts in objects.items()]


def _nearness(boxes: list[Box | None], expected: Expectation, slack_m: float) -> np.ndarray:
    """From 1, for a box and a track that stand on the same spot, down to 0."""
    nearness = np.zeros((len(boxes), len(expected.tracks)))
    for row, column in np.ndindex(nearness.shape):
        if (box := boxes[row]) and expected.tracks[column].placed:
            known = expected.solids[column].box
            apart_m = poses.length((box.centre - known.centre) @ known.pose[:3, :2])
            nearness[row, column] = 1 - apart_m / (
                slack_m + max(known.size_m[0], box.size_m[0]) / 3
            )
    return nearness.clip(0)


def _box(sighting: Sighting, camera: Camera) -> Box | None:
    """A rough one, in the optical frame."""
    if (placement := sighting.placement) is None:
        return None
    rows, columns = np.argwhere(sighting.pixels)[:: sighting.pixels.sum() // SAMPLES + 1].T
    middle_m = (placement.entry_m[rows, columns] + placement.exit_m[rows, columns]) / 2
    points = camera.rays[sighting.window][rows, columns] * middle_m[:, None]
    spread_m = poses.length(points - np.median(points, 0))
    return Box.around(points[spread_m <= np.percentile(spread_m, 90)], placement.up)
