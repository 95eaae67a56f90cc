"""Checks of a recording. It goes through the frame builder of the nodes, for the same findings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from transperceive_ros.core.errors import kind_of
from transperceive_ros.core.glass.observation import is_dark
from transperceive_ros.core.inputs.frames import FrameBuilder
from transperceive_ros.core.outputs.result import TOO_DARK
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
    examples: dict[str, str] = {}
    counts: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    blind = 0
    frames = builder.frames(recording.readings(), recording.note)
    for frame in progress(frames, recording.colour_count):
        sizes["{1}x{0}".format(*frame.colour.shape)] += 1
        dark = is_dark(frame.colour)
        blind += frame.depth_m is None or (dark and frame.radar is None)
        for note in frame.notes + (TOO_DARK,) * dark:
            examples.setdefault(kind_of(note), note)
            counts[kind_of(note)] += 1

    total, rates_hz = sizes.total(), builder.streams.rates_hz()
    yield Finding(OK, "recording", f"{recording.kind}: {total} frames of {', '.join(sizes) or '-'}")
    for role in recording.sources | rates_hz:
        rate = f"{rates_hz[role]} Hz" if role in rates_hz else ""
        yield Finding(OK, role, f"{recording.sources.get(role, '')} {rate}".strip())
    for note in recording.notes:
        yield Finding(WARN, "reading", note)
    for kind, count in counts.most_common():
        yield Finding(WARN, f"{count} frames", examples[kind])
    if blind or not total:
        yield Finding(
            ERROR if blind == total else WARN,
            f"{blind} frames",
            "Blind to glass: it takes colour and depth, and either radar or light.",
        )
