"""What `run` puts into its bag."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.inputs.readings import Link
from transperceive_ros.core.outputs.result import Result
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame
from transperceive_ros.messages import encode, markers, outputs, topics

Message = tuple[str, str, encode.Fields]  # topic, type and content
OFFERED = [x for x in topics.OUTPUTS if x not in (*topics.DIAGNOSTICS, "glass/merged_map")]


def chosen_topics(patterns: Sequence[str]) -> set[str]:
    """Those that match any of these names or shell patterns."""
    chosen = set()
    for pattern in patterns:
        if not (matches := {x for x in OFFERED if fnmatchcase(x, pattern.lstrip("/"))}):
            raise UserError(f"No topic matches '{pattern}': choose from {', '.join(OFFERED)}.")
        chosen |= matches
    return chosen


class ResultMessages:
    """The chosen topics, and always the poses and diagnostics."""

    def __init__(self, chosen: set[str], settings: Settings) -> None:
        self._chosen, self._settings = chosen | topics.DIAGNOSTICS.keys(), settings
        self._radar_ns: int | None = None

    def of(self, result: Result) -> list[Message]:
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
        made = [
            (topic, topics.OUTPUTS[topic], make())
            for topic, make in messages.items()
            if topic in self._chosen
        ]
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
