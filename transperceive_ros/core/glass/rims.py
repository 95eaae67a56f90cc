"""Where the glass of a mask stands, from the depth along its rim."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.sightings import Sighting
from transperceive_ros.core.ranks import percentiles
from transperceive_ros.core.scene.planes import Plane, PlaneSearch, Section
from transperceive_ros.core.scene.room import room_of
from transperceive_ros.core.scene.surfaces import Surfaces
from transperceive_ros.core.types import Evidence, Pane

MIN_REGION_SHARE = 0.01
MAX_REGIONS, STRIPS = 4, 5
FLOOR_WEIGHT = 4  # any two uprights lie in a plane, but seldom in one that meets the floor rightly
FLOOR_LINE_RANK = 0.9  # a frame places glass more exactly
FLOOR_LINE_RAD = np.radians(20)  # a mask's wavy edge may turn a floor line this far from square
POST_M = 0.3  # a wall is taken to reach this far beyond its glass, so that it holds the posts
RIM_PX = 3  # masks are this far off at their edges
FITS = (0.45, 0.75)  # from where a plane counts at all, to where it counts in full
MIN_AREA_M2 = 0.4  # smaller glass is a screen or an oven door, and no way through


@dataclass(frozen=True, eq=False)
class Region:
    """One connected part of the mask."""

    pixels: np.ndarray
    rim_m: tuple[float, float]  # the nearest and the farthest depth that its rim allows
    sighting: Sighting | None = None
    trust: float = 0.0  # in the sighting, from 0 to 1
    flush: bool = False  # with the surface around it, as a poster is


@dataclass(frozen=True)
class _Candidate:
    plane: Plane
    placed_by: Evidence
    section: Section
    held: np.ndarray  # the pixels near something that lies in the plane, or near its floor line


def regions(surfaces: Surfaces, mask: np.ndarray, max_range_m: float) -> Iterator[Region]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    areas = stats[1:, cv2.CC_STAT_AREA]
    count = min(np.count_nonzero(areas >= MIN_REGION_SHARE * mask.size), MAX_REGIONS)
    parts = []
    for label in np.argsort(-areas)[:count] + 1:
        if _flush(surfaces, pixels := labels == label):
            yield Region(_grown(pixels, 1), (0, np.inf), flush=True)
        else:
            parts.append(pixels)
    # Posts and people cut one wall's mask into parts, and a person is no rim. So the plane that
    # suits all parts is tried first, and only a part that it does not suit gets its own.
    shared = _best(surfaces, np.any(parts, 0), max_range_m) if parts else None
    for pixels in parts:
        fit, candidate = partial(_fit, surfaces, pixels, hidden_counts=False), shared
        if len(parts) > 1 and fit(shared) < 0.9:
            candidate = max(shared, _best(surfaces, pixels, max_range_m), key=fit)
        trust = float(np.interp(fit(candidate), FITS, (0, 1)))
        sighting, glazed = None, pixels
        if candidate and trust:
            glazed = pixels & candidate.section.through
            start_m, pivot_m, end_m = percentiles(candidate.section.along_m[glazed], 0, 50, 100)
            ends_m = start_m - POST_M, end_m + POST_M
            sighting = Sighting(candidate.plane, *ends_m, pivot_m, candidate.placed_by)
        rim_m = _rim_m(surfaces, _grown(pixels, 1) & ~pixels)
        if _area_m2(surfaces, glazed, sighting, rim_m[1]) >= MIN_AREA_M2:
            yield Region(pixels, rim_m, sighting, trust)


def _area_m2(
    surfaces: Surfaces, pixels: np.ndarray, sighting: Sighting | None, depth_m: float
) -> float:
    if sighting is None:
        return float(pixels.sum() * (depth_m / surfaces.camera.fx) ** 2)
    slopes = (surfaces.rays[pixels] @ sighting.plane.normal).clip(0.1)
    return float((sighting.plane.distance_m / surfaces.camera.fx) ** 2 * (slopes**-3).sum())


def _best(surfaces: Surfaces, pixels: np.ndarray, max_range_m: float) -> _Candidate | None:
    candidates = []
    for plane, placed_by in _planes(surfaces, pixels, max_range_m):
        if plane.distance_m <= max_range_m:
            section = Section(surfaces, plane, max_range_m)
            floor_line = section.below_floor & _grown(section.met, 1) & ~surfaces.solid
            held = _grown(section.opaque, RIM_PX) | _grown(floor_line, RIM_PX - 1)
            candidates.append(_Candidate(plane, placed_by, section, held))

    def rank(each: _Candidate) -> float:
        # What stands before a plane may hide its rim, or be the rim of a nearer plane.
        fit = _fit(surfaces, pixels, each, hidden_counts=True)
        return fit * (1 if each.placed_by is Evidence.SURROUND else FLOOR_LINE_RANK)

    return max(candidates, key=rank, default=None)


def _planes(
    surfaces: Surfaces, pixels: np.ndarray, max_range_m: float
) -> Iterator[tuple[Plane, Evidence]]:
    # Masks often cover the posts between panes and what is stuck on them, so those count too.
    rim = _grown(pixels, RIM_PX) & _grown(~pixels, RIM_PX) | pixels & surfaces.edges
    # What holds the glass is on the near side of a jump in depth.
    rim &= _grown(surfaces.edges, RIM_PX)
    rim &= _nearness(surfaces, surfaces.solid) * surfaces.depth_m < 1.25
    search = PlaneSearch(
        surfaces, surfaces.solid & rim, 1.5 * max_range_m, room_of(surfaces), any_facing=True
    )
    for plane in search.best(search.chords(160), count=3):
        yield plane, Evidence.SURROUND
    if surfaces.floor_z_m is not None:
        below = np.zeros_like(pixels)
        below[1:] = pixels[:-1] & ~pixels[1:] & ~surfaces.solid[1:]
        # Stereo often fails right there, but the floor's place is known.
        rays = (surfaces.rays + np.roll(surfaces.rays, 1, 0)) / 2
        depth_m = surfaces.floor_z_m / np.minimum(rays[..., 2], -1e-3)
        floor = replace(surfaces, depth_m=depth_m, points=rays * depth_m[..., None])
        search = PlaneSearch(floor, below, max_range_m, room_of(surfaces), True, FLOOR_LINE_RAD)
        for plane in search.best(search.chords(40)):
            yield plane, Evidence.FLOOR_LINE


def _fit(
    surfaces: Surfaces, pixels: np.ndarray, candidate: _Candidate | None, hidden_counts: bool
) -> float:
    """A true plane follows the mask's outline, and depth sees through it within."""
    if candidate is None:
        return 0
    section, held, measured = candidate.section, candidate.held, np.isfinite(surfaces.depth_m)
    glass = pixels & section.through
    inside = _share(glass, pixels & ~section.opaque & (measured | glass))
    outline = _grown(pixels, 1) & ~pixels & (measured | held)
    if not hidden_counts:
        outline &= held | ~section.hidden
    weights = outline * np.where(surfaces.floor, FLOOR_WEIGHT, 1)
    return inside * float((weights * held).sum() / max(weights.sum(), 1))


