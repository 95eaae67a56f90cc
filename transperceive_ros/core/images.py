"""Image files. In memory, colour is RGB uint8 and depth is float32 metres with NaN for none."""

from __future__ import annotations

from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from transperceive_ros.core.errors import UserError

SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
UNLABELLED = 128  # in a training mask, between 0 (not glass) and 255 (glass)
MAX_PIXELS, MAX_SIDE_PX = 64_000_000, 16384
_LIMIT = "the limit of 64 megapixels and 16384 a side: scale it down."
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_PLAUSIBLE_MEDIAN_M = 100.0


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in SUFFIXES)


def check_size(size: tuple[int, int], source: str) -> None:
    if size[0] * size[1] > MAX_PIXELS or max(size) > MAX_SIDE_PX:
        raise UserError(f"{source} is {size[0]}x{size[1]}, which is over {_LIMIT}")


def decode(data: bytes, flags: int, source: str) -> np.ndarray:
    try:
        # The header alone, since a small file can unpack into gigabytes.
        with Image.open(BytesIO(data), formats=_FORMATS) as header:
            check_size(header.size, source)
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except Image.DecompressionBombError:
        raise UserError(f"{source} has over {_LIMIT}") from None
    except (OSError, ValueError, cv2.error):
        image = None
    if image is None:
        raise UserError(f"{source} is not a readable image: give a PNG or JPEG.")
    return image


def _read(path: Path, flags: int) -> np.ndarray:
    return decode(path.read_bytes(), flags, str(path))


def read_colour(path: Path) -> np.ndarray:
    return cv2.cvtColor(_read(path, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def read_mask(path: Path) -> np.ndarray:
    """The brightest channel, so that a palette's dark red counts as much as its white."""
    return _read(path, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH).max(2).clip(0, 255).astype(np.uint8)


def read_depth(path: Path, metres_per_count: float = 0.001) -> np.ndarray:
    return depth_to_metres(_read(path, cv2.IMREAD_UNCHANGED), str(path), metres_per_count)


def depth_to_metres(image: np.ndarray, source: str, metres_per_count: float = 0.001) -> np.ndarray:
    """REP-118 depth, as 16-bit counts or float metres, with every invalid value made NaN."""
    if image.ndim != 2 or image.dtype not in (np.uint16, np.float32):
        raise UserError(
            f"{source} is not depth: give one channel of 16-bit millimetres or float metres."
        )
    depth_m = image * np.float32(metres_per_count if image.dtype == np.uint16 else 1)
    invalid = image == 0 if image.dtype == np.uint16 else ~(depth_m > 0) | np.isinf(depth_m)
    np.copyto(depth_m, np.float32(np.nan), where=invalid)
    probe = depth_m[::8, ::8]
    if np.count_nonzero(probe > _PLAUSIBLE_MEDIAN_M) > np.count_nonzero(
        probe <= _PLAUSIBLE_MEDIAN_M
    ):
        raise UserError(
            f"{source} is float depth that seems to hold millimetres: convert it to metres."
        )
    return depth_m


def depth_to_millimetres(depth_m: np.ndarray) -> np.ndarray:
    """16-bit depth, with 0 where there is none or it does not fit."""
    millimetres = np.rint(depth_m * 1000)
    return np.where((millimetres > 0) & (millimetres < 2**16), millimetres, 0).astype(np.uint16)


def shrunk(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Without aliasing, and faster than by area. Training and inference must share this one."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.pyrDown(image)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def encode(image: np.ndarray, suffix: str, jpeg_quality: int = 90) -> bytes:
    bgr = image[..., ::-1] if image.ndim == 3 else image
    options = [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality] if suffix == ".jpg" else []
    return cv2.imencode(suffix, bgr, options)[1].tobytes()


def write(path: Path, image: np.ndarray, jpeg_quality: int = 90) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(image, path.suffix, jpeg_quality))
