"""Panes from the camera alone. A mask is never enough: something measured must place it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.bays import Bay, find_bays, pane_in
from transperceive_ros.core.ranks import percentiles
from transperceive_ros.core.scene.planes import MIN_SPAN_M, Plane, PlaneSearch, Section
from transperceive_ros.core.scene.surfaces import Surfaces
from transperceive_ros.core.settings import PaneSettings
from transperceive_ros.core.types import Evidence, Pane

MIN_REGION_PX = 120
MAX_REGIONS = 4
RIM_PX = 3  # masks are this far off at their edges
MIN_AREA_M2 = 0.4
FRAMED_CONFIDENCE = 0.8
UNFRAMED_CONFIDENCE = 0.85  # any mask that touches the floor has a floor line
POSTS_CONFIDENCE = 0.92  # and any two posts make a plane
MIN_FLOOR_LINE_M = 1.0


@dataclass(frozen=True)
class Region:
    """One connected part of the network's mask."""

    pixels: np.ndarray
    panes: list[Pane]
    flush: bool  # depth shows it as part of the wall around it: a poster, a screen, frosted glass


def visible_panes(
    surfaces: Surfaces, mask: np.ndarray, probability: np.ndarray, settings: PaneSettings
) -> Iterator[Region]:
    if np.count_nonzero(mask) < MIN_REGION_PX:
        return
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    areas = stats[1:, cv2.CC_STAT_AREA]
    for label in (
        np.argsort(-areas)[: min(np.count_nonzero(areas >= MIN_REGION_PX), MAX_REGIONS)] + 1
    ):
        pixels = labels == label
        if _flush(surfaces, pixels):
            yield Region(pixels, [], flush=True)
        else:
            yield Region(pixels, _panes(surfaces, pixels, probability, settings), flush=False)


def floor_line(surfaces: Surfaces, mask: np.ndarray, max_range_m: float) -> Plane | None:
    """The plane that stands on the mask's lower edge, if that is a straight line on the floor."""
    edge = np.zeros_like(mask)
    edge[1:] = mask[:-1] & ~mask[1:]
    support = PlaneSearch(surfaces, edge & surfaces.floor, max_range_m, any_facing=True)
    for plane in support.best(support.chords(40)):
        held = support.holding(plane, slack_m=0.04)
        if held.mean() > 0.7 and np.ptp(support.along_m(plane, held)) > MIN_FLOOR_LINE_M:
            return plane
    return None


def _grown(pixels: np.ndarray, radius_px: int) -> np.ndarray:
    return cv2.dilate(pixels.view(np.uint8), np.ones((2 * radius_px + 1,) * 2, np.uint8)).view(bool)


def _share(pixels: np.ndarray, among: np.ndarray) -> float:
    return np.count_nonzero(pixels & among) / max(np.count_nonzero(among), 1)


def _flush(surfaces: Surfaces, pixels: np.ndarray) -> bool:
    measured = np.isfinite(surfaces.depth_m)
    inside, rim = pixels & measured, _grown(pixels, RIM_PX) & ~pixels & measured
    if _share(measured, pixels) < 0.7:
        return False
    # Least squares in inverse depth, by its normal equations.
    rays = surfaces.rays.reshape(-1, 3).T.compress(inside.ravel(), 1).astype(float)
    plane = np.linalg.lstsq(rays @ rays.T, rays @ (1 / surfaces.depth_m[inside]), rcond=None)[0]
    [ratio] = poses.components(surfaces.points, plane[None])
    on_plane = abs(ratio - 1) < 0.03 + 3 * surfaces.settings.noise_at_1m_m * surfaces.depth_m
    return _share(on_plane, inside) > 0.8 and _share(on_plane, rim) > 0.5


def _panes(
    surfaces: Surfaces, pixels: np.ndarray, probability: np.ndarray, settings: PaneSettings
) -> list[Pane]:
    confidence = probability[pixels].mean()
    if confidence < FRAMED_CONFIDENCE:
        return []
    rim = _grown(pixels, RIM_PX) & _grown(~pixels, RIM_PX)
    # Masks often cover the thin posts between panes, so edges inside count too.
    support = PlaneSearch(
        surfaces, surfaces.solid & (rim | pixels & surfaces.edges), 1.5 * settings.max_range_m
    )

    def candidates() -> Iterator[tuple[Plane, Evidence]]:
        for plane in support.best(support.chords(120), count=3):
            yield plane, Evidence.SURROUND
        if confidence >= UNFRAMED_CONFIDENCE and (
            line := floor_line(surfaces, pixels, settings.max_range_m)
        ):
            yield line, Evidence.FLOOR_LINE

    for plane, placed_by in candidates():
        section = Section(surfaces, plane, settings.max_range_m)
        glass = pixels & section.through
        if not 0.2 < plane.distance_m <= settings.max_range_m or _share(glass, pixels) < 0.5:
            continue
        if placed_by is Evidence.SURROUND and not _enclosed(section, pixels):
            continue
        low_m, high_m = percentiles(section.z_m[glass], 5, 95)
        rows = section.met & (section.z_m > low_m) & (section.z_m < high_m)
        bays = find_bays(section, glass & rows, (section.opaque | section.through) & ~glass & rows)
        on_posts_alone = (
            placed_by is Evidence.SURROUND and support.longest_run_m(plane) < MIN_SPAN_M
        )
        if on_posts_alone and not (
            confidence >= POSTS_CONFIDENCE and _between_posts(section, pixels, bays)
        ):
            continue
        panes = [pane_in(bay, section, glass, {Evidence.NETWORK, placed_by}) for bay in bays]
        return [
            pane
            for pane in panes
            if pane
            and pane.width_m >= settings.min_width_m
            and pane.width_m * pane.rise[2] >= MIN_AREA_M2
        ]
    return []


def _enclosed(section: Section, pixels: np.ndarray) -> bool:
    """A true frame follows the mask's outline; two things that happen to line up do not."""
    outline = _grown(pixels, 1) & ~pixels & ~section.hidden & ~section.surfaces.floor
    return _share(_grown(section.opaque, RIM_PX), outline) > 0.55


def _between_posts(section: Section, pixels: np.ndarray, bays: list[Bay]) -> bool:
    """Any two posts make a plane, such as a jamb and a pole behind it, so ask for more.

    The mask must be seen to end where the plane meets the floor, with no nearer post beside it.
    """
    spilled = pixels & ~section.met & section.surfaces.floor
    base_in_view = (~section.met[-1, pixels.any(0)]).mean() > 0.5
    rivals = _grown(pixels, 3 * RIM_PX) & section.hidden & section.surfaces.edges
    return (
        any(bay.framed for bay in bays)
        and base_in_view
        and spilled.sum() < 0.06 * pixels.sum()
        and rivals.sum() < len(pixels) / 3
    )
