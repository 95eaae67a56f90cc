"""From a training run to a model file."""

from __future__ import annotations

from pathlib import Path

import torch

from transperceive_ros.inference.backbone import PATCH_PX, TAPS, WIDTH
from transperceive_ros.inference.model_file import Card, ModelFile
from transperceive_ros.training import checkpoint


def export(run: Path, threshold: float, data: str, licence: str) -> ModelFile:
    state = checkpoint.load(run)
    network = state["recipe"]["network"]
    head = checkpoint.HEADS[network]().eval()
    head.load_state_dict(state["head"])
    width, height = head.INPUT_SIZE
    examples = {
        "features": torch.zeros(1, len(TAPS) * WIDTH, height // PATCH_PX, width // PATCH_PX),
        "image": torch.zeros(1, height, width, 3, dtype=torch.uint8),
        "prior": torch.zeros(1, height, width, dtype=torch.uint8),
    }
    inputs = tuple(examples[name] for name in head.INPUTS)
    program = torch.onnx.export(
        head,
        inputs,
        input_names=head.INPUTS,
        output_names=head.OUTPUTS,
        opset_version=18,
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
    return ModelFile(
        Card(network, head.INPUT_SIZE, head.CLASSES, threshold, data, licence),
        model.SerializeToString(),
    )
