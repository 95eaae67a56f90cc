"""What was missing, assumed or broken, for `/diagnostics`, `frames.jsonl` and `doctor` alike."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum


class Severity(IntEnum):
    """Numbered as the levels of `diagnostic_msgs`."""

    INFO = 0  # an assumption, and no fault
    WARNING = 1  # something is out of use, and the rest carries on
    ERROR = 2


@dataclass(frozen=True)
class Note:
    text: str  # the cause, then the remedy
    severity: Severity = Severity.WARNING
