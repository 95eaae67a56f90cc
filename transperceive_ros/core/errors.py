"""Faults that users are meant to read."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """A fault that the user can fix. The message is one line: the cause, then the remedy."""


def explained(error: Exception) -> str:
    """One line on what cost a frame."""
    if isinstance(error, MemoryError):
        return "There is not enough memory: give smaller images, or free some."
    return str(error) if isinstance(error, UserError) else f"Please report this bug: {error!r}"


def kind_of(finding: str) -> str:
    """The same for findings that differ only in their figures."""
    return re.sub(r"\d+", "", finding)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports that the base install lacks."""
    try:
        yield
    except ImportError as error:
        remedy = f"in the project's folder run: {sys.executable} -m pip install '.[{extra}]'"
        if "libusb" in str(error):
            remedy = "run: sudo apt install libusb-1.0-0"
        raise UserError(f"{error}; {remedy}") from None
