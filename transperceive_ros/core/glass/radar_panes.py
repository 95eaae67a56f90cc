"""Panes from radar: an echo that nothing opaque accounts for, where depth sees through."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from transperceive_ros.core.glass.bays import Bay, bays_at_height, find_bays, pane_in
from transperceive_ros.core.glass.visible_panes import floor_line
from transperceive_ros.core.ranks import percentiles
from transperceive_ros.core.scene.planes import (
    SURROUND_DEPTH_M,
    Guesses,
    Plane,
    PlaneSearch,
    Section,
)
from transperceive_ros.core.scene.radar_view import (
    FAINTEST_ECHO_DB,
    FRESNEL_RADIUS_M,
    METAL_PLANE_DB,
    SIDE_LOBES_DB,
    RadarView,
    level_at_1m_db,
)
from transperceive_ros.core.types import MASK_PROBABILITY, Echo, Evidence, Pane

WALL_AREA_M2 = 0.1
LAST_LOOK_M = 1.2
POST_WIDTH_M, RAIL_HEIGHT_M = 0.1, 0.2
MAX_SUSPECTS, MIN_OPEN_SHARE = 3, 0.02
UNLIKELY = 0.2  # a network probability


def radar_panes(radar: RadarView, probability: np.ndarray | None) -> list[Pane]:
    """The panes of the nearest plane that echoes; what lies behind that is out of reach anyway."""
    for echo in telling_echoes(radar):
        section, evidence = _source(echo, radar, probability)
        if section is not None:
            panes = _extents(section, radar, echo, probability, evidence)
            wide = [
                each for each in panes if each and each.width_m >= radar.settings.panes.min_width_m
            ]
            if any(Evidence.RADAR in pane.evidence for pane in wide):
                return wide
    return []


def suspected_opening(radar: RadarView) -> tuple[Section, float | None] | None:
    """The nearest frame or wall that echoes and has an opening, be that glazed or not.

    With it comes the echo's strength, unless the radar faces an opaque part and so hears that.
    """
    for echo in telling_echoes(radar)[:MAX_SUSPECTS]:
        if (frame := _touching_frame(echo, radar)) is None:
            continue
        source, _ = _framed_source(echo, radar)
        section = source or Section(radar.surfaces, frame, radar.settings.panes.max_range_m)
        if np.count_nonzero(section.through) >= MIN_OPEN_SHARE * section.through.size:
            heard = section is source or _open_at_foot(section, radar, wary=False)
            return section, _strength_db(echo, radar, frame) if heard else None
    return None


def telling_echoes(radar: RadarView) -> list[Echo]:
    faintest_db = radar.settings.echoes.pane_snr_db + FAINTEST_ECHO_DB
    return [
        echo
        for echo in radar.direct_echoes()
        if level_at_1m_db(echo) >= faintest_db
        and 0 < echo.range_m <= radar.settings.panes.max_range_m
    ]


def _strength_db(echo: Echo, radar: RadarView, plane: Plane) -> float:
    return level_at_1m_db(echo) - float(radar.gain_db(radar.foot(plane.normal, plane.distance_m)))


def _source(
    echo: Echo, radar: RadarView, probability: np.ndarray | None
) -> tuple[Section | None, set[Evidence]]:
    """The see-through plane that sent this echo, if one did, and what gives its direction."""
    framed, unexplained = _framed_source(echo, radar)
    if framed is not None or not unexplained:
        return framed, {Evidence.RADAR, Evidence.SURROUND}

    max_range_m = radar.settings.panes.max_range_m
    angle_rad, evidence = radar.heading_rad, {Evidence.RADAR}
    line = (
        None
        if probability is None
        else floor_line(radar.surfaces, probability > MASK_PROBABILITY, max_range_m)
    )
    if (
        line
        and abs(line.distance_m - echo.range_m) < 0.2 * echo.range_m
        and radar.gain_db(line.point(0, radar.origin[2])) > -12
    ):
        angle_rad, evidence = line.angle_rad, evidence | {Evidence.FLOOR_LINE}
    section = Section(radar.surfaces, _tangent(echo, radar, angle_rad), max_range_m)
    foot = radar.foot(section.plane.normal, section.plane.distance_m)
    # The direction is a guess, so ask only that much of the beam's middle be see-through.
    sees_through = section.sees_through(section.around(foot, 0.3 * echo.range_m), share=0.3)
    return (section, evidence) if sees_through else (None, set())


@lru_cache(maxsize=8)  # the network has no say in this, so the prior's answer serves again
def _framed_source(echo: Echo, radar: RadarView) -> tuple[Section | None, bool]:
    """The framed opening that sent this echo; or None, and whether it still needs a cause."""
    accounted = radar.accounts_for(echo)
    if accounted and not _outshines_edges(echo, radar):
        return None, False
    if not accounted and _from_outside_the_image(echo, radar):
        return None, False

    if (frame := _touching_frame(echo, radar)) is None:
        return None, not accounted
    frame_range_m = frame.distance_m - frame.normal @ radar.origin
    if abs(frame_range_m - echo.range_m) > radar.tolerance_m(echo.range_m) + 0.03:
        return None, not accounted
    plane = _tangent(echo, radar, frame.angle_rad)
    section = Section(radar.surfaces, plane, radar.settings.panes.max_range_m)
    # A flat post beside the foot echoes like a plane. From afar, a better look will come.
    wary = accounted and echo.range_m > LAST_LOOK_M
    if _open_at_foot(section, radar, wary) and not (
        accounted and _from_the_frame(echo, radar, frame_range_m)
    ):
        return section, False
    return None, not accounted


@lru_cache(maxsize=8)
def _touching_frame(echo: Echo, radar: RadarView) -> Plane | None:
    """The plane of posts or a wall that is at this echo's range from the radar."""
    reach_deg = 0.7 * radar.settings.echoes.beam_width_deg
    guesses = _tangents(echo, radar, np.arange(-reach_deg, reach_deg, 1.5))
    # Far things are measured so loosely that some always seem to line up.
    support = PlaneSearch(radar.surfaces, radar.surfaces.solid, 1.25 * echo.range_m + 0.4)
    return next(support.best(guesses, slack_m=radar.settings.mount.range_tolerance_m / 2), None)


