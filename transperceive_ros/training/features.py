"""Examples as tensors. The frozen backbone's features are computed once and kept on disk."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import track
from torch.utils.data import Dataset

from transperceive_ros.core.images import shrunk
from transperceive_ros.core.settings import InferenceSettings
from transperceive_ros.evaluation.examples import Example
from transperceive_ros.inference.predictors import Backbone, depth_input, prior_input
from transperceive_ros.training.roughening import roughened
from transperceive_ros.training.targets import object_targets

Batch = dict[str, torch.Tensor]
DECODED_BYTES = 2.5e9  # kept in memory, since decoding takes as long as a head's training step
OPTIONAL = {"prior", "depth"}  # inputs that a robot may lack


class Tensors(Dataset[Batch]):
    def __init__(
        self, examples: list[Example], network: Any, sensor_dropout: float, augment: bool
    ) -> None:
        self._examples, self._sensor_dropout, self._augment = examples, sensor_dropout, augment
        self._size, self._label_size = network.INPUT_SIZE, network.OUTPUT_SIZE
        self._decoded: dict[int, dict[str, np.ndarray]] = {}
        self._inputs, self._outputs = network.INPUTS, network.OUTPUTS
        self._files: dict[Example, Path] = {}

    def has_sensors(self) -> bool:
        """Whether the network is ever shown a prior or sensor depth."""
        return self._sensor_dropout < 1 and any(
            array.any() for each in self._examples for array in self._sensed(each).values()
        )

    def cache_features(self, cache: Path, settings: InferenceSettings) -> None:
        """Run the same backbone graph as a robot will, on whatever is not cached yet."""
        if "features" not in self._inputs:
            return
        backbone = Backbone(self._size, settings)
        folder = cache / backbone.fingerprint  # another size or precision gives other features
        folder.mkdir(parents=True, exist_ok=True)
        self._files = {each: folder / f"{each.fingerprint()}.npy" for each in self._examples}
        missing = [(example, file) for example, file in self._files.items() if not file.exists()]
        for example, file in track(missing, "Features", disable=not missing):
            features = backbone(shrunk(example.colour(), self._size)).numpy()[0]
            partial = file.with_suffix(f".{os.getpid()}.npy")
            np.save(partial, np.ascontiguousarray(features.transpose(1, 2, 0), np.float16))
            partial.replace(file)

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, index: int) -> Batch:
        """Every entry has rows first and columns second."""
        example = self._examples[index]
        arrays = self._decoded.get(index) or self._decode(example)
        if len(self._decoded) * sum(each.nbytes for each in arrays.values()) < DECODED_BYTES:
            self._decoded[index] = arrays
        arrays = dict(arrays)
        if torch.rand(()) < self._sensor_dropout:
            arrays |= {name: np.zeros_like(arrays[name]) for name in arrays.keys() & OPTIONAL}
        elif self._augment and "depth" in arrays:
            arrays["depth"] = roughened(arrays["depth"])
        if self._files:
            arrays["features"] = np.load(self._files[example])
        # Mirrored features are nearly those of the mirrored image, and cost no backbone pass.
        axes = [1] if self._augment and torch.rand(()) < 0.5 else []
        return {name: torch.from_numpy(array).flip(axes) for name, array in arrays.items()}

    def _decode(self, example: Example) -> dict[str, np.ndarray]:
        arrays = {
            "image": shrunk(example.colour(), self._size),
            "labels": example.labels(self._label_size),
        }
        if "log_depth" in self._outputs:
            arrays |= object_targets(example, self._label_size)
        elif (opening := example.opening(self._label_size)) is None:
            arrays["opening"] = np.zeros_like(arrays["labels"], bool)
        else:
            arrays["opening"] = opening
        return arrays | self._sensed(example)

    def _sensed(self, example: Example) -> dict[str, np.ndarray]:
        if "prior" in self._inputs:
            return {"prior": prior_input(example.prior(), self._size)}
        if "depth" in self._inputs:
            return {"depth": depth_input(example.sensor_depth_m(), self._size)}
        return {}


def network_inputs(batch: Batch, names: tuple[str, ...]) -> list[torch.Tensor]:
    return [
        batch[name].float().permute(0, 3, 1, 2) if name == "features" else batch[name]
        for name in names
    ]
