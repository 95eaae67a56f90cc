"""ClearPose (Chen et al., 2022): `setN/sceneM/000000-{color,depth,depth_true,label}.png`."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from transperceive_ros.core import images
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.evaluation.examples import Example

CAMERA = Camera(640, 480, 601.46, 601.59, 334.90, 248.15)
# Its paper trains on these sets, but for the last scene of each, which has a new background.
LAST_SCENES = {"set1": "scene5", **{f"set{number}": "scene6" for number in range(4, 8)}}


class ClearPoseFrame(Example):
    def depth_m(self) -> np.ndarray:
        return images.read_depth(_part(self.image, "depth_true"))

    def sensor_depth_m(self) -> np.ndarray:
        return images.read_depth(_part(self.image, "depth"))

    def camera(self) -> Camera:
        return CAMERA


def find(folder: Path) -> list[Example]:
    files = sorted(folder.rglob("[0-9]*-color.png"))
    return [ClearPoseFrame(file, _part(file, "label")) for file in files]


def split(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """For training and for validation. The other sets are for testing alone."""
    parts: tuple[list[Example], list[Example]] = [], []
    for example in examples:
        scene = example.image.parent
        if scene.parent.name in LAST_SCENES:
            parts[scene.name == LAST_SCENES[scene.parent.name]].append(example)
    return parts


def _part(colour: Path, name: str) -> Path:
    return colour.with_name(colour.name.replace("-color", f"-{name}"))