def nearest_sheets(surfaces: Surfaces, region: Region) -> Iterator[Pane]:
    """A region with no plane, in upright strips, each as near as the rim beside it allows."""
    pixels, width_px = region.pixels, surfaces.camera.width // STRIPS
    # Glass stands no farther than the floor that is seen through it.
    rim = (_grown(pixels, 1) & ~pixels) | (pixels & surfaces.floor)
    for left_px in range(0, surfaces.camera.width, width_px):
        strip = np.zeros_like(pixels)
        strip[:, left_px : left_px + width_px] = True
        if _share(pixels, strip) < STRIPS * MIN_REGION_SHARE:
            continue
        depth_m = _rim_m(surfaces, rim & strip)[0] if (rim & strip).any() else region.rim_m[0]
        x_m, y_m, z_m = (surfaces.rays[pixels & strip] * min(depth_m, 2 * region.rim_m[0])).T
        low_m = min(z_m.min(), surfaces.floor_z_m or np.inf)  # its height is no better known
        left, right = (np.array([x_m.min(), y, low_m]) for y in (y_m.max(), y_m.min()))
        if left[1] > right[1] and z_m.max() > low_m:
            yield Pane(
                left, right, np.array([0, 0, z_m.max() - low_m]), frozenset({Evidence.NETWORK})
            )


def _rim_m(surfaces: Surfaces, outline: np.ndarray) -> tuple[float, float]:
    nearness = _nearness(surfaces, np.isfinite(surfaces.depth_m))[outline]
    if not (nearness > 0).any():  # it fills the image
        return surfaces.settings.min_range_m, np.inf
    near, far = percentiles(nearness[nearness > 0], 90, 10)
    return 1 / near, 1 / far


def _nearness(surfaces: Surfaces, among: np.ndarray) -> np.ndarray:
    """The inverse depth of the nearest of some pixels, around each pixel."""
    return cv2.dilate(np.where(among, 1 / surfaces.depth_m, 0), _square(RIM_PX))


def _flush(surfaces: Surfaces, pixels: np.ndarray) -> bool:
    measured = np.isfinite(surfaces.depth_m)
    inside, rim = pixels & measured, _grown(pixels, RIM_PX) & ~pixels & measured
    if _share(measured, pixels) < 0.5:
        return False
    # Least squares in inverse depth, by its normal equations.
    rays = surfaces.rays.reshape(-1, 3).T.compress(inside.ravel(), 1).astype(float)
    plane = np.linalg.lstsq(rays @ rays.T, rays @ (1 / surfaces.depth_m[inside]), rcond=None)[0]
    [ratio] = poses.components(surfaces.points, plane[None])
    on_plane = abs(ratio - 1) < 0.03 + 3 * surfaces.settings.noise_at_1m_m * surfaces.depth_m
    return min(_share(on_plane, inside), _share(on_plane, rim)) > FITS[1]


def _square(radius_px: int) -> np.ndarray:
    return np.ones((2 * radius_px + 1,) * 2, np.uint8)


def _grown(pixels: np.ndarray, radius_px: int) -> np.ndarray:
    return cv2.dilate(pixels.view(np.uint8), _square(radius_px)).view(bool)


def _share(pixels: np.ndarray, among: np.ndarray) -> float:
    return np.count_nonzero(pixels & among) / max(np.count_nonzero(among), 1)
