"""What MODEST is trained to predict, from an example's labels. NaN is unknown."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from transperceive_ros.evaluation.examples import Example, resized_labels

MARGIN_PX = 3
MAPS = ("log_depth", "rise", "before", "behind", "seams", "aloft")


def object_targets(example: Example, size: tuple[int, int]) -> dict[str, np.ndarray]:
    targets = {name: np.full(size[::-1], np.nan, np.float32) for name in MAPS}
    depth_m, camera = example.depth_m(), example.camera()
    if depth_m is not None and camera is not None:
        depth_m = resized_labels(depth_m, size)
        targets["log_depth"] = np.log(depth_m * np.float32(camera.width / camera.fx))
        # In heights of the image, so that they can be read off without knowing the lens.
        per_m = np.float32(camera.fy / camera.height) / depth_m
        if (height_m := example.height_m()) is not None:
            targets["rise"] = _continued(per_m * resized_labels(height_m, size))
        if envelope_m := example.envelope_m():
            entry_m, exit_m = (resized_labels(each, size) for each in envelope_m)
            targets["before"] = _continued(per_m * (depth_m - entry_m).clip(0))
            targets["behind"] = _continued(per_m * (exit_m - depth_m).clip(0))
    if (instances := example.instances()) is not None:
        instances = resized_labels(instances, size)
        targets["seams"] = _seams(instances)
        if layout := example.layout():
            targets["aloft"] = np.array([np.nan, *layout.aloft], np.float32)[instances]
    return targets | {"classes": example.classes(size)}


def _continued(values: np.ndarray) -> np.ndarray:
    """Carried on past each outline, so that a mask a little too wide drapes nothing behind it."""
    distance_px, nearest = distance_transform_edt(np.isnan(values), return_indices=True)
    return np.where(distance_px <= MARGIN_PX, values[tuple(nearest)], np.float32(np.nan))


def _seams(instances: np.ndarray) -> np.ndarray:
    """1 where two objects meet, and 0 on the rest of them."""
    kernel = np.ones((3, 3), np.uint8)
    highest = cv2.dilate(instances, kernel)
    lowest = cv2.erode(np.where(instances, instances, np.uint8(255)), kernel)
    return np.where(highest, highest != lowest, np.nan).astype(np.float32)
