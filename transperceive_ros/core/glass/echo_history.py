"""Tells a pane's echo from one that comes from outside the image, by how it moves."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.scene.radar_view import MIN_REFLECTOR_PX, RadarView, level_at_1m_db
from transperceive_ros.core.types import NS, Echo, Pane

WINDOW_S = 0.7
RANGE_SLACK_M = (0.02, 0.03)
LEVEL_SLACK_DB = 6.0
AGREEING_SHARE = 0.8
REFLECTOR_S = 2.5
ABREAST_M = 0.15  # upright things echo from the radar's own height


@dataclass(frozen=True)
class _Moment:
    stamp_ns: int
    odom_from_radar: np.ndarray
    echoes: list[Echo]
    reflectors: np.ndarray  # opaque edges at the radar's height, in odom


class EchoHistory:
    """Questions are about the frame that was added last."""

    def __init__(self) -> None:
        self._moments: deque[_Moment] = deque(maxlen=64)

    def add(self, stamp_ns: int, odom_from_level: np.ndarray, radar: RadarView) -> None:
        points = radar.surfaces.points
        abreast = radar.surfaces.edges & (abs(points[..., 2] - radar.origin[2]) < ABREAST_M)
        reflectors = poses.apply(odom_from_level, points[abreast])
        self._moments.append(
            _Moment(stamp_ns, odom_from_level @ radar.pose, radar.echoes, reflectors)
        )

    def _within(self, age_s: float) -> list[_Moment]:
        oldest_ns = self._moments[-1].stamp_ns - round(age_s * NS)
        return [each for each in self._moments if each.stamp_ns >= oldest_ns]

    def comes_from_aside(self, pane: Pane, radar: RadarView) -> bool:
        """Whether something opaque that has left the image is at the range of this pane's echo."""
        moments = self._within(REFLECTOR_S)
        level_from_odom = radar.pose @ poses.invert(moments[-1].odom_from_radar)
        points = poses.apply(level_from_odom, np.vstack([each.reflectors for each in moments]))
        range_m = pane.distance_m - pane.normal @ radar.origin
        miss_m = abs(poses.length(points - radar.origin) - range_m)
        rows, columns, inside = radar.surfaces.pixels_of(
            points[miss_m < radar.tolerance_m(range_m)]
        )
        unseen = ~inside | np.isnan(radar.surfaces.depth_m[rows, columns])
        return np.count_nonzero(unseen) >= MIN_REFLECTOR_PX

    def closes_like_a_plane(self, pane: Pane, radar: RadarView) -> bool:
        """Whether earlier frames heard this echo where a still plane ahead would have been.

        Someone walking by, or a post that has left the image, closes at another rate, and fades.
        """
        *past, now = self._within(WINDOW_S)
        range_m = pane.distance_m - pane.normal @ radar.origin
        bearings = np.radians(np.linspace(-0.5, 0.5, 9) * radar.settings.echoes.beam_width_deg)
        loudest_db = (pane.strength_db or 0) + LEVEL_SLACK_DB
        agreeing = 0
        for then in past:
            x, y, _ = poses.apply(poses.invert(now.odom_from_radar), then.odom_from_radar[:3, 3])
            expected_m = range_m - x * np.cos(bearings) - y * np.sin(bearings)
            near_m, far_m = expected_m.min() - RANGE_SLACK_M[0], expected_m.max() + RANGE_SLACK_M[1]
            agreeing += any(
                near_m < echo.range_m < far_m and level_at_1m_db(echo) < loudest_db
                for echo in then.echoes
            )
        return agreeing >= AGREEING_SHARE * len(past)
