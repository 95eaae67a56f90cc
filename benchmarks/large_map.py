"""The time of a frame's geometry in a large building's glass map, against that in a small one."""

from __future__ import annotations

import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.core import parameter_file
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass import map_file
from transperceive_ros.core.glass.atlas import SavedMap
from transperceive_ros.core.glass.locator import GlassLocator
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.types import Frame
from transperceive_ros.evaluation.speed import frames_at_size

SETTINGS = parameter_file.load(RECORDING / "params.yaml")
APART_M, PASSES = 6.0, 7


def building(frames: list[Frame], panes: int) -> SavedMap:
    """Copies of the demo's wall on a square grid, from the drive outwards."""
    saved = drive(frames, None)[0].saved()
    wall = max(saved.walls, key=lambda each: len(each.edges))
    spots = APART_M * (np.indices((99, 99)).reshape(2, -1).T - 49)
    nearest = spots[np.argsort(abs(spots).max(1), kind="stable")][: -(-panes // len(wall.edges))]
    return replace(saved, walls=[wall.moved(poses.from_rpy((*each, 0))) for each in nearest])


def drive(frames: list[Frame], saved: SavedMap | None) -> tuple[GlassLocator, float]:
    locator, start_s = GlassLocator(SETTINGS, saved), time.thread_time()
    for frame in frames:
        assert (scene := analyse(frame, SETTINGS))
        locator.sense(scene)
    return locator, 1000 * (time.thread_time() - start_s) / len(frames)


def main(
    panes: int = 2000,
    out: Annotated[Path | None, typer.Option(help="Save the large map, for map.file.")] = None,
) -> None:
    frames = list(frames_at_size(RECORDING, SETTINGS))
    small, large = building(frames, 10), building(frames, panes)
    # A large building also has more glass within range, which is work of another kind.
    far = [each for each in large.walls if abs(each.centre).max() > 2.5 * APART_M]
    maps = {
        "small": small,
        "large": large,
        "large_out_of_range": replace(small, walls=small.walls + far),
    }
    times_ms = [[drive(frames, each)[1] for each in maps.values()] for _ in range(PASSES)]
    report = {f"{name}_ms": x for name, x in zip(maps, np.median(times_ms, 0), strict=True)}
    print(json.dumps({name: round(value, 2) for name, value in report.items()}))
    if out:
        map_file.save(out, large, GlassLocator(SETTINGS, large).chart().grid(map_file.MARGIN_M))


if __name__ == "__main__":
    typer.run(main)
