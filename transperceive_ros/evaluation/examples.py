"""One labelled image, in our own layout. Published datasets override what they store otherwise."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from transperceive_ros.core import images
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.simulation.sample import Layout


def resized_labels(labels: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)


@dataclass(frozen=True)
class Example:
    image: Path
    mask: Path | None  # None for an image known to show none of what is sought

    def fingerprint(self) -> str:
        return hashlib.sha1(self.image.read_bytes()).hexdigest()

    def colour(self) -> np.ndarray:
        return images.read_colour(self.image)

    def labels(self, size: tuple[int, int]) -> np.ndarray:
        """255 for glass, 0 for not, 128 for unlabelled."""
        if self.mask is None:
            return np.zeros(size[::-1], np.uint8)
        mask = resized_labels(images.read_mask(self.mask), size)
        if self._is_ours:
            return mask
        # Class numbers and palette colours may be dim. Around white, dim is a soft edge.
        return (mask > (127 if mask.max() > 250 else 0)) * np.uint8(255)

    def classes(self, size: tuple[int, int]) -> np.ndarray:
        """The dataset's own class numbers, of which the last is the transparent one."""
        return (self.labels(size) == 255).view(np.uint8)

    def prior(self) -> np.ndarray | None:
        path = self._beside("radar_mask", ".png")
        if path is None:
            return None
        prior = images.read_mask(path)
        return prior if self._is_ours else (prior > 0) * np.uint8(255)

    def instances(self) -> np.ndarray | None:
        path = self._beside("instances", ".png")
        return None if path is None else images.read_mask(path)

    def opening(self, size: tuple[int, int]) -> np.ndarray | None:
        """The pixels of an open doorway or lift."""
        path = self._beside("openings", ".png")
        return None if path is None else resized_labels(images.read_mask(path), size) > 0

    def depth_m(self) -> np.ndarray | None:
        return self._metres("depth")

    def sensor_depth_m(self) -> np.ndarray | None:
        return self._metres("sensor_depth")

    def height_m(self) -> np.ndarray | None:
        """Of each object pixel above what the object stands on."""
        return self._metres("height")

    def envelope_m(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The depths at which each object pixel's ray enters the object, and leaves it."""
        entry_m, exit_m = self._metres("entry"), self._metres("exit")
        return None if entry_m is None or exit_m is None else (entry_m, exit_m)

    def layout(self) -> Layout | None:
        path = self._beside("layouts", ".json")
        return None if path is None else Layout.from_json(path.read_bytes())

    def camera(self) -> Camera | None:
        path = self._beside("cameras", ".json")
        fields = path and json.loads(path.read_bytes())
        return Camera(**fields | {"distortion": tuple(fields["distortion"])}) if fields else None

    @property
    def _is_ours(self) -> bool:
        """Only our own images, which come with a camera file, give grey a meaning."""
        return self._beside("cameras", ".json") is not None

    def _metres(self, folder: str) -> np.ndarray | None:
        path = self._beside(folder, ".png")
        return None if path is None else images.read_depth(path)

    def _beside(self, folder: str, suffix: str) -> Path | None:
        path = self.image.parent.parent / folder / (self.image.stem + suffix)
        return path if self.mask is not None and path.is_file() else None
