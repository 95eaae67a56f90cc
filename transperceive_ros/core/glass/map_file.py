"""A saved glass map: map_server's YAML and image, and beside them the walls with their evidence.

The YAML names the other two by their content and is replaced last, so a save is all or nothing.
"""

from __future__ import annotations

import hashlib
import os
import re
import zipfile
import zlib
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.glass.atlas import MAX_STORED, SavedMap
from transperceive_ros.core.glass.glass_map import MAX_WALLS
from transperceive_ros.core.glass.radar_evidence import MAX_ODDS
from transperceive_ros.core.glass.sightings import DOUBTS
from transperceive_ros.core.glass.stored_walls import COLUMN, StoredWall
from transperceive_ros.core.glass.walls import COLUMNS, Signature
from transperceive_ros.core.outputs.grids import OCCUPIED, Grid
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Evidence

FORMAT_VERSION = 1
KEY = "transperceive"
WALL = np.dtype(
    [
        ("centre", "<f8", 3),
        ("angle_rad", "<f8"),
        ("placed_by", "<U16"),
        ("span", "<i4", 2),
        ("signature", "<f8", 4),  # NaN for none
    ]
)
MARGIN_M = 1.0  # of the image
MAX_YAML_BYTES = 2**16
MAX_WALL_BYTES = (MAX_STORED + MAX_WALLS) * COLUMNS * COLUMN.itemsize
BLACK, UNKNOWN_GREY = 0, 205  # as map_server reads them
_PART = re.compile(r".+-[0-9a-f]{12}\.(pgm|npz)")


def save(path: Path, saved: SavedMap, grid: Grid) -> None:
    earlier = _header(path) if path.exists() else {}  # it refuses to replace any other file
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = np.where(grid.cells[::-1] == OCCUPIED, BLACK, UNKNOWN_GREY).astype(np.uint8)
    header = {
        "image": _write_part(path, ".pgm", images.encode(picture, ".pgm")),
        "mode": "trinary",
        "resolution": grid.cell_m,
        "origin": [*grid.frame_from_grid[:2, 3].tolist(), 0.0],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
        KEY: {
            "format_version": FORMAT_VERSION,
            "frame": saved.frame_id,
            "localised": saved.localised,
            "walls": _write_part(path, ".npz", _packed(saved.walls)),
        },
    }
    _write(path, yaml.safe_dump(header, sort_keys=False, default_flow_style=None).encode())
    for name in _parts(earlier) - _parts(header):
        # A copy of the YAML under another name shares these, and keeps them.
        if not any(name.encode() in x.read_bytes() for x in path.parent.glob("*.yaml")):
            path.with_name(name).unlink(missing_ok=True)


def load(settings: Settings) -> SavedMap | None:
    """The map that `map.file` names. None if there is none yet."""
    path = Path(settings.map.file).expanduser()
    if not settings.map.file or not path.exists():
        return None
    header = _header(path)
    image, ours = path.parent / header["image"], header[KEY]
    if image.is_file() and _digest(image.read_bytes()) not in image.name:
        raise UserError(
            f"{image} has been edited, but glass is loaded from {ours['walls']}: put the image "
            "back or delete it, and give the edited one to map_server."
        )
    if ours["localised"] and ours["frame"] != settings.mount.map_frame:
        raise UserError(f"{path} is in the frame '{ours['frame']}': set mount.map_frame to that.")
    try:
        walls = _unpacked(path.parent / ours["walls"], settings.panes.min_width_m)
    except (EOFError, KeyError, OSError, ValueError, zipfile.BadZipFile, zlib.error):
        raise UserError(
            f"{path.parent / ours['walls']} is missing or damaged: copy the map's whole folder."
        ) from None
    return SavedMap(ours["frame"], ours["localised"], walls)


def _header(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            header = yaml.safe_load(file.read(MAX_YAML_BYTES))
        ours = header[KEY]
        if ours["format_version"] != FORMAT_VERSION:
            raise UserError(
                f"{path} has format version {ours['format_version']}, and this release reads "
                f"{FORMAT_VERSION}: upgrade transperceive_ros."
            )
        values = header["image"], ours["walls"], ours["frame"], ours["localised"]
        if list(map(type, values)) != [str, str, str, bool]:
            raise TypeError
    except (IsADirectoryError, KeyError, RecursionError, TypeError, yaml.YAMLError):
        raise UserError(
            f"{path} is not a glass map: give map.file the glass.yaml that glass/save_map or "
            "'transperceive run' wrote, or a new name."
        ) from None
    return dict(header)


def _parts(header: dict[str, Any]) -> set[str]:
    names = (header["image"], header[KEY]["walls"]) if header else ()
    return {name for name in names if _PART.fullmatch(name) and "/" not in name}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _write_part(path: Path, suffix: str, data: bytes) -> str:
    name = f"{path.stem}-{_digest(data)}{suffix}"
    _write(path.with_name(name), data)
    return name


def _write(path: Path, data: bytes) -> None:
    partial = path.with_name(path.name + ".partial")
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())  # robots are switched off without warning
    partial.replace(path)


def _packed(walls: list[StoredWall]) -> bytes:
    rows = [
        (
            wall.centre,
            wall.angle_rad,
            wall.placed_by.value,
            (wall.first_column, wall.first_column + len(wall.columns)),
            wall.signature or np.nan,
        )
        for wall in walls
    ]
    columns = np.concatenate([np.zeros(0, COLUMN), *(wall.columns for wall in walls)])
    np.savez_compressed(file := BytesIO(), walls=np.array(rows, WALL), columns=columns)
    return file.getvalue()


def _unpacked(path: Path, min_width_m: float) -> list[StoredWall]:
    with zipfile.ZipFile(path) as archive:
        if sum(each.file_size for each in archive.infolist()) > MAX_WALL_BYTES:
            raise ValueError
    with np.load(path) as arrays:
        rows, columns = arrays["walls"], arrays["columns"]
    if (
        rows.dtype != WALL
        or columns.dtype != COLUMN
        or not (abs(columns["heard"]) <= MAX_ODDS).all()
    ):
        raise ValueError
    walls, done = [], 0
    for centre, angle_rad, placed_by, (start, stop), signature in rows.tolist():
        finite = np.isfinite([*centre, angle_rad]).all()
        if not (finite and 0 <= start < stop <= COLUMNS and Evidence(placed_by) in DOUBTS):
            raise ValueError
        own, done = columns[done : done + stop - start], done + stop - start
        known = None if np.isnan(signature).any() else Signature(int(signature[0]), *signature[1:])
        bare = StoredWall(
            centre, angle_rad, Evidence(placed_by), start, own, known, *np.zeros((2, 0))
        )
        walls.append(StoredWall.of(bare.revived(), min_width_m))
    return walls
