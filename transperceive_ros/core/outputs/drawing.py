"""Pictures for people."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.objects.boxes import EDGES
from transperceive_ros.core.types import Detection

GLASS_RGB, OBJECT_RGB, PRIOR_RGB = (0, 200, 255), (255, 140, 0), (255, 70, 160)
SUSPECTED_RGB, REMEMBERED_RGB, OPEN_RGB = (255, 220, 60), (110, 120, 255), (60, 220, 120)
WHITE = (255, 255, 255)


def tinted(colour: np.ndarray, pixels: np.ndarray, rgb: tuple[int, int, int]) -> np.ndarray:
    mask = (pixels > 0).view(np.uint8)
    blend = cv2.transform(colour, np.c_[0.62 * np.eye(3), 0.38 * np.array(rgb)])
    image = cv2.copyTo(blend, mask, colour.copy())
    outlines = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(image, outlines, -1, rgb, max(colour.shape[1] // 500, 1))


def overlay(
    colour: np.ndarray, glass: np.ndarray | None, objects: np.ndarray | None, caption: str = ""
) -> np.ndarray:
    image = colour.copy()
    for pixels, rgb in ((glass, GLASS_RGB), (objects, OBJECT_RGB)):
        image = image if pixels is None else tinted(image, pixels, rgb)
    if caption:
        scale = image.shape[1] / 900
        (width, height), _ = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
        image[: 2 * height, : width + height] //= 3
        cv2.putText(
            image,
            caption,
            (height // 2, 3 * height // 2),
            cv2.FONT_HERSHEY_SIMPLEX,
            scale,
            WHITE,
            1,
            cv2.LINE_AA,
        )
    return image


def draw_boxes(image: np.ndarray, detections: Sequence[Detection], camera: Camera) -> None:
    scale = image.shape[1] / 900
    for each in detections:
        if (corners := each.box.corners)[:, 2].min() < 0.01:
            continue
        lens, still = np.array(camera.distortion), np.zeros(3)
        spots = cv2.projectPoints(corners, still, still, camera.matrix, lens)[0][:, 0]
        spots = spots.clip(-1e4, 1e4).astype(np.int32)
        cv2.polylines(image, list(spots[EDGES]), False, WHITE, max(round(scale), 1), cv2.LINE_AA)
        above = spots[spots[:, 1].argmin()] - (0, 4)
        font = cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(
            image, str(each.id), above.tolist(), font, max(0.8 * scale, 0.4), WHITE, 1, cv2.LINE_AA
        )


def depth_colours(depth_m: np.ndarray) -> np.ndarray:
    """Red at 0.3 m to blue at 8 m, on a logarithmic scale; black where there is no depth."""
    nearness = np.nan_to_num(1 - np.log(depth_m / 0.3) / np.log(8 / 0.3)).clip(0.04, 1)
    bgr = cv2.applyColorMap((nearness * 255).astype(np.uint8), cv2.COLORMAP_TURBO)
    return bgr[..., ::-1] * np.isfinite(depth_m)[..., None].astype(np.uint8)
