"""Checkpoints made elsewhere. They are read as tensors only; no pickled code runs."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from transperceive_ros.core.errors import UserError
from transperceive_ros.networks.paper_glassformer import PaperGlassFormer
from transperceive_ros.networks.paper_modest import DOMAINS, PaperModest

Tensors = dict[str, Tensor]
Renames = tuple[tuple[str, str], ...]  # patterns and their replacements, applied in order

# From the names of `transformers` 4, then those of 5, to ours.
SEGFORMER_NAMES: Renames = (
    (r"^encoder\.patch_embeddings\.(\d)\.", r"stages.\1.patch_embeddings."),
    (r"^encoder\.layer_norm\.(\d)\.", r"stages.\1.layer_norm."),
    (r"^encoder\.block\.(\d)\.", r"stages.\1.blocks."),
    (r"patch_embeddings\.proj", "embed"),
    (r"patch_embeddings\.layer_norm", "embed_norm"),
    (r"attention\.(self\.query|q_proj)", "query"),
    (r"attention\.(self\.key|k_proj)", "key"),
    (r"attention\.(self\.value|v_proj)", "value"),
    (r"attention\.(output\.dense|o_proj)", "out"),
    (r"attention\.(self\.sr|sequence_reduction\.sequence_reduction)", "reduce"),
    (r"attention\.(self|sequence_reduction)\.layer_norm", "reduce_norm"),
    (r"layer_norm_1|layernorm_before", "attention_norm"),
    (r"layer_norm_2|layernorm_after", "mlp_norm"),
    (r"mlp\.(dense|fc)1", "expand"),
    (r"mlp\.(dense|fc)2", "contract"),
    (r"mlp\.dwconv\.dwconv", "mix"),
    (r"layer_norm", "norm"),
)
MODEST_NAMES: Renames = (
    (r"^transformer_encoders", "encoder"),
    (r"^reassembles(\.\d)\.read\.project\.0", r"reassemble\1.read"),
    (r"^reassembles(\.\d)\.resample\.conv1", r"reassemble\1.project"),
    (r"^reassembles(\.\d)\.resample\.conv2", r"reassemble\1.resample"),
    (r"^fusions(\.\d)\.res_conv1", r"reassemble\1"),
    (r"gate_conv_(depth|seg)\.conv", r"gates.\1.recall"),
    (r"gate_(depth|seg)\.gate_conv", r"gates.\1.weigh"),
    (r"gate_(depth|seg)\.out_conv", r"gates.\1.out"),
    (r"ca_(depth|seg)\.fc", r"attention.\1.mlp"),
    (r"sa_(depth|seg)\.conv1", r"attention.\1.conv"),
    (r"^head_multiscale\.head_", "heads."),
)
# The ViT's classifier, and blocks that the authors build and never call.
MODEST_UNUSED = r"^encoder\.(norm|head)\.|\.res_conv2_"


def read_tensors(path: Path) -> Tensors:
    """From a file, or from a folder that `transformers` or timm saved."""
    candidates = [path / name for name in ("model.safetensors", "pytorch_model.bin")]
    path = next((file for file in candidates if file.is_file()), path)
    try:
        saved: Any = (
            load_file(path)
            if path.suffix == ".safetensors"
            else torch.load(path, "cpu", weights_only=True)
        )
        saved = saved.get("model_state_dict", saved)
        return {name.removeprefix("module."): tensor for name, tensor in saved.items()}
    except Exception as error:  # a damaged file fails in many ways
        raise UserError(
            f"{path} is not a file of plain tensors ({type(error).__name__}): save a state dict."
        ) from None


def is_modest(tensors: Tensors) -> bool:
    return any(name.startswith("transformer_encoders.") for name in tensors)


def authors_glassformer(tensors: Tensors, bgr: bool, normalise: bool) -> PaperGlassFormer:
    network, encoder = PaperGlassFormer(bgr, normalise), _under("encoder.", tensors)
    ours = {name: tensor for name, tensor in tensors.items() if not name.startswith("encoder.")}
    ours |= {f"encoder.{name}": x for name, x in _renamed(encoder, SEGFORMER_NAMES).items()}
    _load(network, ours, "This is not a checkpoint of the authors' GlassFormer or MODEST")
    return network


def authors_modest(tensors: Tensors, iterations: int) -> PaperModest:
    """The number of classes tells which dataset it was trained on."""
    ours = _used(_renamed(tensors, MODEST_NAMES))
    classes = len(ours.get("heads.seg.4.bias", ()))
    domain = next((name for name, each in DOMAINS.items() if len(each.classes) == classes), None)
    network = PaperModest(domain=domain or "clearpose")
    _load(network, ours, "This is not a ClearPose or Syn-TODD checkpoint of the authors' MODEST")
    network.iterations = iterations
    return network


def load_encoder(network: nn.Module, path: Path) -> None:
    """Start a paper variant from a SegFormer-B2 of `transformers`, or a ViT-B/16 of timm."""
    tensors = read_tensors(path)
    if isinstance(network, PaperGlassFormer):
        renamed = _renamed(_under("segformer.", tensors) or tensors, SEGFORMER_NAMES)
        stages = {name: tensor for name, tensor in renamed.items() if name.startswith("stages.")}
        _load(network.encoder, stages, f"{path} is not a SegFormer-B2")
    elif isinstance(network, PaperModest):
        used = _under("encoder.", _used({f"encoder.{name}": x for name, x in tensors.items()}))
        _load(network.encoder, used, f"{path} is not timm's vit_base_patch16_384")
    else:
        raise UserError("--encoder starts a paper variant: add --variant paper.")


def _under(prefix: str, tensors: Tensors) -> Tensors:
    return {name.removeprefix(prefix): x for name, x in tensors.items() if name.startswith(prefix)}


def _used(tensors: Tensors) -> Tensors:
    return {name: tensor for name, tensor in tensors.items() if not re.search(MODEST_UNUSED, name)}


def _renamed(tensors: Tensors, renames: Renames) -> Tensors:
    for pattern, replacement in renames:
        tensors = {re.sub(pattern, replacement, name): x for name, x in tensors.items()}
    return tensors


def _load(module: nn.Module, tensors: Tensors, complaint: str) -> None:
    wanted = {name: tensor.shape for name, tensor in module.state_dict().items()}
    given = {name: getattr(tensor, "shape", None) for name, tensor in tensors.items()}
    if wrong := sorted({name for name, _ in wanted.items() ^ given.items()}):
        raise UserError(
            f"{complaint}: {len(wrong)} tensors are missing, extra or of another shape, such as "
            f"'{wrong[0]}'."
        )
    module.load_state_dict(tensors)
