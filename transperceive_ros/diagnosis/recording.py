"""Checks of a recording. It goes through the frame builder of the nodes, for the same findings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from transperceive_ros.core.errors import kind_of
from transperceive_ros.core.glass.locator import GlassLocator
from transperceive_ros.core.inputs.frames import FrameBuilder
from transperceive_ros.core.notes import Note, Severity
from transperceive_ros.core.outputs.result import BLIND, Result
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame
from transperceive_ros.diagnosis.findings import Finding
from transperceive_ros.messages.encode import ERROR, OK, WARN
from transperceive_ros.recordings.opening import open_recording


def check_recording(
    path: Path,
    settings: Settings,
    progress: Callable[[Iterable[Frame], int | None], Iterable[Frame]],
) -> Iterator[Finding]:
    recording = open_recording(path, settings)
    builder = FrameBuilder(settings, recording.sources)
    locator, sizes = GlassLocator(settings), Counter[str]()
    examples: dict[str, Note] = {}
    counts: Counter[str] = Counter()
    frames = builder.frames(recording.readings(), recording.note)
    for frame in progress(frames, recording.colour_count):
        sizes["{1}x{0}".format(*frame.colour.shape)] += 1
        # An empty mask stands in for the network's, so that the image is checked as it would be.
        mask = np.zeros(frame.colour.shape[:2], np.uint8) if settings.glassformer.enabled else None
        scene = analyse(frame, settings)
        glass = locator.update(scene, mask) if scene else None
        for note in Result(frame, glass=glass).notes(settings):
            examples.setdefault(kind_of(note.text), note)
            counts[kind_of(note.text)] += 1

    total, rates_hz = sizes.total(), builder.streams.rates_hz()
    yield Finding(OK, "recording", f"{recording.kind}: {total} frames of {', '.join(sizes) or '-'}")
    for role in recording.sources | rates_hz:
        rate = f"{rates_hz[role]} Hz" if role in rates_hz else ""
        yield Finding(OK, role, f"{recording.sources.get(role, '')} {rate}".strip())
    for problem in recording.notes:
        yield Finding(WARN, "reading", problem)
    for kind, count in counts.most_common():
        # What is only assumed is worth a look, and what spoils only some frames is no error.
        fatal = examples[kind].severity is Severity.ERROR and count == total
        yield Finding(ERROR if fatal else WARN, f"{count} frames", examples[kind].text)
    if not total:
        yield Finding(ERROR, "0 frames", BLIND)
