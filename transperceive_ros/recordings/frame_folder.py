"""A folder of frames. docs/recordings.md gives the layout."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.inputs.readings import Colour, Depth, Intrinsics, Odometry, Reading
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import MAX_BINS, NS, RangeProfile
from transperceive_ros.recordings.recording import Recording

COLOUR_FOLDERS = ("color", "colour", "rgb", "images")
ASSUMED_RATE_HZ = 10
MAX_TIME_S, MAX_STEP_S = 2**31, 10  # what a ROS stamp holds; between frames, as a rule
MAX_LINE_BYTES = 100  # of a radar file


def natural_order(path: Path) -> list[str | int]:
    """Puts 2 before 10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def open_folder(folder: Path, settings: Settings) -> Recording:
    colours, depths = _pictures(folder)
    frame_id, radar_frame_id = settings.camera.frame_id, settings.radar.frame_id
    matrix_file = next(
        (path for name in ("K.txt", "intrinsics.txt") if (path := folder / name).is_file()), None
    )
    camera = matrix_file and _camera(matrix_file, images.read_colour(colours[0]))
    times_s, poses = (
        _by_frame(folder / name, count, colours)
        for name, count in (("times.txt", 1), ("poses.txt", 16))
    )
    if times_s and (untimed := [path for path in colours if path.stem not in times_s]):
        raise UserError(f"{folder / 'times.txt'} has no line for {untimed[0].stem}: add one.")
    if times_s and not all(0 <= each[0] < MAX_TIME_S for each in times_s.values()):
        raise UserError(
            f"{folder / 'times.txt'} has times that are negative, or too large to be seconds: "
            "give seconds from 0 on."
        )

    def readings() -> Iterator[Reading]:
        for number, path in enumerate(colours):
            stamp_ns = (
                round(times_s[path.stem][0] * 1e6) * 1000
                if times_s
                else NS + number * NS // ASSUMED_RATE_HZ
            )
            if camera:
                yield Intrinsics(frame_id, lambda: camera)
            if path.stem in poses and _is_rigid(pose := poses[path.stem].reshape(4, 4)):
                yield Odometry(stamp_ns, settings.mount.odom_frame, frame_id, pose)
            elif path.stem in poses:
                recording.note(f"The pose of {path.stem} is no rigid motion, and is left out.")
            if (radar_file := folder / "radar" / f"{path.stem}.txt").is_file():
                try:
                    range_m, amplitude = _bins(radar_file)
                    yield RangeProfile(stamp_ns, range_m, amplitude, frame_id=radar_frame_id)
                except UserError as error:
                    recording.note(str(error))
            if path.stem in depths:
                yield Depth(
                    stamp_ns,
                    frame_id,
                    partial(images.read_depth, depths[path.stem], settings.depth.metres_per_count),
                )
            yield Colour(stamp_ns, frame_id, partial(images.read_colour, path))

    recording = Recording(
        "folder of frames", readings, len(colours), {"colour": colours[0].parent.name}
    )
    if not times_s:
        recording.note(
            f"The folder has no times.txt, so its frames are taken to be {ASSUMED_RATE_HZ} a "
            "second."
        )
    elif len(times_s) > 1 and np.median(abs(np.diff(np.ravel([*times_s.values()])))) > MAX_STEP_S:
        recording.note(f"By times.txt, frames are over {MAX_STEP_S} s apart: is it in seconds?")
    if camera and abs(np.divide((camera.cx, camera.cy), camera.size) - 0.5).max() > 0.1:
        recording.note("The camera matrix is far off the images' centre: is it for their size?")
    return recording


def _pictures(folder: Path) -> tuple[list[Path], dict[str, Path]]:
    """The colour files in order, and the depth file for each one's stem."""
    source = next((folder / name for name in COLOUR_FOLDERS if (folder / name).is_dir()), folder)
    files = sorted(images.files_in(source), key=natural_order)
    colours = [path for path in files if "depth" not in path.stem]
    if not colours:
        raise UserError(
            f"{folder} is not a recording: it has no bag and no images, in itself or in "
            f"{', '.join(COLOUR_FOLDERS)}."
        )
    depths = {path.stem: path for path in images.files_in(folder / "depth")}
    if len(colours) == 1 and len(files) == 2:
        depths = {colours[0].stem: next(path for path in files if path not in colours)}
    if depths and not any(path.stem in depths for path in colours):
        raise UserError(
            f"No file in {folder / 'depth'} is named like a colour image: give each pair one name."
        )
    return colours, depths


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), start=1):
        if words := re.findall(r"[^\s,;\[\]]+", line.partition("#")[0]):
            yield number, words


def _table(path: Path, names: Container[str] = ()) -> list[tuple[int, list[str]]]:
    """The rows, without a first one of headings."""
    rows = list(_rows(path))
    headed = rows and rows[0][1][0] not in names and all(x[0].isalpha() for x in rows[0][1])
    return rows[1:] if headed else rows


def _bins(path: Path) -> np.ndarray:
    too_large = path.stat().st_size > MAX_BINS * MAX_LINE_BYTES
    if too_large or not 3 <= len(rows := _table(path)) <= MAX_BINS:
        raise UserError(f"{path} is left out: a radar frame needs 3 to {MAX_BINS} bins.")
    return np.array([_numbers(path, *row, 2) for row in rows], np.float32).T


def _is_rigid(pose: np.ndarray) -> bool:
    turn = pose[:3, :3]
    orthogonal = np.allclose(turn @ turn.T, np.eye(3), atol=0.02) and np.linalg.det(turn) > 0
    return bool(orthogonal and np.allclose(pose[3], [0, 0, 0, 1]))


def _numbers(path: Path, line: int, words: list[str], count: int) -> np.ndarray:
    try:
        return np.asarray_chkfinite(words, float).reshape(count)
    except ValueError:
        raise UserError(
            f"{path}, line {line}: expected {count} number(s) with decimal points, found "
            f"{' '.join(words)[:80]!r}."
        ) from None


def _by_frame(path: Path, count: int, colours: list[Path]) -> dict[str, np.ndarray]:
    """A table whose lines start with a frame's name."""
    if not path.is_file():
        return {}
    stems = {name: colour.stem for colour in colours for name in (colour.stem, colour.name)}
    table = {
        stems.get(words[0], ""): _numbers(path, line, words[1:], count)
        for line, words in _table(path, stems)
    }
    if not any(table):
        raise UserError(
            f"{path} names none of the frames: start each line with one, such as {colours[0].stem}."
        )
    return table


def _camera(path: Path, colour: np.ndarray) -> Camera:
    words = [word for _, row in _rows(path) for word in row]
    if len(words) in (12, 16):  # a projection matrix, or the camera's padded to 4x4
        words = [*words[0:3], *words[4:7], *words[8:11]]
    fx, _, cx, _, fy, cy, *last_row = _numbers(path, 1, words, 9).tolist()
    if last_row != [0, 0, 1]:
        raise UserError(
            f"{path} is not a camera matrix: its rows must be 'fx 0 cx', '0 fy cy' and '0 0 1'."
        )
    camera = Camera(colour.shape[1], colour.shape[0], fx, fy, cx, cy)
    camera.check_lens()
    return camera
