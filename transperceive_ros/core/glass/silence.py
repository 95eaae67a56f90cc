"""When the absence of an echo proves the absence of a pane. Mostly it proves nothing."""

from __future__ import annotations

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.bays import Bay, bays_at_height
from transperceive_ros.core.scene.planes import Plane, Section
from transperceive_ros.core.scene.radar_view import FRESNEL_RADIUS_M, RadarView, weakest_pane_db
from transperceive_ros.core.types import Evidence, Pane

AUDIBLE_DB = 11.0  # an echo of this level is detected
FADED_DB = -8.0  # against the pane's own earlier echo
MERGE_M = 0.3  # an echo this near may hide the pane's
EDGE_MARGIN_M = 0.1
MAX_DOOR_M = 1.7
OPENING_HALF_WIDTH_M = 0.55


def refuted_part(pane: Pane, radar: RadarView) -> Pane | None:
    """The opening in `pane` (level frame) that the radar's silence proves, if any."""
    foot = radar.foot(pane.normal, pane.distance_m)
    foot_m = float((foot - pane.left) @ pane.along)
    beside_m = max(-foot_m, foot_m - pane.width_m)
    at_its_height = pane.left[2] < foot[2] < pane.left[2] + pane.rise[2]
    if beside_m > MAX_DOOR_M or not at_its_height or not _silent(pane, foot, radar):
        return None

    normal = pane.normal * np.sign(pane.distance_m)  # it may be seen from behind by now
    plane = Plane(float(np.arctan2(normal[1], normal[0])), abs(pane.distance_m))
    section = Section(radar.surfaces, plane, radar.settings.panes.max_range_m)
    if not section.sees_through(section.around(foot, FRESNEL_RADIUS_M), share=0.85):
        return None  # something opaque takes the beam

    along_m = float(foot @ plane.along)
    bays = bays_at_height(section, foot[2])
    bay = next((bay for bay in bays if bay.holds(along_m)), Bay(-np.inf, np.inf, False))
    # A door fills its frame, so silence anywhere in it clears it all. Elsewhere it is local.
    if not (bay.framed and bay.end_m - bay.start_m < MAX_DOOR_M):
        if beside_m > -EDGE_MARGIN_M:
            return None
        bay = bay.clipped(along_m - OPENING_HALF_WIDTH_M, along_m + OPENING_HALF_WIDTH_M)
    left, right = (plane.point(end_m, pane.left[2]) for end_m in (bay.start_m, bay.end_m))
    opening = Pane(left, right, pane.rise, pane.evidence)
    start_m, end_m = pane.span_of(opening)
    return opening if min(end_m, pane.width_m) - max(start_m, 0) > EDGE_MARGIN_M else None


def without(pane: Pane, opening: Pane, min_width_m: float) -> list[Pane]:
    """What is left of a pane on each side of an opening in it."""
    start_m, end_m = pane.span_of(opening)
    sides = ((0.0, min(start_m, pane.width_m)), (max(end_m, 0.0), pane.width_m))
    return [pane.between(start, end) for start, end in sides if end - start >= min_width_m]


def _silent(pane: Pane, foot: np.ndarray, radar: RadarView) -> bool:
    """Whether glass at `foot` would have been heard, and nothing as loud as that was."""
    range_m, gain_db = float(poses.length(foot - radar.origin)), float(radar.gain_db(foot))
    # A pane of unknown direction may lie outside the beam, unless it is faced as it was heard.
    in_beam = gain_db > (-4.0 if Evidence.SURROUND in pane.evidence else -0.5)
    if not (in_beam and radar.searched_m[0] + 0.1 < range_m < radar.searched_m[1] - MERGE_M):
        return False
    quietest_db = gain_db + _least_strength_db(pane, radar)
    expected_db = quietest_db if pane.strength_db is None else quietest_db - FADED_DB / 2
    if expected_db - 20 * np.log10(range_m) < AUDIBLE_DB:
        return False
    # The floor line alone places a pane only roughly.
    placed = pane.evidence & {Evidence.SURROUND, Evidence.RADAR}
    doubt_m = radar.tolerance_m(range_m) + (0 if placed else MERGE_M + range_m / 4)
    # The posts echo from a little farther, so ask how loud it is at the pane's own range.
    return radar.level_near_db(range_m, doubt_m) <= quietest_db


def _least_strength_db(pane: Pane, radar: RadarView) -> float:
    weakest_db = weakest_pane_db(radar.settings)
    if pane.strength_db is None:
        return weakest_db
    # A wide pane may be several sheets, and the next sheet may echo far less than the last.
    one_sheet = Evidence.SURROUND in pane.evidence and pane.width_m < MAX_DOOR_M
    faded_db = pane.strength_db + FADED_DB
    return faded_db if one_sheet else min(faded_db, weakest_db)
