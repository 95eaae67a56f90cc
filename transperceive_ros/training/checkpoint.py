"""A training run's state, written so that a kill or a full disk leaves the last one whole."""

from __future__ import annotations

from io import BytesIO
from pathlib import Path
from typing import Any

import torch

from transperceive_ros.core.errors import UserError

FORMAT_VERSION = 2
FILE = "checkpoint.pt"


def save(run: Path, state: dict[str, Any]) -> None:
    partial = run / (FILE + ".partial")
    torch.save({"format_version": FORMAT_VERSION, **state}, data := BytesIO())
    partial.write_bytes(data.getbuffer())  # torch's own error for a full disk would not name it
    partial.replace(run / FILE)


def load(run: Path) -> dict[str, Any]:
    if not (run / FILE).is_file():
        raise UserError(f"{run} has no {FILE}: give the --out folder of 'transperceive train'.")
    try:
        state = dict(torch.load(run / FILE, map_location="cpu", weights_only=True))
    except Exception as error:  # a damaged file fails in many ways
        raise UserError(
            f"{run / FILE} is damaged or holds more than tensors ({type(error).__name__}): copy it "
            "again."
        ) from None
    if state.get("format_version") == 1:
        return _from_version_1(state)
    if state.get("format_version") != FORMAT_VERSION:
        raise UserError(
            f"{run / FILE} is not a checkpoint of format version 1 or {FORMAT_VERSION}: upgrade "
            "transperceive_ros."
        )
    return state


def _from_version_1(state: dict[str, Any]) -> dict[str, Any]:
    """It showed each example in one view, and its default heads are the variants v1."""
    recipe = state["recipe"] | {"views": 1}
    if recipe["variant"] == "default":
        recipe["variant"] = "v1"
    return state | {"format_version": FORMAT_VERSION, "recipe": recipe}
