"""Runs the pipeline over a recording, into a bag, a line for each frame, and a report."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from transperceive_ros.core.errors import UserError, explained
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass import map_file
from transperceive_ros.core.glass.locator import GlassLocator
from transperceive_ros.core.inputs.frames import FrameBuilder
from transperceive_ros.core.inputs.readings import Link
from transperceive_ros.core.outputs.result import Result
from transperceive_ros.core.scene.radar_view import echoes_of
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS, Detection, Frame, Pane
from transperceive_ros.messages import encode, markers, outputs, topics
from transperceive_ros.pipeline import Pipeline, Stopwatch
from transperceive_ros.recordings.bag_writer import BagWriter
from transperceive_ros.recordings.opening import open_recording
from transperceive_ros.recordings.report import Report

RESULTS = ("bag", "frames.jsonl", "report.html", "map")
RESERVE_BYTES = 100_000_000
Progress = Callable[[Iterable[Frame], int | None], Iterable[Frame]]


def process_recording(
    source: Path, out: Path, settings: Settings, overwrite: bool, progress: Progress
) -> Path:
    """Returns the report's path. If it is interrupted, what is done so far is left readable."""
    bag_path, lines_path, report_path, map_path = paths = [out / name for name in RESULTS]
    if source.resolve().is_relative_to(bag_path.resolve()):
        raise UserError(f"{source} is where the result would go: give another --out.")
    if not overwrite and any(path.exists() for path in paths):
        raise UserError(f"{out} already holds a result: give another --out, or add --overwrite.")
    recording, pipeline = open_recording(source, settings), Pipeline(settings, monocular=True)
    for role, name in recording.sources.items():
        print(f"{role}: {name}", file=sys.stderr)
    if bag_path.exists():
        shutil.rmtree(bag_path)
    out.mkdir(parents=True, exist_ok=True)

    report = Report(source.resolve().name, recording, pipeline)
    try:
        with closing(BagWriter(bag_path)) as bag, lines_path.open("w", buffering=1) as lines:
            results = _ResultBag(bag, settings)
            frames = FrameBuilder(settings, recording.sources).frames(
                recording.readings(), recording.note
            )
            for frame in progress(frames, recording.colour_count):
                # A bag needs room for its index, without which ROS cannot open it.
                if shutil.disk_usage(out).free < RESERVE_BYTES:
                    raise UserError(f"The disk of {out} is nearly full: free space, and run again.")
                stopwatch = Stopwatch()
                try:
                    result = pipeline.process(frame, stopwatch)
                    line, messages = summary(result, settings), results.messages_of(result)
                except Exception as error:  # whatever it is, the next frame may be sound
                    recording.note(f"A frame is left out. {explained(error)}")
                    continue
                results.write(frame.stamp_ns, messages)
                stopwatch.lap("writing the bag")
                lines.write(json.dumps(line) + "\n")
                report.add(result, line, stopwatch.seconds)
            if pipeline.locator.frame_from_level is not None:
                grid = encode.grid(frame.stamp_ns, pipeline.locator.chart().grid(map_file.MARGIN_M))
                bag.write("glass/map", topics.GRID, frame.stamp_ns, grid)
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


def _save_map(locator: GlassLocator, path: Path) -> None:
    saved = locator.saved()
    # An earlier result's map must not pass for this one's.
    if locator.frame_from_level is not None or saved.walls or path.exists():
        map_file.save(path, saved, locator.chart().grid(map_file.MARGIN_M))


def summary(result: Result, settings: Settings) -> dict[str, Any]:
    """A line of frames.jsonl."""
    frame, glass = result.frame, result.glass
    echoes = frame.radar and [echo.rounded() for echo in echoes_of(frame.radar, settings)]
    return {
        "stamp": frame.stamp_ns / NS,
        "blind": result.blind,
        "glass_fraction": round(float(result.glass_pixels.mean()), 5),
        "panes": _listed(glass.in_optical(glass.panes)) if glass else [],
        "suspected": _listed(glass.in_optical(glass.suspected)) if glass else [],
        "objects": result.objects and len(result.objects.ids),
        "detections": [_described(x) for x in result.objects.detections] if result.objects else [],
        "echoes": echoes,
        "notes": [note.text for note in result.notes(settings)],
    }


def _listed(panes: list[Pane]) -> list[dict[str, Any]]:
    return [
        {
            "distance_m": round(abs(pane.distance_m), 4),
            "normal": (pane.normal * np.copysign(1, pane.distance_m)).round(5).tolist(),
            "corners_m": pane.corners.round(3).tolist(),
            "evidence": sorted(each.value for each in pane.evidence),
        }
        for pane in sorted(panes, key=lambda pane: abs(pane.distance_m))
    ]


def _described(detection: Detection) -> dict[str, Any]:
    return {
        "id": detection.id,
        "centre_m": detection.box.centre.round(4).tolist(),
        "size_m": detection.box.size_m.round(4).tolist(),
        "orientation": poses.quaternion(detection.box.pose).round(4).tolist(),
        "confidence": round(detection.confidence, 3),
    }


class _ResultBag:
    def __init__(self, bag: BagWriter, settings: Settings) -> None:
        self._bag, self._settings = bag, settings
        self._radar_ns: int | None = None

    def write(self, stamp_ns: int, messages: list[tuple[str, str, encode.Fields]]) -> None:
        for topic, kind, fields in messages:
            self._bag.write(topic, kind, stamp_ns, fields)

    def messages_of(self, result: Result) -> list[tuple[str, str, encode.Fields]]:
        frame, settings = result.frame, self._settings
        messages = outputs.everything(result, settings)
        if frame.radar is not None and frame.radar.stamp_ns != self._radar_ns:
            messages |= outputs.radar(frame.radar, settings)
            self._radar_ns = frame.radar.stamp_ns
        notes = result.notes(settings)
        level = int(max((note.severity for note in notes), default=encode.OK))
        text = " ".join(note.text for note in notes) or "OK"
        messages["/diagnostics"] = lambda: encode.diagnostics(
            frame.stamp_ns, "transperceive run", level, text, {}
        )
        floor = replace(markers.floor_link(frame, result.glass), stamp_ns=frame.stamp_ns)
        made = [(topic, topics.OUTPUTS[topic], make()) for topic, make in messages.items()]
        return [("/tf", topics.TF, encode.transforms(*_links(frame, settings), floor)), *made]


def _links(frame: Frame, settings: Settings) -> Iterable[Link]:
    """The poses that were used, so that RViz can show the bag by itself."""
    radar_frame = frame.radar.frame_id if frame.radar else settings.radar.frame_id
    if radar_frame != frame.frame_id:
        yield Link(frame.stamp_ns, frame.frame_id, radar_frame, frame.optical_from_radar)
    if frame.odom_from_optical is not None:
        yield Link(frame.stamp_ns, frame.odom_frame_id, frame.frame_id, frame.odom_from_optical)
    if frame.site_from_odom is not None:
        yield Link(
            frame.stamp_ns, settings.mount.map_frame, frame.odom_frame_id, frame.site_from_odom
        )
    if frame.base_from_optical is not None:
        yield Link(
            frame.stamp_ns,
            frame.frame_id,
            settings.mount.base_frame,
            np.linalg.inv(frame.base_from_optical),
        )
