"""A model file: a head as an ONNX graph, with a card in its metadata that says how to run it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from transperceive_ros.core.errors import UserError
from transperceive_ros.inference import backbone

FORMAT_VERSION = 1
CARD_KEY = "transperceive"
MAX_INPUT_PX = 2048
SHIPPED = Path(__file__).parents[1] / "models"


@dataclass(frozen=True)
class Card:
    network: str  # glassformer or modest
    input_size: tuple[int, int]  # width, height; the whole image is resized to it
    classes: tuple[str, ...]
    threshold: float
    data: str
    licence: str
    backbone: str = backbone.REPOSITORY
    input_format: str = "rgb8"
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True)
class ModelFile:
    card: Card
    graph: bytes

    def save(self, path: Path) -> None:
        model = onnx.load_from_string(self.graph)
        onnx.helper.set_model_props(model, {CARD_KEY: json.dumps(asdict(self.card))})
        partial = path.with_name(path.name + ".partial")
        partial.write_bytes(model.SerializeToString())
        partial.replace(path)


def load_model(network: str, path: str = "") -> ModelFile:
    """The file at `path`, or else the shipped one."""
    file = Path(path).expanduser() if path else SHIPPED / f"{network}.onnx"
    if not file.is_file():
        remedy = (
            f"correct {network}.model, or leave it empty for the shipped one"
            if path
            else "reinstall the package"
        )
        raise UserError(f"There is no model at {file}: {remedy}.")
    graph = file.read_bytes()
    try:
        fields = json.loads(
            {entry.key: entry.value for entry in onnx.load_from_string(graph).metadata_props}[
                CARD_KEY
            ]
        )
        if fields["format_version"] != FORMAT_VERSION:
            raise UserError(
                f"{file} has format version {fields['format_version']}, and this release reads "
                f"{FORMAT_VERSION}: upgrade transperceive_ros."
            )
        card = Card(**fields | {key: tuple(fields[key]) for key in ("input_size", "classes")})
        if not (
            all(0 < side <= MAX_INPUT_PX for side in card.input_size) and 0 < card.threshold < 1
        ):
            raise ValueError
    except (DecodeError, KeyError, TypeError, ValueError):
        raise UserError(
            f"{file} is not a sound TransPerceive model: make one with 'transperceive export'."
        ) from None
    if card.network != network:
        raise UserError(f"{file} is a {card.network} model: give it to {card.network}.model.")
    return ModelFile(card, graph)
