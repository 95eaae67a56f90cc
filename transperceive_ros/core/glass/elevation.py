"""A wall's cells as one depth image shows them."""

from __future__ import annotations

import math

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.walls import ALONG_M, HEIGHTS_M, Wall
from transperceive_ros.core.scene.planes import Plane, in_plane_m
from transperceive_ros.core.scene.surfaces import Surfaces

BAND_M = 0.5  # above and below the camera: where a post is told from a bay
POST_SHARE = 0.75  # of that band; a poster or a rail covers less


class Elevation:
    """Its arrays cover the wall's span, a row of them for each column of the wall."""

    def __init__(
        self, wall: Wall, surfaces: Surfaces, level_from_map: np.ndarray, max_range_m: float
    ) -> None:
        self.wall, self.span = wall, wall.span
        centre = poses.apply(level_from_map, wall.centre)
        normal, along = (level_from_map[:3, :3] @ x for x in (wall.normal, wall.along))
        normal *= math.copysign(1, normal @ centre)  # it may be seen from behind by now
        self.plane = Plane(math.atan2(normal[1], normal[0]), float(normal @ centre))
        self.z_m = centre[2] + HEIGHTS_M

        bases = centre + ALONG_M[self.span, None] * along
        self.range_m = poses.length(bases[:, :2])
        points = np.empty((len(bases), len(HEIGHTS_M), 3), np.float32)
        points[..., :2], points[..., 2] = bases[:, None, :2], self.z_m
        rows, columns, inside = surfaces.pixels_of(points.reshape(-1, 3))
        self._pixels = (rows * surfaces.camera.width + columns).reshape(points.shape[:2])
        self.in_view = (
            inside.reshape(points.shape[:2]) & (self.range_m < 1.3 * max_range_m)[:, None]
        )

        depth_m = np.maximum(points @ surfaces.level_from_optical[:3, 2].astype(np.float32), 1e-3)
        behind_m = (self.sample(surfaces.depth_m) / depth_m - 1) * self.plane.distance_m
        margin_m = in_plane_m(surfaces, depth_m)
        self.through = self.in_view & (behind_m > margin_m)
        self.hidden = self.in_view & (behind_m < -margin_m)
        self.opaque = self.in_view & self.sample(surfaces.solid) & (abs(behind_m) <= margin_m)
        self.holes = self.in_view & self.sample(surfaces.holes)

    def sample(self, image: np.ndarray) -> np.ndarray:
        """The pixel that shows each cell, from an image on the grid of the surfaces."""
        return image.take(self._pixels)

    def note_what_is_solid(self) -> None:
        """Depth's part in the evidence: which cells are opaque, and which columns are posts."""
        wall, solid = self.wall, self.wall.solid[self.span]
        # Bare walls have holes too, so a hole says little.
        says = self.opaque.astype(np.float32) - self.through - self.holes / np.float32(4)
        solid += abs(says) * (np.sign(says) - solid) / 2

        band = solid[:, abs(self.z_m) < BAND_M]
        opaque, known = np.count_nonzero(band > 0, 1), np.count_nonzero(band, 1)
        posts = wall.posts[self.span] = (opaque >= POST_SHARE * known) & (known > 0)
        # What is hidden or in stereo shadow is bridged, between two columns that are known.
        bridged = np.maximum.accumulate(known > 0) & np.maximum.accumulate(known[::-1] > 0)[::-1]
        last_known = np.maximum.accumulate((known > 0) * np.arange(len(known)))
        wall.open[self.span] = bridged & ~posts[last_known]
