"""More views of one example: nearer, rolled, mirrored, and in another camera's colours."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.evaluation.examples import Example, resized_labels

MAX_ZOOM, MAX_STRETCH, ROLL_DEG = 1.9, 1.4, 7.0


def in_views(examples: list[Example], views: int) -> list[Example]:
    """All of them as they are, and then reframed."""
    more = (Reframed(x.image, x.mask, x, view) for view in range(1, views) for x in examples)
    return [*examples, *more]


@dataclass(frozen=True)
class Reframed(Example):
    """Its camera has the right focal lengths, but only the middle of the image as its centre."""

    source: Example
    view: int

    def fingerprint(self) -> str:
        return f"{self.source.fingerprint()}-{self.view}"

    def colour(self) -> np.ndarray:
        """Cameras add contrast and sharpen, which hides the veil that a pane lays on a render."""
        rng = np.random.default_rng([self._seed, 1])
        image = self._cropped(self.source.colour(), cv2.INTER_LINEAR).astype(np.float32)
        image += rng.uniform(0, 1) * (image - cv2.GaussianBlur(image, (0, 0), 1))
        image += rng.uniform(-0.4, 0.5) * (image - image.mean(2, keepdims=True))
        image += rng.uniform(-0.1, 0.5) * (image - image.mean())
        return np.asarray((image * rng.uniform(0.92, 1.08, 3)).clip(0, 255), np.uint8)

    def labels(self, size: tuple[int, int]) -> np.ndarray:
        return resized_labels(self._cropped(self.source.labels(self._size)), size)

    def prior(self) -> np.ndarray | None:
        return self._alike(self.source.prior())

    def instances(self) -> np.ndarray | None:
        return self._alike(self.source.instances())

    def depth_m(self) -> np.ndarray | None:
        return self._alike(self.source.depth_m())

    def sensor_depth_m(self) -> np.ndarray | None:
        return self._alike(self.source.sensor_depth_m())

    def classes(self, size: tuple[int, int]) -> np.ndarray:
        return resized_labels(self._cropped(self.source.classes(self._size)), size)

    def camera(self) -> Camera | None:
        if (camera := self.source.camera()) is None:
            return None
        width, height = self._warp[1]
        return replace(camera, width=width, height=height, cx=width / 2, cy=height / 2)

    def _metres(self, folder: str) -> np.ndarray | None:
        return self._alike(self.source._metres(folder))

    def opening(self, size: tuple[int, int]) -> np.ndarray | None:
        if (opening := self.source.opening(self._size)) is None:
            return None
        return resized_labels(self._cropped(opening.view(np.uint8)), size) > 0

    @cached_property
    def _seed(self) -> int:
        return int(self.source.fingerprint()[:8], 16) + self.view

    @cached_property
    def _size(self) -> tuple[int, int]:
        height, width = self.source.colour().shape[:2]
        return width, height

    @cached_property
    def _warp(self) -> tuple[np.ndarray, list[int]]:
        """From its pixels to the source's, and its size."""
        rng, whole = np.random.default_rng(self._seed), np.array(self._size)
        zoom, stretch = MAX_ZOOM ** rng.random(), rng.uniform(-0.5, 0.5) * np.array([1, -1])
        turn = cv2.getRotationMatrix2D((0, 0), rng.normal(0, ROLL_DEG), 1)[:, :2]
        turn = turn * (rng.choice([-1, 1]), 1)
        # Shrunk until its corners lie in the image, and then moved as far as they stay there.
        sides = whole / zoom * MAX_STRETCH**stretch
        sides = np.floor(sides / max((abs(turn) @ sides / whole).max(), 1)).clip(1)
        centre = (whole - 1) / 2 + rng.uniform(-0.5, 0.5, 2) * (whole - abs(turn) @ sides)
        return np.c_[turn, centre - turn @ (sides - 1) / 2], sides.astype(int).tolist()

    def _alike(self, image: np.ndarray | None) -> np.ndarray | None:
        return None if image is None else self._cropped(resized_labels(image, self._size))

    def _cropped(self, image: np.ndarray, interpolation: int = cv2.INTER_NEAREST) -> np.ndarray:
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, *self._warp, flags=flags, borderMode=cv2.BORDER_REPLICATE)
