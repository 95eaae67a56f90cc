"""Solids from the views of an object.

Glass shows its outline far better than its depth. So the outlines carve a hull out of a block of
voxels, each view's depth is moved into that hull, and what lies between their near and far sides,
on average, is the object.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.objects.boxes import Box
from transperceive_ros.core.objects.solids import Solid
from transperceive_ros.core.objects.views import View

VOXELS = 12_000
MARGIN_M, HEADROOM = 0.015, 0.4  # the network makes tall things too low
AGREEMENT = 0.65  # of the views that should show a point
MAX_SAY_M = 0.025  # one view that is far off has no more say than this
HIDDEN_M = 0.005
WAIST = 0.6  # of the narrower one's width: two footprints that join by less are two objects
MIN_PART, MIN_JOINED_PART = 0.02, 0.2  # of all the voxels
BESIDE_M = 0.01  # what a view that sees past a point says against it
HEIGHT_ERRORS = (0.0, -0.07, 0.07, -0.14, 0.14, -0.21, 0.21, 0.28)
DOUBT = 1.0  # of a large one, so that views from one place change nothing
SIDES = np.array([[1], [-1]], np.float32)


def carve(views: list[View]) -> list[Solid]:
    """From the largest down. There is none if the views agree on nothing, or none has a depth."""
    if not (placed := [view for view in views if view.up is not None]):
        return []
    up = poses.unit(np.median(np.array([view.up for view in placed]), 0))
    axes = Box.around(np.vstack([view.points for view in placed]), up).pose[:3, :3]
    extents = np.array([np.percentile(view.points @ axes, [1, 99], 0) for view in placed])
    low = np.percentile(extents[:, 0], 25, 0) - MARGIN_M
    high = np.percentile(extents[:, 1], 75, 0) + MARGIN_M
    feet_m = [view.foot @ up for view in placed if view.foot is not None]
    if stands := 2 * len(feet_m) >= len(placed):
        low[2] = min(np.median(feet_m), high[2] - MARGIN_M)
        high[2] += HEADROOM * (high[2] - low[2]) * (len(views) > 1)

    pitch_m = float((np.prod(high - low) / VOXELS) ** (1 / 3))
    shape = np.ceil((high - low) / pitch_m).astype(int)
    voxels = ((np.indices(shape).reshape(3, -1).T + 0.5) * pitch_m + low) @ axes.T
    solids = []
    for part in _parts(
        _filled(voxels.astype(np.float32), pitch_m, views, up, low[2] if stands else None).reshape(
            shape
        )
    ):
        points = voxels[(part & ~ndimage.binary_erosion(part)).ravel()]
        # It reaches its support, even where the network missed a thin foot.
        foot = points.mean(0) + (low[2] + pitch_m / 2 - points.mean(0) @ up) * up * stands
        box = Box.around(np.vstack([points, foot]), up)
        size_m = box.size_m + pitch_m * np.array([0.5, 0.5, 1])  # the points are voxels' centres
        solids.append(Solid(points, pitch_m, Box(box.pose, size_m)))
    return solids


@dataclass(frozen=True)
class _Look:
    """Some voxels, as one view sees them."""

    view: View
    within: np.ndarray  # the outline
    beside: np.ndarray  # it, and not hidden
    pixel: np.ndarray  # a flat index into the view's images
    z_m: np.ndarray

    @classmethod
    def at(cls, voxels: np.ndarray, view: View) -> _Look:
        points = poses.apply(view.optical_from_world.astype(np.float32), voxels)
        rows, columns, in_image = view.camera.project(points)
        height, width = view.pixels.shape
        rows, columns = rows - view.corner[0], columns - view.corner[1]
        pixel = rows.clip(0, height - 1) * width + columns.clip(0, width - 1)
        z_m, within = points[:, 2], in_image & view.pixels.take(pixel)
        hidden = view.cover_m.take(pixel) < z_m - HIDDEN_M
        return cls(view, within, in_image & ~within & ~hidden, pixel, z_m)

    def inside_m(self, hull: np.ndarray, pitch_m: float, snaps: bool) -> np.ndarray:
        """How far each voxel of the hull lies past the near side, and before the far one."""
        pixel, z_m = self.pixel[hull], self.z_m[hull]
        entry_m, exit_m = self.view.span_m.reshape(2, -1)[:, pixel]
        if snaps:  # each ray's span moves until it lies in the hull
            cell_px = int(1.5 * pitch_m * self.view.camera.fx / max(z_m.mean(), pitch_m)) + 1
            rows, columns = np.divmod(pixel, width := self.view.pixels.shape[1])
            ray = rows // cell_px * (width // cell_px + 1) + columns // cell_px
            near_m, far_m = np.full((2, ray.max() + 1), [[np.inf], [-np.inf]], np.float32)
            np.minimum.at(near_m, ray, z_m - pitch_m / 2)
            np.maximum.at(far_m, ray, z_m + pitch_m / 2)
            z_m = z_m - (near_m[ray] - entry_m).clip(0) + (exit_m - far_m[ray]).clip(0)
        return np.array([z_m - entry_m, exit_m - z_m])


def _filled(
    voxels: np.ndarray, pitch_m: float, views: list[View], up: np.ndarray, bottom_m: float | None
) -> np.ndarray:
    looks = [_Look.at(voxels, view) for view in views]
    within, beside = np.sum([(look.within, look.beside) for look in looks], 0)
    hull = (within >= AGREEMENT * (within + beside)) & (4 * within >= len(views))
    if not hull.any():
        return hull
    inside_m = np.array([look.inside_m(hull, pitch_m, len(views) > 1) for look in looks])
    weights = np.array([view.weight for view in views], np.float32)[:, None, None]
    if bottom_m is not None and len(views) > 1:
        heights_m = voxels[hull] @ up - bottom_m
        eyes_m = np.array([view.eye @ up - bottom_m for view in views])[:, None]
        z_m = np.array([look.z_m[hull] for look in looks])
        levers_m = (z_m * heights_m / np.maximum(eyes_m - heights_m, 0.1)).astype(np.float32)
        inside_m = _at_best_height(inside_m, SIDES * levers_m[:, None] / weights)
    hull[hull] = (
        np.nansum(weights * inside_m.clip(-MAX_SAY_M, MAX_SAY_M), 0) > BESIDE_M * beside[hull]
    ).all(0)
    return np.asarray(hull)


def _at_best_height(inside_m: np.ndarray, levers_m: np.ndarray) -> np.ndarray:
    """The network misjudges an object's height alike from all sides, which averaging cannot mend.

    But too low a top seems too far away, in another direction in each view. So the views agree
    best at the true height. `levers_m` is how `inside_m` changes with the error.
    """

    def agreement(error: float) -> float:
        votes = ((inside_m + error * levers_m) > 0).all(1).sum(0)
        return float((votes * (votes - 1)).sum() / max(votes.sum(), 1) * (1 - DOUBT * error**2))

    return np.asarray(inside_m + max(HEIGHT_ERRORS, key=agreement) * levers_m)


def _parts(filled: np.ndarray) -> list[np.ndarray]:
    """Told apart by their footprints, so that a bowl stays with its foot if no stem shows."""
    mass = filled.sum(2)
    inset = ndimage.distance_transform_edt(np.pad(mass > 0, 1))[1:-1, 1:-1]
    labels, count = ndimage.label(mass > 0)
    for waist in range(1, int(WAIST * inset.max()) + 1):
        cores, found = ndimage.label(inset > waist)
        wide = np.unique(cores[WAIST * inset >= waist])
        if len(wide) <= 1 or found <= 1:
            continue
        nearest = ndimage.distance_transform_edt(~np.isin(cores, wide), return_indices=True)[1]
        split = cores[tuple(nearest)]
        if (
            np.count_nonzero(
                np.bincount(split.ravel(), mass.ravel()) > MIN_JOINED_PART * mass.sum()
            )
            > 1
        ):
            labels = labels + count * split * (labels > 0)
            break
    masses = np.bincount(labels.ravel(), mass.ravel())
    largest_first = np.argsort(-masses)[: np.count_nonzero(masses > MIN_PART * mass.sum())]
    return [filled & (labels == label)[..., None] for label in largest_first]
