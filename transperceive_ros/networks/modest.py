"""MODEST's reassembly, cross-task fusion and gated iterations, on frozen DINOv2 taps."""

from __future__ import annotations

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from transperceive_ros.inference.backbone import TAPS
from transperceive_ros.networks.layers import (
    GuidedUpsampling,
    Taps,
    as_planes,
    conv_norm_relu,
    resize,
)
from transperceive_ros.networks.refinement import Refinement

TAP_WIDTH = 64
STEPS = (1, 2, 4, 8)  # patches to a cell, in each level of the decoder
Branches = list[Tensor]  # segmentation, depth


class Attention(nn.Module):
    """What one branch finds important: which channels, and where."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Conv2d(width, width // 4, 1), nn.ReLU(), nn.Conv2d(width // 4, width, 1)
        )
        self.conv = nn.Conv2d(2, 1, 7, padding=3)

    def channels(self, x: Tensor) -> Tensor:
        # Twice the sigmoid, so that an untrained weight passes its input unchanged.
        return 2 * torch.sigmoid(
            self.mlp(x.mean((2, 3), keepdim=True)) + self.mlp(x.amax((2, 3), keepdim=True))
        )

    def places(self, x: Tensor) -> Tensor:
        return 2 * torch.sigmoid(
            self.conv(torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], 1))
        )


class CrossTaskFusion(nn.Module):
    """One scale of the decoder, in which each task is weighted by the other's attention."""

    def __init__(self, width: int, gated: bool, crossed: bool) -> None:
        super().__init__()
        self.units = nn.ModuleList(conv_norm_relu(width, width) for _ in range(2))
        self.gates = nn.ModuleList(nn.Conv2d(width, width, 1) for _ in range(2 * gated))
        self.attention = nn.ModuleList(Attention(width) for _ in range(2 * crossed))

    def start(self, level: Tensor) -> Branches:
        """The part that is the same in every iteration."""
        return [level + unit(level) for unit in self.units]

    def forward(
        self, branches: Branches, coarser: Branches | None, previous: Branches | None
    ) -> Branches:
        if coarser is not None:
            branches = [x + resize(below, x) for x, below in zip(branches, coarser, strict=True)]
        if previous is not None:
            branches = [
                x + torch.tanh(gate(last))
                for x, gate, last in zip(branches, self.gates, previous, strict=True)
            ]
        if not self.attention:
            return branches
        mask, depth = branches
        of_mask, of_depth = cast(list[Attention], self.attention)
        mask, depth = mask * of_depth.channels(depth), depth * of_mask.channels(mask)
        return [mask * of_depth.places(depth), depth * of_mask.places(mask)]


class ModestHead(nn.Module):
    """The maps of `training.targets`, and logits of transparent objects, at half size.

    `log_depth` is monocular: sensor depth informs only the others.
    """

    INPUT_SIZE, OUTPUT_SIZE = (490, 308), (244, 154)
    INPUTS = ("features", "image", "depth")
    OUTPUTS: tuple[str, ...] = ("log_depth", "logits", "seams", "rise", "before", "behind", "aloft")
    CLASSES = ("background", "transparent object")

    def __init__(self, iterations: int = 3, fusion: bool = True, width: int = 40) -> None:
        super().__init__()
        self.iterations = iterations
        self.taps = Taps(TAP_WIDTH, dropout=0.15)
        # The last taps know most about transparency, so every level draws on all four.
        self.reassemble = nn.ModuleList(
            conv_norm_relu(len(TAPS) * TAP_WIDTH, width, 1) for _ in STEPS
        )
        self.fusions = nn.ModuleList(CrossTaskFusion(width, iterations > 1, fusion) for _ in STEPS)
        self.norms = nn.ModuleList(nn.BatchNorm2d(width) for _ in range(2))
        self.depth_head = nn.Conv2d(width, 1, 1)
        self.depth_upsample = GuidedUpsampling(3, width, 1, 8)
        self.refine = Refinement(2 * width, 32, whole="behind" in self.OUTPUTS)

    def forward(self, features: Tensor, image: Tensor, depth_m: Tensor) -> tuple[Tensor, ...]:
        of_mask, of_depth = self._decode(features)
        planes = as_planes(image)
        log_depth = self.depth_upsample(self.depth_head(of_depth), of_depth, planes)[:, 0]
        return 0.25 * log_depth, *self.refine(torch.cat([of_mask, of_depth], 1), planes, depth_m)

    def _decode(self, features: Tensor) -> Branches:
        taps = torch.cat(self.taps(features), 1)
        pyramid = [
            level(F.avg_pool2d(taps, step, ceil_mode=True))
            for level, step in zip(self.reassemble, STEPS, strict=True)
        ]
        starts = [
            cast(CrossTaskFusion, fusion).start(level)
            for fusion, level in zip(self.fusions, pyramid, strict=True)
        ]
        states: list[Branches | None] = [None] * len(STEPS)
        for _ in range(self.iterations):
            branches = None
            for scale in reversed(range(len(STEPS))):
                branches = states[scale] = self.fusions[scale](
                    starts[scale], branches, states[scale]
                )
        assert branches is not None
        return [norm(x) for norm, x in zip(self.norms, branches, strict=True)]


class ModestHeadV1(ModestHead):
    """The head of release 0.1.0, which its checkpoints hold."""

    OUTPUTS = ModestHead.OUTPUTS[:4]
