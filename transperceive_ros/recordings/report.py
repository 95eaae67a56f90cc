"""The report of a run: one page that needs no other file and no network."""

from __future__ import annotations

import base64
from array import array
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from transperceive_ros.core import images
from transperceive_ros.core.errors import kind_of
from transperceive_ros.core.outputs import drawing
from transperceive_ros.core.outputs.result import Result
from transperceive_ros.core.types import MASK_LEVEL
from transperceive_ros.pipeline import Pipeline
from transperceive_ros.recordings.overview import Overview
from transperceive_ros.recordings.recording import Recording

MAX_SHOWN = 200  # a longer recording is thinned, so that the page stays small
PICTURE_WIDTH_PX = 420


class Report:
    def __init__(self, name: str, recording: Recording, pipeline: Pipeline) -> None:
        self._name, self._recording, self._pipeline = name, recording, pipeline
        self.count = 0
        self._every, self._overview = 1, Overview()
        self._shown: list[dict[str, Any]] = []
        self._seconds: dict[str, array[float]] = defaultdict(lambda: array("f"))
        self._totals: Counter[str] = Counter()
        self._notes: dict[str, tuple[str, int]] = {}

    def add(self, result: Result, line: dict[str, Any], seconds: dict[str, float]) -> None:
        for stage, spent_s in seconds.items():
            self._seconds[stage].append(spent_s)
        for note in line["notes"]:
            kind = kind_of(note)
            first, count = self._notes.get(kind, (note, 0))
            self._notes[kind] = first, count + 1
        self._totals.update(key for key in ("blind", "panes", "objects") if line[key])
        if result.glass and result.chart_from_level is not None:
            self._overview.add(result.glass, result.chart_from_level)
        if self.count % self._every == 0:
            self._shown.append(
                line | {"number": self.count + 1, "pictures": _pictures(result), **_plots(result)}
            )
            if len(self._shown) > MAX_SHOWN:
                self._shown, self._every = self._shown[::2], 2 * self._every
        self.count += 1

    def page(self) -> str:
        template = jinja2.Template(
            Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True
        )
        finder = self._pipeline.objects
        networks = {"GlassFormer": self._pipeline.glassformer, "MODEST": finder and finder.network}
        chart = self._pipeline.locator.chart()
        overview = self._overview.picture(chart)
        return template.render(
            overview=None
            if overview is None
            else base64.b64encode(images.encode(overview, ".png")).decode(),
            map_frame=chart.frame_id,
            name=self._name,
            recording=self._recording,
            count=self.count,
            totals=self._totals,
            notes=self._notes.values(),
            networks={
                name: network.provider.removesuffix("ExecutionProvider") if network else "off"
                for name, network in networks.items()
            },
            timings_ms={
                stage: 1000 * np.percentile(values, [50, 95])
                for stage, values in self._seconds.items()
            },
            frames=self._shown,
            beam_deg=self._pipeline.settings.echoes.beam_width_deg,
        )


def _pictures(result: Result) -> dict[str, str]:
    frame = result.frame
    size = (
        PICTURE_WIDTH_PX,
        max(PICTURE_WIDTH_PX * frame.colour.shape[0] // frame.colour.shape[1], 1),
    )
    pictures = {
        "colour": images.shrunk(frame.colour, size),
        "mask": images.shrunk(result.overlay, size),
    }
    if result.objects and frame.camera:
        drawing.draw_boxes(pictures["mask"], result.objects.detections, frame.camera.resized(*size))
    if result.prior is not None:
        prior = images.shrunk(result.prior, size) >= MASK_LEVEL
        pictures["prior"] = drawing.tinted(pictures["colour"] // 2, prior, drawing.PRIOR_RGB)
    if frame.depth_m is not None and result.repair is not None:
        for name, depth_m in (("raw", frame.depth_m), ("repaired", result.repair.depth_m)):
            pictures[name] = drawing.depth_colours(
                cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST)
            )
    return {
        name: base64.b64encode(images.encode(picture, ".jpg", 72)).decode()
        for name, picture in pictures.items()
    }


def _plots(result: Result) -> dict[str, Any]:
    """The radar's profile, and the top-down view in centimetres ahead and to the left."""
    plots: dict[str, Any] = {}
    if radar := result.frame.radar:
        plots["profile"] = np.c_[radar.range_m, radar.amplitude].astype(float).round(2).tolist()
    if glass := result.glass:
        surfaces = glass.scene.surfaces
        solid = surfaces.points[
            surfaces.solid & (surfaces.points[..., 2] < 1) & (surfaces.depth_m < 8)
        ]
        free: Any = [] if result.blind else glass.free_ends()[:, :2]
        cells = np.rint(25 * solid[:, :2]).astype(int)
        plots["solid"] = (4 * cells[np.unique(cells @ [2**16, 1], return_index=True)[1]]).tolist()
        plots["free"] = (100 * np.array(free)).astype(int).tolist()
        for name, panes in (("walls", glass.panes), ("doubts", glass.suspected)):
            plots[name] = [
                [*(100 * x.corners[:2, :2]).astype(int).ravel().tolist(), "memory" in x.evidence]
                for x in panes
            ]
    return plots
