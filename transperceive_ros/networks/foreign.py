"""Checkpoints made elsewhere. They are read as tensors only; no pickled code runs."""

from __future__ import annotations

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from transperceive_ros.core.errors import UserError
from transperceive_ros.networks.mix_transformer import our_name
from transperceive_ros.networks.paper_glassformer import PaperGlassFormer


def load_authors_glassformer(network: PaperGlassFormer, path: Path) -> None:
    tensors = {
        "encoder." + our_name(name.removeprefix("encoder."))
        if name.startswith("encoder.")
        else name: tensor
        for name, tensor in _tensors(path).items()
    }
    _load(network, tensors, f"{path} is not a checkpoint of the authors' GlassFormer")


def load_segformer(network: PaperGlassFormer, path: Path) -> None:
    """The encoder of a SegFormer-B2 or MiT-B2 from `transformers`: a file, or its folder."""
    files = [
        path / name
        for name in ("model.safetensors", "pytorch_model.bin")
        if (path / name).is_file()
    ]
    renamed = {
        our_name(name.removeprefix("segformer.")): tensor
        for name, tensor in _tensors(files[0] if files else path).items()
    }
    encoder = {name: tensor for name, tensor in renamed.items() if name.startswith("stages.")}
    _load(network.encoder, encoder, f"{path} is not a SegFormer-B2")


def _tensors(path: Path) -> dict[str, Tensor]:
    try:
        saved = (
            load_file(path)
            if path.suffix == ".safetensors"
            else torch.load(path, "cpu", weights_only=True)
        )
        return {name.removeprefix("module."): tensor for name, tensor in saved.items()}
    except Exception as error:  # a damaged file fails in many ways
        raise UserError(
            f"{path} is not a file of plain tensors ({type(error).__name__}): save a state dict."
        ) from None


def _load(module: nn.Module, tensors: dict[str, Tensor], complaint: str) -> None:
    wanted = {name: tensor.shape for name, tensor in module.state_dict().items()}
    given = {name: getattr(tensor, "shape", None) for name, tensor in tensors.items()}
    if wrong := sorted({name for name, _ in wanted.items() ^ given.items()}):
        raise UserError(
            f"{complaint}: {len(wrong)} tensors are missing, extra or of another shape, such as "
            f"'{wrong[0]}'."
        )
    module.load_state_dict(tensors)
