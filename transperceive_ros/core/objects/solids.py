"""An object's whole shape."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera, Window, widened
from transperceive_ros.core.objects.boxes import Box


@dataclass(frozen=True)
class Solid:
    points: np.ndarray  # on its surface
    pitch_m: float  # between them
    box: Box

    def moved(self, pose: np.ndarray) -> Solid:
        return Solid(poses.apply(pose, self.points), self.pitch_m, self.box.moved(pose))

    def in_image(self, camera: Camera) -> tuple[Window, np.ndarray] | None:
        """For a solid in the optical frame: a window, and the near side's depth there, or inf."""
        rows, columns, inside = camera.project(self.points)
        if not inside.any():
            return None
        rows, columns, z_m = rows[inside], columns[inside], self.points[inside, 2]
        side_px = min(round(0.5 * self.pitch_m * camera.fx / np.median(z_m)), 20) * 2 + 1
        tight = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        window = widened(tight, side_px + 2, camera.size[::-1])
        depth_m = np.full([side.stop - side.start for side in window], np.inf, np.float32)
        far_first = np.argsort(-z_m)
        depth_m[rows[far_first] - window[0].start, columns[far_first] - window[1].start] = z_m[
            far_first
        ]
        # Dots grow into squares that overlap, and the outline then shrinks back.
        extra_px = 2 * (side_px // 4 + 1)
        depth_m = ndimage.minimum_filter(depth_m, side_px + extra_px)
        return window, ndimage.maximum_filter(depth_m, extra_px + 1)
