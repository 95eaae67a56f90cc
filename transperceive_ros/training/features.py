"""Training examples with the frozen backbone's features, computed once and kept on disk."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

import cv2
import numpy as np
import torch
from rich.progress import track
from torch.utils.data import Dataset

from transperceive_ros.core import images
from transperceive_ros.core.settings import InferenceSettings
from transperceive_ros.evaluation.datasets import Example
from transperceive_ros.inference.predictors import Backbone, network_input

Batch = dict[str, torch.Tensor]
PRIOR_DROPOUT = 0.4  # the network must work without radar too


class CachedFeatures(Dataset[Batch]):
    def __init__(
        self, examples: list[Example], size: tuple[int, int], cache: Path, augment: bool
    ) -> None:
        self._examples, self._size, self._augment = examples, size, augment
        self._files = [
            cache / f"{hashlib.sha1(each.image.read_bytes()).hexdigest()}_{size[0]}x{size[1]}.npy"
            for each in examples
        ]

    def fill(self, settings: InferenceSettings) -> None:
        """Run the same backbone graph as a robot will, on whatever is not cached yet."""
        missing = [
            pair for pair in zip(self._examples, self._files, strict=True) if not pair[1].exists()
        ]
        if not missing:
            return
        backbone = Backbone(self._size, settings)
        for example, file in track(missing, "Features"):
            features = backbone(network_input(images.read_colour(example.image), self._size))[0]
            file.parent.mkdir(parents=True, exist_ok=True)
            partial = file.with_suffix(f".{os.getpid()}.npy")
            np.save(partial, np.ascontiguousarray(features.transpose(1, 2, 0), np.float16))
            partial.replace(file)

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, index: int) -> Batch:
        """Every entry has rows first and columns second."""
        example, size = self._examples[index], self._size
        label_size = (size[0] // 4 * 2, size[1] // 4 * 2)
        prior, depth_m, camera = example.prior(), example.depth_m(), example.camera()
        if prior is None or (self._augment and torch.rand(()) < PRIOR_DROPOUT):
            prior = np.zeros(size[::-1], np.uint8)
        log_depth = np.full(label_size[::-1], np.nan, np.float32)
        if depth_m is not None and camera is not None:
            log_depth = np.log(
                cv2.resize(depth_m, label_size, interpolation=cv2.INTER_NEAREST_EXACT)
                * np.float32(camera.width / camera.fx)
            )
        arrays = {
            "features": np.load(self._files[index]),
            "image": network_input(images.read_colour(example.image), size),
            "prior": network_input(prior, size),
            "labels": example.labels(label_size),
            "log_depth": log_depth,
        }
        # Mirrored features are nearly those of the mirrored image, and cost no backbone pass.
        mirrored = self._augment and torch.rand(()) < 0.5
        return {
            name: torch.from_numpy(array).flip(1) if mirrored else torch.from_numpy(array)
            for name, array in arrays.items()
        }


def head_inputs(batch: Batch, names: tuple[str, ...]) -> list[torch.Tensor]:
    return [
        batch[name].float().permute(0, 3, 1, 2) if name == "features" else batch[name]
        for name in names
    ]
