"""Makes simulated sensor depth as unreliable as real depth, so that MODEST does not lean on it."""

from __future__ import annotations

from functools import partial

import cv2
import numpy as np
import torch

from transperceive_ros.simulation.depth_sensor import smooth_noise

MAX_SHIFT_PX = 2.0


def roughened(depth_m: np.ndarray) -> np.ndarray:
    """`depth_m` is the network's input, with 0 for holes."""
    rng = np.random.default_rng(int(torch.randint(2**31, ())))  # follows the loop's seeds
    height, width = depth_m.shape
    field = partial(smooth_noise, rng, (width, height), how=cv2.INTER_LINEAR)

    # Real depth edges wander about those of the colour image.
    shift_px = float(rng.uniform(0, MAX_SHIFT_PX))
    rows, columns = (
        each + shift_px * (field(8) + 0.5 * float(rng.normal()))
        for each in np.indices((height, width), np.float32)
    )
    depth_m = cv2.remap(depth_m, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    # A matching window widens holes or bridges them, and black or shiny things make their own.
    holes = (depth_m == 0).astype(np.float32)
    widened = cv2.blur(holes, (5, 5)) > rng.uniform(0.15, 1.2)
    if rng.random() < 0.3:
        depth_m = np.where(holes, cv2.dilate(depth_m, np.ones((3, 3), np.uint8)), depth_m)
    return depth_m * ~(widened | (field(20) > rng.uniform(1, 3)))
