"""Syn-TODD (Wang et al., 2023): one compressed pickle a view, read without running any of it."""

from __future__ import annotations

import json
import pickle
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import zstandard

from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.evaluation.examples import Example, resized_labels

CAMERA = Camera(640, 480, 613.96, 613.96, 320, 240)
TRANSPARENT = 2  # after background and desk
MAX_BYTES = 2**28


class SynToddView(Example):
    def colour(self) -> np.ndarray:
        return _read(self.image)[0]

    def classes(self, size: tuple[int, int]) -> np.ndarray:
        return resized_labels(_read(self.image)[1], size)

    def labels(self, size: tuple[int, int]) -> np.ndarray:
        return (self.classes(size) == TRANSPARENT) * np.uint8(255)

    def depth_m(self) -> np.ndarray:
        return _read(self.image)[2]

    def camera(self) -> Camera:
        return CAMERA


def find(folder: Path) -> list[Example]:
    """MODEST's authors take the first view of each pair in `2_N.json`. Without one, every view."""
    files = sorted(folder.glob("[!.]*.pickle.zstd"))
    if files and (pairings := sorted(folder.glob("2_*.json"))):
        pairs = json.loads(pairings[0].read_bytes())["data"]
        files = [folder / f"{int(Path(pair[0]).name.split('.')[0])}.pickle.zstd" for pair in pairs]
    return [SynToddView(file, file) for file in files]


class _Inert:
    """Stands in for every class and function that a pickle names, and only notes its data."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def array(self) -> np.ndarray:
        """NumPy pickles an array in one of two ways."""
        if self.state is None:
            data, kind, shape, order = self.arguments[:4]
        else:
            _, shape, kind, fortran, data = self.state
            order = "F" if fortran else "C"
        return np.frombuffer(data, kind.state[1] + kind.arguments[0]).reshape(shape, order=order)


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return type(name, (_Inert,), {})


@lru_cache(maxsize=1)
def _read(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    with zstandard.open(path) as stream:
        try:
            view = _DataOnly(BytesIO(stream.read(MAX_BYTES))).load().state
            left = view["stereo"].state["left_color"]
            colour = (
                cv2.cvtColor(images.decode(left, cv2.IMREAD_COLOR, str(path)), cv2.COLOR_BGR2RGB)
                if isinstance(left, bytes)
                else left.array()
            )
            classes = view["segmentation"].array().astype(np.uint8)
            depth = view["depth"].array().astype(np.float32)
        except Exception as error:  # a damaged pickle fails in many ways
            raise UserError(
                f"{path} is not a view of Syn-TODD ({type(error).__name__}): download it again."
            ) from None
    return colour, classes, images.depth_to_metres(depth, str(path))
