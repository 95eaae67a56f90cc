"""A line of the doctor's report."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from transperceive_ros.core.errors import UserError
from transperceive_ros.messages.encode import ERROR, OK, WARN

LABELS = {OK: "ok", WARN: "warning", ERROR: "error"}


@dataclass(frozen=True)
class Finding:
    level: int
    subject: str
    text: str  # unless all is well, the cause and then the remedy

    def __str__(self) -> str:
        return f"{LABELS[self.level]:8} {self.subject:12} {self.text}"


def attempt(subject: str, check: Callable[[], str], level: int = ERROR) -> Finding:
    """A check tries the real thing, and so fails with the words that a node would log."""
    try:
        return Finding(OK, subject, check())
    except (UserError, OSError) as error:
        return Finding(level, subject, str(error))
