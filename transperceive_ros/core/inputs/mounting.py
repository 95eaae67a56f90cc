"""Where the sensors are: from the settings if given, else from TF, else assumed and said so."""

from __future__ import annotations

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.inputs.readings import Link, Odometry
from transperceive_ros.core.inputs.transforms import TransformTree
from transperceive_ros.core.settings import MountSettings


def is_radar_given(settings: MountSettings) -> bool:
    return any(settings.radar_xyz_m + settings.radar_rpy_deg)


def given_optical_from_radar(settings: MountSettings) -> np.ndarray:
    return poses.OPTICAL_FROM_BODY @ poses.from_rpy(settings.radar_xyz_m, settings.radar_rpy_deg)


class Mounting:
    """`optical` arguments name the colour camera's frame."""

    def __init__(self, settings: MountSettings) -> None:
        self.settings = settings
        self.tree = TransformTree()
        self._odometry = TransformTree()  # apart, since its edge may contradict TF's
        self._odometry_frames: tuple[str, str] | None = None

    def add(self, link: Link) -> None:
        if isinstance(link, Odometry):
            self._odometry.add(link)
            self._odometry_frames = link.parent, link.child
        else:
            self.tree.add(link)

    def optical_from_radar(self, optical: str, radar: str, stamp_ns: int) -> np.ndarray | None:
        if is_radar_given(self.settings):
            return given_optical_from_radar(self.settings)
        # Some drivers stamp the radar with the camera's own frame, in which x is not ahead.
        return None if radar == optical else self.tree.lookup(optical, radar, stamp_ns)

    def base_from_optical(self, optical: str, stamp_ns: int) -> np.ndarray | None:
        given = self.settings.camera_xyz_m, self.settings.camera_rpy_deg
        if np.any(given):
            return poses.from_rpy(*given) @ poses.BODY_FROM_OPTICAL
        return self.tree.lookup(self.settings.base_frame, optical, stamp_ns)

    def odom_from_optical(self, optical: str, stamp_ns: int) -> np.ndarray | None:
        odom, base = self.settings.odom_frame, self.settings.base_frame
        odom_from_base = self.tree.lookup(odom, base, stamp_ns)
        if odom_from_base is None and self._odometry_frames is not None:
            odom_from_base = self._odometry.lookup(*self._odometry_frames, stamp_ns)
            child_from_optical = self.tree.lookup(self._odometry_frames[1], optical, stamp_ns)
            if odom_from_base is not None and child_from_optical is not None:
                return odom_from_base @ child_from_optical
        if odom_from_base is None:
            return self.tree.lookup(odom, optical, stamp_ns)
        base_from_optical = self.base_from_optical(optical, stamp_ns)
        return odom_from_base @ (
            poses.BODY_FROM_OPTICAL if base_from_optical is None else base_from_optical
        )

    def odom_frame_id(self, stamp_ns: int) -> str:
        """The frame that `odom_from_optical` leads to."""
        odom = self.settings.odom_frame
        if self._odometry_frames is None:
            return odom
        in_tf = self.tree.lookup(odom, self.settings.base_frame, stamp_ns) is not None
        return odom if in_tf else self._odometry_frames[0]

    def site_from_odom(self, odom: str, stamp_ns: int) -> np.ndarray | None:
        # Localisation jumps, and may speak only when the robot has moved.
        return self.tree.lookup(self.settings.map_frame, odom, stamp_ns, held=True)

    def odometry_is_of(self, frame: str) -> bool:
        return self._odometry_frames is not None and self._odometry_frames[1] == frame

    def settled(self, stamp_ns: int) -> bool:
        in_tree = self.tree.settled(self.settings.odom_frame, self.settings.base_frame, stamp_ns)
        return in_tree and (
            self._odometry_frames is None
            or self._odometry.settled(*self._odometry_frames, stamp_ns)
        )
