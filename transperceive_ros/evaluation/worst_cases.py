"""A page of the images with the most wrong pixels, since a score can hide a useless model."""

from __future__ import annotations

import base64
from pathlib import Path

import cv2
import jinja2
import numpy as np

from transperceive_ros.core import images
from transperceive_ros.core.outputs import drawing

SHOWN, WIDTH_PX = 24, 420


class WorstCases:
    def __init__(self) -> None:
        self._cases: list[tuple[float, str, str]] = []

    def add(self, name: str, colour: np.ndarray, found: np.ndarray, labels: np.ndarray) -> None:
        missed, false = ~found & (labels == 255), found & (labels == 0)
        share = float((missed | false).mean())
        if len(self._cases) == SHOWN and share <= self._cases[-1][0]:
            return
        for pixels, rgb in (
            (found & ~false, drawing.GLASS_RGB),
            (missed, drawing.PRIOR_RGB),
            (false, drawing.OBJECT_RGB),
        ):
            colour = drawing.tinted(colour, pixels, rgb)
        small = cv2.resize(
            colour,
            (WIDTH_PX, WIDTH_PX * len(colour) // colour.shape[1] + 1),
            interpolation=cv2.INTER_AREA,
        )
        case = share, name, base64.b64encode(images.encode(small, ".jpg", 75)).decode()
        self._cases = sorted([*self._cases, case], reverse=True)[:SHOWN]

    def page(self) -> str:
        template = jinja2.Template(
            Path(__file__).with_suffix(".html").read_text("utf-8"), autoescape=True
        )
        return template.render(cases=self._cases)
