"""A frame's geometry, worked out once and handed from stage to stage."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.memo import UNSHARED, Memo
from transperceive_ros.core.scene.radar_view import RadarView
from transperceive_ros.core.scene.surfaces import Surfaces, find_surfaces
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame


@dataclass(frozen=True, eq=False)
class AnalysedScene:
    frame: Frame
    surfaces: Surfaces
    settings: Settings
    memo: Memo = UNSHARED

    @property
    def base_position(self) -> np.ndarray:
        """The robot's origin in the level frame, or else the camera's."""
        if (mount := self.frame.base_from_optical) is None:
            return np.zeros(3)
        return (self.surfaces.level_from_optical @ poses.invert(mount))[:3, 3]

    @cached_property
    def radar(self) -> RadarView | None:
        """The radar frame that is nearest in time."""
        profile = self.frame.radar
        if profile is None or not profile.plausible:
            return None
        pose, rest = self.frame.optical_from_radar, (self.surfaces, self.settings)
        key = profile.stamp_ns, pose.tobytes(), *rest
        return self.memo(key, partial(RadarView, profile, pose, *rest))


def analyse(frame: Frame, settings: Settings, memo: Memo = UNSHARED) -> AnalysedScene | None:
    """None without depth, since nothing can then be placed."""
    if frame.depth_m is None or frame.camera is None:
        return None
    settings = replace(settings, depth=settings.depth.with_stereo(frame.stereo))
    camera, mount = frame.camera, frame.base_from_optical
    key = frame.frame_id, frame.stamp_ns, camera, mount is None or mount.tobytes(), settings.depth
    surfaces = memo(key, partial(find_surfaces, frame.depth_m, camera, mount, settings.depth))
    return AnalysedScene(frame, surfaces, settings, memo)
