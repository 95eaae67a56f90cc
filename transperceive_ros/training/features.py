"""Examples as tensors. The frozen backbone's features are computed once and kept on disk."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import track
from torch.utils.data import Dataset

from transperceive_ros.core.settings import InferenceSettings
from transperceive_ros.evaluation.examples import Example
from transperceive_ros.inference.predictors import Backbone, network_input
from transperceive_ros.training.targets import object_targets

Batch = dict[str, torch.Tensor]


class Tensors(Dataset[Batch]):
    def __init__(
        self, examples: list[Example], network: Any, cache: Path, prior_dropout: float, mirror: bool
    ) -> None:
        self._examples, self._prior_dropout, self._mirror = examples, prior_dropout, mirror
        self._size, self._label_size = network.INPUT_SIZE, network.OUTPUT_SIZE
        self._of_objects = "log_depth" in network.OUTPUTS
        self._files = {
            each: cache
            / "{}_{}x{}.npy".format(hashlib.sha1(each.image.read_bytes()).hexdigest(), *self._size)
            for each in examples
            if "features" in network.INPUTS
        }

    def cache_features(self, settings: InferenceSettings) -> None:
        """Run the same backbone graph as a robot will, on whatever is not cached yet."""
        missing = [(example, file) for example, file in self._files.items() if not file.exists()]
        if not missing:
            return
        backbone = Backbone(self._size, settings)
        for example, file in track(missing, "Features"):
            features = backbone(network_input(example.colour(), self._size)).numpy()[0]
            file.parent.mkdir(parents=True, exist_ok=True)
            partial = file.with_suffix(f".{os.getpid()}.npy")
            np.save(partial, np.ascontiguousarray(features.transpose(1, 2, 0), np.float16))
            partial.replace(file)

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, index: int) -> Batch:
        """Every entry has rows first and columns second."""
        example, size = self._examples[index], self._size
        arrays = {
            "image": network_input(example.colour(), size),
            "labels": example.labels(self._label_size),
        }
        if self._of_objects:
            arrays |= object_targets(example, self._label_size)
        elif (prior := example.prior()) is None or torch.rand(()) < self._prior_dropout:
            arrays["prior"] = np.zeros(size[::-1], np.uint8)
        else:
            arrays["prior"] = network_input(prior, size)
        if self._files:
            arrays["features"] = np.load(self._files[example])
        # Mirrored features are nearly those of the mirrored image, and cost no backbone pass.
        axes = [1] if self._mirror and torch.rand(()) < 0.5 else []
        return {name: torch.from_numpy(array).flip(axes) for name, array in arrays.items()}


def network_inputs(batch: Batch, names: tuple[str, ...]) -> list[torch.Tensor]:
    return [
        batch[name].float().permute(0, 3, 1, 2) if name == "features" else batch[name]
        for name in names
    ]
