"""Times the pipeline's stages on the demo's drive, at a RealSense's usual size."""

from __future__ import annotations

import os
import platform
import re
import resource
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from transperceive_ros.core.inputs.frames import frames_of
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame
from transperceive_ros.inference.sessions import choose_provider
from transperceive_ros.pipeline import Pipeline, Stopwatch
from transperceive_ros.recordings.opening import open_recording

SIZE = (848, 480)
GEOMETRY = ("prior", "panes", "repair")
Timing = dict[str, float]


def frames_at_size(
    recording: Path, settings: Settings, size: tuple[int, int] = SIZE
) -> Iterable[Frame]:
    for frame in frames_of(open_recording(recording, settings).readings(), settings):
        assert frame.camera is not None and frame.depth_m is not None
        yield replace(
            frame,
            colour=cv2.resize(frame.colour, size),
            depth_m=cv2.resize(frame.depth_m, size, interpolation=cv2.INTER_NEAREST),
            camera=frame.camera.resized(*size),
        )


def time_pipeline(recording: Path, passes: int, settings: Settings) -> dict[str, Any]:
    pipeline, seconds = Pipeline(settings), defaultdict(list)
    pipeline.process(next(iter(frames_at_size(recording, settings))))
    for _ in range(passes):
        for frame in frames_at_size(recording, settings):
            taken: dict[str, float] = {}
            pipeline.process(frame, taken)
            taken["geometry"] = sum(taken[stage] for stage in GEOMETRY)
            for stage, taken_s in taken.items():
                seconds[stage].append(taken_s)
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": names[0] if names else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "threads": settings.inference.threads,
        "provider": choose_provider(settings.inference.device),
        "peak_memory_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6),
        "stages": {stage: _timing(each) for stage, each in seconds.items()},
    }


def time_call(call: Callable[[], object], repeats: int) -> Timing:
    """The first call, which allocates, is left out."""
    stopwatch = Stopwatch({})
    for number in range(repeats + 1):
        call()
        stopwatch.lap(str(number))
    return _timing(list(stopwatch.seconds.values())[1:])


def _timing(seconds: list[float]) -> Timing:
    median_ms, slow_ms = np.percentile(seconds, [50, 95]) * 1000
    return {"median_ms": round(median_ms, 1), "p95_ms": round(slow_ms, 1)}
