"""When the absence of an echo proves the absence of a pane. Mostly it proves nothing."""

from __future__ import annotations

import numpy as np

from transperceive_ros.core import poses
from transperceive_ros.core.bays import bays_at_height
from transperceive_ros.core.planes import Plane, Section
from transperceive_ros.core.radar_view import RadarView, level_at_1m_db
from transperceive_ros.core.types import Evidence, Pane

AUDIBLE_DB = 11.0  # an echo of this level is always detected
WEAKEST_PANE_DB = -7.0  # against `pane_snr_db`: the two faces of a sheet can nearly cancel
FADED_DB = -8.0  # against the pane's own earlier echo
MERGE_M = 0.3  # an echo this near may hide the pane's
EDGE_MARGIN_M = 0.12
MAX_DOOR_M = 2.2
OPENING_HALF_WIDTH_M = 0.55


def refuted_part(pane: Pane, radar: RadarView) -> Pane | None:
    """The opening in `pane` (level frame) that the radar's silence proves, if any."""
    foot = radar.foot(pane.normal, pane.distance_m)
    foot_m = float((foot - pane.left) @ pane.along)
    range_m = float(poses.length(foot - radar.origin))
    gain_db = float(radar.gain_db(foot))
    on_pane = (
        EDGE_MARGIN_M < foot_m < pane.width_m - EDGE_MARGIN_M
        and pane.left[2] < foot[2] < pane.left[2] + pane.rise[2]
    )
    # A pane of unknown direction may lie outside the beam, unless it is faced as it was heard.
    in_beam = gain_db > (-4.0 if Evidence.FRAME in pane.evidence else -0.5)
    in_range = radar.searched_m[0] + 0.1 < range_m < radar.searched_m[1] - MERGE_M
    if not (on_pane and in_beam and in_range):
        return None

    quietest_db = gain_db + _least_strength_db(pane, radar)
    expected_db = quietest_db if pane.strength_db is None else quietest_db - FADED_DB / 2
    if expected_db - 20 * np.log10(range_m) < AUDIBLE_DB:
        return None
    merge_m = (
        MERGE_M
        if Evidence.FRAME in pane.evidence or Evidence.RADAR in pane.evidence
        else MERGE_M + 0.25 * range_m
    )
    if any(
        abs(echo.range_m - range_m) < merge_m and level_at_1m_db(echo) > quietest_db
        for echo in radar.echoes
    ):
        return None

    plane = Plane(float(np.arctan2(pane.normal[1], pane.normal[0])), pane.distance_m)
    if plane.distance_m < 0:  # seen from behind
        plane = Plane(plane.angle_rad + np.pi, -plane.distance_m)
    section = Section(radar.surfaces, plane, radar.settings.panes.max_range_m)
    if not section.sees_through(section.around(foot, 0.15), share=0.9):
        return None  # something before the pane takes the beam

    along_m = float(foot @ plane.along)
    start_m, end_m = along_m - OPENING_HALF_WIDTH_M, along_m + OPENING_HALF_WIDTH_M
    for bay in bays_at_height(section, foot[2]):
        if bay.holds(along_m):
            whole = bay.framed and bay.end_m - bay.start_m < MAX_DOOR_M
            start_m, end_m = (
                (bay.start_m, bay.end_m)
                if whole
                else (max(start_m, bay.start_m), min(end_m, bay.end_m))
            )
    left, right = (plane.point(along, pane.left[2]) for along in (start_m, end_m))
    return Pane(left, right, pane.rise, pane.evidence)


def _least_strength_db(pane: Pane, radar: RadarView) -> float:
    weakest_db = radar.settings.echoes.pane_snr_db + WEAKEST_PANE_DB
    if pane.strength_db is None:
        return weakest_db
    # A wide pane may be several sheets, and the next sheet may echo far less than the last.
    one_sheet = Evidence.FRAME in pane.evidence and pane.width_m < MAX_DOOR_M
    return (
        pane.strength_db + FADED_DB if one_sheet else min(pane.strength_db + FADED_DB, weakest_db)
    )


def without(pane: Pane, opening: Pane, min_width_m: float) -> list[Pane]:
    """What is left of a pane on each side of an opening in it."""
    start_m, end_m = pane.span_of(opening)
    sides = ((0.0, min(start_m, pane.width_m)), (max(end_m, 0.0), pane.width_m))
    return [pane.between(start, end) for start, end in sides if end - start >= min_width_m]
