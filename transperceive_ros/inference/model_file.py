"""A model file: a network as an ONNX graph, with a card in its metadata that says how to run it."""

from __future__ import annotations

import base64
import json
import operator
from dataclasses import asdict, dataclass
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from transperceive_ros.core.errors import UserError
from transperceive_ros.inference import backbone

FORMAT_VERSION = 1
CARD_KEY, WEIGHTS_KEY = "transperceive", "transperceive_weights"
MAX_INPUT_PX, MAX_CARD_BYTES, MAX_FILE_BYTES = 2048, 2**16, 2**31
SHIPPED = Path(__file__).parents[1] / "models"


@dataclass(frozen=True)
class Card:
    network: str  # glassformer or modest
    input_size: tuple[int, int]  # width, height; what it sees is resized to this
    classes: tuple[str, ...]
    threshold: float
    data: str
    licence: str
    variant: str = "default"
    dark_threshold: float | None = None  # GlassFormer's on dark frames, if it differs
    backbone: str = backbone.REPOSITORY  # empty when the graph is the whole network
    prior: str = "physical"  # the `prior.method` that it was trained with
    uses_sensors: bool = True  # False if training never showed it a prior or sensor depth
    cropped: bool = False  # whether it sees only the paper's radar window
    input_format: str = "rgb8"
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True)
class ModelFile:
    card: Card
    graph: bytes
    weights: bytes = b""  # a head's own tensors (safetensors), from which `adapt` starts

    def save(self, path: Path) -> None:
        model = onnx.load_from_string(self.graph)
        card, weights = json.dumps(asdict(self.card)), base64.b64encode(self.weights).decode()
        onnx.helper.set_model_props(model, {CARD_KEY: card, WEIGHTS_KEY: weights})
        path.parent.mkdir(parents=True, exist_ok=True)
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
    if file.stat().st_size >= MAX_FILE_BYTES:
        raise UserError(f"{file} is larger than 2 GB, which no model can be: check the path.")
    try:
        model = onnx.load_from_string(file.read_bytes())
        entries = {each.key: each.value for each in model.metadata_props}
        if len(entries[CARD_KEY]) > MAX_CARD_BYTES:
            raise UserError(f"The card of {file} is over 64 kB: export it with less --data text.")
        fields, weights = json.loads(entries[CARD_KEY]), base64.b64decode(entries[WEIGHTS_KEY])
        if fields["format_version"] != FORMAT_VERSION:
            raise UserError(
                f"{file} has format version {fields['format_version']}, and this release reads "
                f"{FORMAT_VERSION}: upgrade transperceive_ros."
            )
        card = Card(**fields | {key: tuple(fields[key]) for key in ("input_size", "classes")})
        width, height = map(operator.index, card.input_size)
        thresholds = card.threshold, card.dark_threshold or card.threshold
        if min(width, height) < backbone.PATCH_PX or not all(0 < each < 1 for each in thresholds):
            raise ValueError
        if max(width, height) > MAX_INPUT_PX:
            raise UserError(
                f"{file} asks for inputs of over {MAX_INPUT_PX} px: export a smaller one."
            )
    except (DecodeError, KeyError, RecursionError, TypeError, ValueError):
        raise UserError(
            f"{file} is not a sound TransPerceive model: make one with 'transperceive export'."
        ) from None
    if card.network != network:
        raise UserError(f"{file} is a {card.network} model: give it to {card.network}.model.")
    model.ClearField("metadata_props")  # a session would keep two more copies of the tensors
    return ModelFile(card, model.SerializeToString(), weights)
