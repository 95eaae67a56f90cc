"""Runs the pipeline on single images."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.geometry.registration import rescale_aligned
from transperceive_ros.core.outputs import drawing
from transperceive_ros.core.outputs.result import Result
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import MASK_LEVEL, Frame
from transperceive_ros.inference.predictors import ASSUMED_FOV_DEG
from transperceive_ros.pipeline import Pipeline

ENDINGS = ("_mask.png", "_overlay.jpg", "_depth.png")


def predict_stills(
    paths: list[Path],
    depth: Path | None,
    intrinsics: str | None,
    out: Path,
    settings: Settings,
    overwrite: bool,
    progress: Callable[[list[Path]], Iterable[Path]],
) -> list[Path]:
    """Returns the files written."""
    if depth and (len(paths) != 1 or not intrinsics):
        raise UserError("--depth goes with one image and --intrinsics fx,fy,cx,cy.")
    lens = _lens(intrinsics) if intrinsics else None
    stems = _distinct_stems(paths)
    targets = [out / (stem + ending) for stem in stems.values() for ending in ENDINGS]
    inputs = {path.resolve() for path in (*paths, depth) if path}
    if taken := [
        path for path in targets if path.exists() and (not overwrite or path.resolve() in inputs)
    ]:
        raise UserError(
            f"{taken[0]} exists: give another --out, or add --overwrite if it is not an input."
        )
    if settings.modest.enabled and not lens:
        print(
            f"Without --intrinsics, depth is scaled for a {ASSUMED_FOV_DEG:g}° field of view.",
            file=sys.stderr,
        )

    pipeline, written = Pipeline(settings), []
    for path in progress(list(stems)):
        colour = images.read_colour(path)
        size = colour.shape[1], colour.shape[0]
        depth_m = (
            rescale_aligned(images.read_depth(depth, settings.depth.metres_per_count), size)
            if depth
            else None
        )
        if camera := Camera(*size, *lens) if lens else None:
            camera.check_lens()
        result = pipeline.process(Frame(0, colour, camera=camera, depth_m=depth_m))
        for ending, picture in zip(ENDINGS, _pictures(result), strict=False):
            written.append(out / (stems[path] + ending))
            images.write(written[-1], picture)
    return written


def _pictures(result: Result) -> list[np.ndarray]:
    glass = None if result.probability is None else result.probability >= MASK_LEVEL
    objects = result.objects.mask if result.objects else None
    mask = objects if glass is None else glass
    assert mask is not None
    depth_m = result.repair.depth_m if result.repair else None
    if depth_m is None and result.objects:
        depth_m = result.objects.monocular_m
    pictures = [mask * np.uint8(255), drawing.overlay(result.frame.colour, glass, objects)]
    return pictures + ([] if depth_m is None else [images.depth_to_millimetres(depth_m)])


def _lens(text: str) -> tuple[float, float, float, float]:
    try:
        fx, fy, cx, cy = map(float, text.split(","))
    except ValueError:
        raise UserError(
            f"--intrinsics is '{text}': give four numbers, such as 615,615,320,240."
        ) from None
    return fx, fy, cx, cy


def _distinct_stems(paths: list[Path]) -> dict[Path, str]:
    """Inputs that share a stem get their folder's name before it, or else their suffix after it."""
    stems = {path: path.stem for path in paths}
    for rename in (
        lambda path: f"{path.resolve().parent.name}_{path.stem}",
        lambda path: f"{path.stem}_{path.suffix[1:]}",
        None,
    ):
        counts = Counter(stems.values())
        if not (clashing := [path for path, stem in stems.items() if counts[stem] > 1]):
            break
        if rename is None:
            raise UserError(
                f"{clashing[0]} and {clashing[1]} would get the same results' names: rename one."
            )
        stems |= {path: rename(path) for path in clashing}
    return stems
