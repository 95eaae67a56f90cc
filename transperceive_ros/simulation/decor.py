"""The look of an office, painted from nothing, so that it needs no photograph."""

from __future__ import annotations

import cv2
import numpy as np

from transperceive_ros.simulation.assets import TEXTURE_PX, Panorama, noise, paint, random_colour
from transperceive_ros.simulation.scene import Room

PANORAMA_PX = (1536, 768)
WALL_PX_A_M = 60
LAMP = 5.0  # radiance, where a white wall has about 0.5


def office_room(rng: np.random.Generator, low: np.ndarray, high: np.ndarray) -> Room:
    """Its outer walls and ceiling, as a panorama taken from its middle."""
    centre, (width, height) = (low + high) / 2, PANORAMA_PX
    yaw, pitch = np.meshgrid(
        np.linspace(np.pi, -np.pi, width, dtype=np.float32),
        np.linspace(np.pi / 2, -np.pi / 2, height, dtype=np.float32),
    )
    rays = np.dstack([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)])
    reaches_m = ((high - low) / 2).astype(np.float32) / np.maximum(abs(rays), 1e-6)
    x, y, z = (rays * reaches_m.min(2, keepdims=True) + centre.astype(np.float32)).transpose(
        2, 0, 1
    )
    face, span_m = reaches_m.argmin(2), high - low

    # The four walls lie side by side on one strip.
    along_m = np.where(face == 0, y - low[1], x - low[0] + span_m[1])
    along_m += span_m[:2].sum() * np.where(face == 0, x > centre[0], y > centre[1])
    strip = _walls(rng, 2 * span_m[:2].sum(), high[2])
    columns, rows = (WALL_PX_A_M * each.astype(np.float32) for each in (along_m, high[2] - z))
    radiance = cv2.remap(strip, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    seams, lamps = (x % 0.6 < 0.03) | (y % 0.6 < 0.03), (x % 2.4 < 1.2) & (y % 1.8 < 0.3)
    ceiling = np.where(lamps, LAMP, np.where(seams, 0.25, 0.45))
    above = (face == 2) & (z > centre[2])
    radiance[above] = ceiling[above, None]

    panorama = Panorama(radiance, np.zeros((height, width), np.uint8))
    floor = paint(rng, random_colour(rng, 0.25) * 0.5 + 0.15) * (0.7 + 0.3 * noise(rng, 100))
    floor[:: TEXTURE_PX // 4] = floor[:, :: TEXTURE_PX // 4] = floor.mean((0, 1)) * 0.6
    light = np.array([0.3, 0.5, 1.0])
    return Room(
        low, high, (panorama,) * 2, centre, (0, 0), 1.0, floor, rng.choice([0, 0.05]), light
    )


def _walls(rng: np.random.Generator, length_m: float, height_m: float) -> np.ndarray:
    """Paint, a skirting board, and a row of pictures and shelves."""
    size = round(length_m * WALL_PX_A_M), round(height_m * WALL_PX_A_M)
    strip: np.ndarray = cv2.resize(paint(rng, random_colour(rng, 0.1) * 0.3 + 0.35), size)
    strip[-WALL_PX_A_M // 10 :] *= 0.3
    for left_m in np.arange(0.4, length_m - 1.5, 1.6):
        shelf = rng.random() < 0.4
        top_m, bottom_m = (rng.uniform(1, 2), 0.1) if shelf else (2.0, rng.uniform(0.8, 1.3))
        box_m = left_m, left_m + rng.uniform(0.6, 1.2), height_m - top_m, height_m - bottom_m
        left, right, top, bottom = (round(each * WALL_PX_A_M) for each in box_m)
        rows = round((top_m - bottom_m) / 0.35)
        shape = (rows, 14) if shelf else (5, 5)
        colours = 0.6 * rng.random((*shape, 1)) * rng.uniform(0.5, 1, (*shape, 3))
        how = cv2.INTER_NEAREST if shelf else cv2.INTER_LINEAR
        patch = cv2.resize(colours, (right - left, bottom - top), interpolation=how)
        patch[:: -(-len(patch) // rows) if shelf else len(patch)] = 0.05
        strip[top:bottom, left:right] = cv2.rectangle(
            patch, (0, 0, *patch.shape[1::-1]), (0.05,) * 3, 3
        )
    return strip
