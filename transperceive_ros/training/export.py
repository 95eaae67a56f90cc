"""From a network to a model file."""

from __future__ import annotations

import logging
import warnings
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from transperceive_ros.core.errors import UserError
from transperceive_ros.inference import backbone
from transperceive_ros.inference.model_file import Card, ModelFile
from transperceive_ros.inference.predictors import depth_input
from transperceive_ros.networks import foreign
from transperceive_ros.training import checkpoint
from transperceive_ros.training.recipes import Recipe


def export_run(run: Path, sharpness: float = 1.0, **card: Any) -> ModelFile:
    state = checkpoint.load(run)
    recipe = Recipe(**state["recipe"])
    network = recipe.new_network()
    network.load_state_dict(state["network"])
    if sharpness != 1:
        if (recipe.network, recipe.variant) != ("glassformer", "default"):
            raise UserError("Only the default GlassFormer takes --sharpness: leave it out.")
        network.scale_logits(sharpness)
    return export(
        network, recipe.network, variant=recipe.variant, uses_sensors=state["uses_sensors"], **card
    )


def import_authors(
    path: Path, bgr: bool, normalise: bool, cropped: bool, iterations: int
) -> ModelFile:
    tensors = foreign.read_tensors(path)
    card = {
        "variant": "paper",
        "threshold": 0.5,
        "data": f"Imported from {path.name}.",
        "licence": "that of its source",
    }
    if foreign.is_modest(tensors):
        return export(foreign.authors_modest(tensors, iterations), "modest", **card)
    network = foreign.authors_glassformer(tensors, bgr, normalise)
    return export(network, "glassformer", prior="paper", cropped=cropped, **card)


def export(network: Any, network_name: str, **card: Any) -> ModelFile:
    """`card` holds the fields of `Card` that the network cannot tell."""
    width, height = network.INPUT_SIZE
    grid = height // backbone.PATCH_PX, width // backbone.PATCH_PX
    examples = {
        "features": torch.zeros(1, len(backbone.TAPS) * backbone.WIDTH, *grid),
        "image": torch.zeros(1, height, width, 3, dtype=torch.uint8),
        "prior": torch.zeros(1, height, width, dtype=torch.uint8),
        "depth": torch.from_numpy(depth_input(None, network.INPUT_SIZE)[None]),
    }
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists what torchvision would add
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        program = torch.onnx.export(
            network.cpu().eval(),
            tuple(examples[name] for name in network.INPUTS),
            input_names=network.INPUTS,
            output_names=network.OUTPUTS,
            opset_version=20,  # the first with Gelu as one operator
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes source paths and stack traces, which are no one else's business.
    graph = model.graph
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        part.ClearField("metadata_props")

    is_head = "features" in network.INPUTS
    tensors = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    return ModelFile(
        Card(
            network_name,
            network.INPUT_SIZE,
            network.CLASSES,
            backbone=backbone.REPOSITORY * is_head,
            **card,
        ),
        model.SerializeToString(),
        safetensors.torch.save(tensors) if is_head else b"",
    )