def _tangent(echo: Echo, radar: RadarView, angle_rad: float) -> Plane:
    return Plane(angle_rad, float(_tangent_distance_m(echo, radar, angle_rad)))


def _tangents(echo: Echo, radar: RadarView, off_axis_deg: np.ndarray) -> Guesses:
    angles_rad = radar.heading_rad + np.radians(off_axis_deg)
    return angles_rad, _tangent_distance_m(echo, radar, angles_rad)


def _tangent_distance_m(echo: Echo, radar: RadarView, angle_rad: np.ndarray | float) -> np.ndarray:
    """A flat pane echoes from the foot of its perpendicular, so it touches the echo's sphere."""
    return echo.range_m + radar.origin[0] * np.cos(angle_rad) + radar.origin[1] * np.sin(angle_rad)


def _open_at_foot(section: Section, radar: RadarView, wary: bool) -> bool:
    foot = radar.foot(section.plane.normal, section.plane.distance_m)
    radius_m, share = (2 * FRESNEL_RADIUS_M, 0.92) if wary else (FRESNEL_RADIUS_M, 0.85)
    return section.sees_through(section.around(foot, radius_m), share)


def _outshines_edges(echo: Echo, radar: RadarView) -> bool:
    """A pane's own frame lies at almost its range, but posts and rails echo less than a plane."""
    surfaces = radar.surfaces
    # Taking a post's width off every edge leaves only walls.
    post_px = 2 * round(POST_WIDTH_M / 2 * surfaces.camera.fx / echo.range_m) + 1
    near_edges = cv2.dilate(surfaces.edges.view(np.uint8), np.ones((post_px, post_px), np.uint8))
    faces = radar.reflectors_at(echo.range_m) & (near_edges == 0)
    if surfaces.floor_z_m is not None:
        faces &= surfaces.points[..., 2] > surfaces.floor_z_m + RAIL_HEIGHT_M
    area_m2 = np.square(surfaces.depth_m[faces] / surfaces.camera.fx).sum()
    # A post is a line, whose echo fades with range more slowly than a plane's.
    posts_db = radar.settings.echoes.pane_snr_db + 10 * np.log10(max(echo.range_m, 1))
    return bool(area_m2 < WALL_AREA_M2 and level_at_1m_db(echo) >= posts_db)


