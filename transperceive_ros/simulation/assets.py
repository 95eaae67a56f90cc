"""Panoramas and surface textures, in linear RGB, with a share held out from training."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import yaml

from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError

_CATALOGUE = yaml.safe_load(Path(__file__).with_name("panoramas.yaml").read_text())
TEXTURE_PX = 256
GAMMA = 2.2


@dataclass(frozen=True)
class Panorama:
    """An equirectangular photograph, scaled so that its horizon is mid-grey."""

    radiance: np.ndarray
    windows: np.ndarray

    def look(self, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Radiance along an image of directions (z up), and where it shows real glazing."""
        x, y, z = directions.astype(np.float32, copy=False).transpose(2, 0, 1)
        height, width = self.windows.shape
        column = (0.5 - np.arctan2(y, x) / (2 * np.pi)) * (width - 1)
        row = (0.5 - np.arctan2(z, np.sqrt(x * x + y * y)) / np.pi) * (height - 1)
        return (
            cv2.remap(self.radiance, column, row, cv2.INTER_LINEAR),
            cv2.remap(self.windows, column, row, cv2.INTER_NEAREST) > 0,
        )


class Assets:
    """A folder with `hdri/*.hdr`, `textures/*.jpg`, and perhaps `photos/`."""

    def __init__(self, folder: Path, held_out: bool) -> None:
        self.held_out = held_out
        self._panoramas = [
            path
            for path in sorted(folder.glob("hdri/*.hdr"))
            if (path.stem in _CATALOGUE["held_out"]) == held_out
        ]
        textures = sorted(folder.glob("textures/*.jpg"))
        self._textures = [path for i, path in enumerate(textures) if (i % 4 == 2) == held_out]
        self._photos = [] if held_out else images.files_in(folder / "photos")
        if not self._panoramas or not self._textures:
            raise UserError(
                f"{folder} has too few hdri/*.hdr or textures/*.jpg files: see docs/training.md."
            )

    def panorama(self, rng: np.random.Generator) -> Panorama:
        return load_panorama(self._panoramas[rng.integers(len(self._panoramas))])

    def texture(self, rng: np.random.Generator) -> np.ndarray:
        """A reflectance map: paint, tiles, blotches, a photographed material or a picture."""
        kind = rng.choice(["paint", "tiles", "blotches", "material", "picture"], p=_TEXTURE_ODDS)
        if kind == "material":
            return load_texture(self._textures[rng.integers(len(self._textures))])
        if kind == "picture":
            return self.picture(rng)
        texture = paint(rng)
        if kind == "blotches":
            texture += (paint(rng) - texture) * noise(rng, int(rng.integers(4, 90)))
        if kind == "tiles":
            rows, columns = rng.choice([16, 32, 64, 128], 2)
            texture[::rows] = texture[:, ::columns] = random_colour(rng) * 0.6
        return texture

    def picture(self, rng: np.random.Generator) -> np.ndarray:
        """A crop of a photograph, for posters and screens."""
        radiance = self.panorama(rng).radiance
        height, width = radiance.shape[:2]
        side = int(height * rng.uniform(0.2, 0.5))
        top, left = (height - side) // 2, rng.integers(width - side)
        crop = radiance[top : top + side, left : left + side]
        return cv2.resize(crop / (crop + 0.5), (TEXTURE_PX, TEXTURE_PX))

    def photograph(self, rng: np.random.Generator) -> np.ndarray:
        """Real clutter, which the furniture lacks. The photos serve training alone."""
        if not self._photos or rng.random() < 0.3:
            return self.picture(rng)
        return _read_texture(self._photos[rng.integers(len(self._photos))])


_TEXTURE_ODDS = [0.4, 0.15, 0.18, 0.22, 0.05]


def random_colour(rng: np.random.Generator, saturation: float | None = None) -> np.ndarray:
    """Mostly the near-greys that buildings are painted in."""
    if saturation is None:
        saturation = rng.choice([0.06, 0.25, 0.95], p=[0.5, 0.3, 0.2])
    lightness = rng.uniform(0.15, 0.95) ** 1.5
    return (lightness * (1 - saturation * rng.random(3))).astype(np.float32)


def noise(rng: np.random.Generator, cells: int) -> np.ndarray:
    """Smooth noise in 0..1 with one channel."""
    coarse = rng.random((cells, cells), np.float32)
    smooth = cv2.resize(coarse, (TEXTURE_PX, TEXTURE_PX), interpolation=cv2.INTER_CUBIC)
    return smooth.clip(0, 1)[..., None]


def paint(rng: np.random.Generator, colour: np.ndarray | None = None) -> np.ndarray:
    unevenness = 1 - rng.uniform(0, 0.25) * noise(rng, 3) - rng.uniform(0, 0.1) * noise(rng, 128)
    return ((random_colour(rng) if colour is None else colour) * unevenness).astype(np.float32)


def _read_rgb(path: Path, flags: int) -> np.ndarray:
    image = cv2.imread(str(path), flags)
    if image is None:
        raise UserError(f"{path} is not a readable image: replace or remove it.")
    return image[..., ::-1].astype(np.float32)


def _read_texture(path: Path) -> np.ndarray:
    image = _read_rgb(path, cv2.IMREAD_COLOR) / 255
    return cv2.resize(image**GAMMA, (2 * TEXTURE_PX,) * 2, interpolation=cv2.INTER_AREA)


load_texture = cache(_read_texture)  # photos are too many to keep


@cache
def load_panorama(path: Path) -> Panorama:
    radiance = _read_rgb(path, cv2.IMREAD_UNCHANGED)
    height, width = radiance.shape[:2]
    radiance *= 0.3 / np.percentile(radiance[height // 3 : 2 * height // 3], 65)
    windows = np.zeros((height, width), np.uint8)
    for box in _CATALOGUE["windows"].get(path.stem, []):
        left, top, right, bottom = (np.array(box) * [width, height, width, height]).astype(int)
        windows[top:bottom, left:right] = 1
    return Panorama(np.minimum(radiance, 60), windows)
