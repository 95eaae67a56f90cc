"""The benchmark's baseline: each paper variant in eager PyTorch, computed as its authors do.

Time does not depend on the weights, so they are random.
"""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from transperceive_ros.core.images import shrunk
from transperceive_ros.core.settings import NetworkSettings, Settings
from transperceive_ros.core.types import Frame
from transperceive_ros.evaluation.speed import time_call
from transperceive_ros.inference.predictors import GlassFormer, Modest
from transperceive_ros.inference.sessions import CPU, Session, choose_provider
from transperceive_ros.training.export import export
from transperceive_ros.training.recipes import PAPER_RECIPES


def time_paper_variant(name: str, frame: Frame, repeats: int, settings: Settings) -> dict[str, Any]:
    """The baseline, our export of the same weights, and how far their outputs differ."""
    torch.set_num_threads(settings.inference.threads)
    on_gpu = choose_provider(settings.inference.device) != CPU and torch.cuda.is_available()
    device, network = "cuda" if on_gpu else "cpu", PAPER_RECIPES[name].new_network()
    model = export(network, name, variant="paper", threshold=0.5, data="", licence="")
    network.to(device)
    prior = np.zeros(frame.colour.shape[:2], np.uint8)
    prior[100:400, 250:600] = 255

    def inputs() -> dict[str, np.ndarray]:
        pictures = {"image": frame.colour, "prior": prior}
        return {x: shrunk(pictures[x], network.INPUT_SIZE)[None] for x in network.INPUTS}

    @torch.inference_mode()
    def published() -> list[np.ndarray]:
        output = network.as_published(*(torch.from_numpy(x).to(device) for x in inputs().values()))
        maps = [output] if name == "glassformer" else network.answer(output[-1][0])[:2]
        return [each[0].cpu().numpy() for each in maps]

    baseline = time_call(lambda: [cv2.resize(x, prior.shape[::-1]) for x in published()], repeats)
    ours = Session(model.graph, settings.inference)(inputs()).values()
    difference = max(abs(a - b[0]).max() for a, b in zip(published(), ours, strict=False))
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "paper.onnx")
        loaded = NetworkSettings(model=str(path)), settings.inference
        predict = (
            partial(GlassFormer(*loaded), frame.colour, prior)
            if name == "glassformer"
            else partial(Modest(*loaded), frame.colour, frame.camera)
        )
    return {
        "baseline_device": device,
        "baseline": baseline,
        "exported": time_call(predict, repeats),
        "largest_difference": float(difference),
    }
