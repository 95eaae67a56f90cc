"""Runs the pipeline over a recording, into a bag, a line for each frame, and a report."""

from __future__ import annotations

import json
import math
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from transperceive_ros.core.errors import UserError, explained
from transperceive_ros.core.glass import map_file
from transperceive_ros.core.glass.locator import GlassLocator
from transperceive_ros.core.inputs.frames import FrameBuilder
from transperceive_ros.core.settings import Settings
from transperceive_ros.messages import encode, topics
from transperceive_ros.pipeline import Pipeline, Seconds, Stopwatch
from transperceive_ros.recordings.bag_writer import BagWriter
from transperceive_ros.recordings.opening import open_recording
from transperceive_ros.recordings.recording import Recording
from transperceive_ros.recordings.report import Report
from transperceive_ros.recordings.result_bag import ResultMessages, chosen_topics
from transperceive_ros.recordings.summary import summary

RESULTS = ("bag", "frames.jsonl", "report.html", "map")
RESERVE_BYTES = 100_000_000
Progress = Callable[[Iterable[Any], int | None], Iterable[Any]]


def process_recording(
    source: Path,
    out: Path,
    settings: Settings,
    overwrite: bool,
    progress: Progress,
    patterns: Sequence[str] = ("*",),
    rate_hz: float = math.inf,
) -> Path:
    """Returns the report's path. If it is interrupted, what is done so far is left readable."""
    bag_path, lines_path, report_path, map_path = paths = [out / name for name in RESULTS]
    if source.resolve().is_relative_to(bag_path.resolve()):
        raise UserError(f"{source} is where the result would go: give another --out.")
    if not overwrite and any(path.exists() for path in paths):
        raise UserError(f"{out} already holds a result: give another --out, or add --overwrite.")
    chosen, recording = chosen_topics(patterns), open_recording(source, settings)
    pipeline = Pipeline(settings, monocular="objects/depth" in chosen)
    for role, name in recording.sources.items():
        print(f"{role}: {name}", file=sys.stderr)
    if bag_path.exists():
        shutil.rmtree(bag_path)
    out.mkdir(parents=True, exist_ok=True)

    report = Report(source.resolve().name, recording, pipeline)
    builder = FrameBuilder(settings, recording.sources)
    try:
        with ExitStack() as files:
            bag = files.enter_context(closing(BagWriter(bag_path)))
            lines = files.enter_context(lines_path.open("w", buffering=1))
            frames = builder.frames(recording.readings(), recording.note, rate_hz)
            first, results = list(islice(frames, 1)), ResultMessages(chosen, settings)
            count = _frame_count(recording, builder, rate_hz)
            pending = files.enter_context(closing(pipeline.overlapped(chain(first, frames))))
            for finish in progress(pending, count):
                # A bag needs room for its index, without which ROS cannot open it.
                if (free_bytes := shutil.disk_usage(out).free) < RESERVE_BYTES:
                    raise UserError(f"The disk of {out} is nearly full: free space, and run again.")
                seconds: Seconds = {}
                try:
                    result, stopwatch = finish(seconds), Stopwatch(seconds)
                    line, messages = summary(result, settings), results.of(result)
                except Exception as error:  # whatever it is, the next frame may be sound
                    recording.note(f"A frame is left out. {explained(error)}")
                    continue
                if not report.count:
                    _forecast(
                        sum(bag.room_bytes(*each[1:]) for each in messages), count, free_bytes
                    )
                stamp_ns = result.frame.stamp_ns
                for topic, kind, fields in messages:
                    bag.write(topic, kind, stamp_ns, fields)
                stopwatch.lap("writing the bag")
                lines.write(json.dumps(line) + "\n")
                report.add(result, line, seconds)
            if (
                report.count
                and "glass/map" in chosen
                and pipeline.locator.frame_from_level is not None
            ):
                grid = encode.grid(stamp_ns, pipeline.locator.chart().grid(map_file.MARGIN_M))
                bag.write("glass/map", topics.GRID, stamp_ns, grid)
    except BaseException as error:
        recording.note(f"Processing stopped early: {str(error) or 'it was interrupted.'}")
        raise
    finally:
        report_path.write_text(report.page(), "utf-8")
        _save_map(pipeline.locator, map_path / "glass.yaml")
    if not report.count:
        raise UserError(
            " ".join(recording.notes)
            or f"{source} holds no colour frames: record the colour stream too."
        )
    for note in recording.notes:
        print(f"warning: {note}", file=sys.stderr)
    return report_path


def _frame_count(recording: Recording, builder: FrameBuilder, rate_hz: float) -> int | None:
    """Once the builder has read far enough to know the camera's rate."""
    camera_hz = builder.streams.rates_hz().get("colour")
    share = min(rate_hz / camera_hz, 1) if camera_hz else 1
    return recording.colour_count and math.ceil(share * recording.colour_count)


def _forecast(frame_bytes: int, count: int | None, free_bytes: int) -> None:
    size = (
        f"{decimal(frame_bytes * count)} for {count} frames"
        if count
        else f"{decimal(frame_bytes)} a frame"
    )
    print(
        f"The bag will take about {size}, and {decimal(free_bytes)} are free. "
        "--topics and --rate make it smaller.",
        file=sys.stderr,
    )


def _save_map(locator: GlassLocator, path: Path) -> None:
    saved = locator.saved()
    # An earlier result's map must not pass for this one's.
    if locator.frame_from_level is not None or saved.walls or path.exists():
        map_file.save(path, saved, locator.chart().grid(map_file.MARGIN_M))