def _from_the_frame(echo: Echo, radar: RadarView, frame_range_m: float) -> bool:
    """Whether the echo is nearer to the range of the jambs than to that of the opening."""
    jambs = radar.reflectors_at(echo.range_m) & (
        abs(radar.surfaces.points[..., 2] - radar.origin[2]) < 0.15
    )
    if not jambs.any():
        return False
    doubt_m = SURROUND_DEPTH_M + radar.surfaces.noise_m(echo.range_m)
    gap_m = percentiles(radar.range_m[jambs], 25)[0] - frame_range_m
    return bool(echo.range_m - frame_range_m > max(0.7 * gap_m, doubt_m))


def _from_outside_the_image(echo: Echo, radar: RadarView) -> bool:
    """The floor below and walls alongside echo faintly from a foot that the camera cannot see."""
    surfaces = radar.surfaces

    def audible(foot: np.ndarray) -> bool:
        gain_db = max(float(radar.gain_db(foot)), SIDE_LOBES_DB)
        loudest_db = radar.settings.echoes.pane_snr_db + METAL_PLANE_DB + gain_db
        at_range = (
            abs(np.linalg.norm(foot - radar.origin) - echo.range_m)
            < radar.tolerance_m(echo.range_m) + 0.04
        )
        return bool(
            at_range
            and level_at_1m_db(echo) < loudest_db
            and not surfaces.pixels_of(foot[None])[2][0]
        )

    if surfaces.floor_z_m is not None and audible(
        np.array([*radar.origin[:2], surfaces.floor_z_m])
    ):
        return True
    support = PlaneSearch(
        surfaces, surfaces.solid & ~surfaces.edges, radar.settings.panes.max_range_m
    )
    aside_deg = np.arange(30, 110, 2.0)
    walls = support.best(
        _tangents(echo, radar, np.r_[-aside_deg, aside_deg]), count=2, slack_m=0.03
    )
    return any(audible(radar.foot(wall.normal, wall.distance_m)) for wall in walls)


def _extents(
    section: Section,
    radar: RadarView,
    echo: Echo,
    probability: np.ndarray | None,
    evidence: set[Evidence],
) -> Iterator[Pane | None]:
    """The network gives the extent if it sees the pane that echoed; else frames and the beam do."""
    foot = radar.foot(section.plane.normal, section.plane.distance_m)
    foot_m = float(foot @ section.plane.along)
    strength_db = _strength_db(echo, radar, section.plane)
    near_foot = section.around(foot, 0.25) & section.through

    if (
        probability is not None
        and near_foot.any()
        and probability[near_foot].mean() > MASK_PROBABILITY
    ):
        glass = section.through & (probability > UNLIKELY)
        band = abs(section.z_m - foot[2]) < 0.5
        for bay in find_bays(
            section, glass & band, (section.opaque | section.through) & ~glass & band
        ):
            if bay.holds(foot_m):
                yield pane_in(bay, section, glass, evidence | {Evidence.NETWORK}, strength_db)
            else:
                yield pane_in(
                    bay,
                    section,
                    glass,
                    evidence - {Evidence.RADAR} | {Evidence.NETWORK, Evidence.NEIGHBOUR},
                )
        return

    beam = _beam_span(section, radar, foot_m)
    bays = bays_at_height(section, foot[2])
    # Without a frame to place the foot, it may be in any bay; the nearest is the best guess.
    echoing = min(bays, key=lambda bay: max(bay.start_m - foot_m, foot_m - bay.end_m), default=None)
    for bay in bays:
        extent = bay if bay.framed and bay is echoing else bay.clipped(beam.start_m, beam.end_m)
        if bay is echoing:
            yield pane_in(extent, section, section.through, evidence, strength_db)
        else:
            # The radar says nothing of these bays. Beside glass, the safe guess is more glass.
            yield pane_in(
                extent, section, section.through, evidence - {Evidence.RADAR} | {Evidence.NEIGHBOUR}
            )


def _beam_span(section: Section, radar: RadarView, foot_m: float) -> Bay:
    half_rad = np.radians(radar.settings.echoes.beam_width_deg / 2)
    bearings = (section.plane.angle_rad - radar.heading_rad + np.array([-half_rad, half_rad])).clip(
        -1.1, 1.1
    )
    start_m, end_m = foot_m + (
        section.plane.distance_m - section.plane.normal @ radar.origin
    ) * np.tan(bearings)
    return Bay(min(start_m, foot_m - 0.2), max(end_m, foot_m + 0.2), False)
