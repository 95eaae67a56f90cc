"""How the camera moves against the objects: by its poses, or else by the image."""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.objects.solids import Solid
from transperceive_ros.core.types import Frame

FLOW_SIZE = (192, 128)
MOVED = 0.005  # in metres or radians


class Motion:
    """The step from the frame before to this one."""

    world_from_optical: np.ndarray
    _mount: np.ndarray | None
    _on_arm: bool

    def __init__(self, frame: Frame, before: Motion | None) -> None:
        self.stamp_ns = frame.stamp_ns
        small = cv2.resize(frame.colour, FLOW_SIZE, interpolation=cv2.INTER_AREA)
        self._grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        self._grey_before = before._grey if before else self._grey
        self._pose_before = before.world_from_optical if before else np.eye(4)

        # An arm has no odometry, but TF moves its camera. On a base, a fixed mount tells nothing.
        mount = frame.base_from_optical
        self._mount = before._mount if before and before._mount is not None else mount
        self._on_arm = bool(before and before._on_arm) or (
            mount is not None and self._mount is not None and abs(mount - self._mount).max() > MOVED
        )
        self.world, self.world_from_optical = frame.frame_id, np.eye(4)
        if frame.odom_from_optical is not None:
            self.world, self.world_from_optical = frame.odom_frame_id, frame.odom_from_optical
        elif mount is not None and self._on_arm:
            self.world, self.world_from_optical = "", mount
        self.has_pose = self.world != frame.frame_id
        self.continues = self.has_pose and before is not None and before.world == self.world

    def by_image(self, solid: Solid, camera: Camera) -> Solid:
        """A solid of the frame before, moved across the image as its pixels have."""
        solid = solid.moved(poses.invert(self._pose_before))
        # Through glass the table shows, which moves as the object's foot does.
        heights_m = solid.points @ solid.box.pose[:3, 2]
        foot = solid.points[heights_m <= np.percentile(heights_m, 25)]
        rows, columns, inside = camera.resized(*FLOW_SIZE).project(foot)
        shift_px = np.median(self._flow[rows[inside], columns[inside]], 0) if inside.any() else 0
        shift = shift_px * np.divide(camera.size, FLOW_SIZE) / (camera.fx, camera.fy)
        step = poses.from_rpy((*(shift * solid.box.centre[2]), 0))
        return solid.moved(self.world_from_optical @ step)

    @cached_property
    def _flow(self) -> np.ndarray:
        flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        return flow.calc(self._grey_before, self._grey, None)  # type: ignore[call-overload]
