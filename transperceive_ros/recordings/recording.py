"""A recording of any kind, as a stream of readings."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from transperceive_ros.core.inputs.readings import Reading

MAX_NOTES = 100


@dataclass
class Recording:
    kind: str
    readings: Callable[[], Iterator[Reading]]
    colour_count: int | None = None
    sources: dict[str, str] = field(default_factory=dict)  # the topic or folder for each input
    notes: list[str] = field(default_factory=list)  # grows while reading

    def note(self, text: str) -> None:
        if text not in self.notes and len(self.notes) < MAX_NOTES:
            self.notes.append(text)
