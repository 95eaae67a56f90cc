"""MODEST as its authors built it: ViT-B/16, reassembly, and gated iterations of fusion."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from transperceive_ros.networks import vision_transformer as vit

WIDTH = 256
STRIDES = (4, 8, 16, 32)
OTHER_TASK = {"depth": "seg", "seg": "depth"}
Branches = dict[str, Tensor]  # by task


@dataclass(frozen=True)
class Domain:
    """What the weights assume of their dataset. The last class is the transparent one."""

    classes: tuple[str, ...]
    depth_range_m: tuple[float, float]
    focal_share: float  # focal length over image width
    stretch: bool  # each image's contrast is stretched to the full range


DOMAINS = {
    "clearpose": Domain(("background", "object"), (0.3, 3.0), 601.46 / 640, False),
    "syntodd": Domain(("background", "desk", "transparent"), (0.0, 3.0), 613.96 / 640, True),
}


def _rescaled(x: Tensor, factor: float) -> Tensor:
    return F.interpolate(x, scale_factor=factor, mode="bilinear", align_corners=True)


def _doubled(branches: Branches) -> Branches:
    return {task: _rescaled(x, 2) for task, x in branches.items()}


class Reassemble(nn.Module):
    """Tokens back into an image, at one stride."""

    def __init__(self, stride: int) -> None:
        super().__init__()
        self.read = nn.Linear(2 * vit.WIDTH, vit.WIDTH)
        self.project = nn.Conv2d(vit.WIDTH, WIDTH, 1)
        factor = vit.PATCH_PX // stride
        self.resample: nn.Module = nn.Identity()
        if factor > 1:
            self.resample = nn.ConvTranspose2d(WIDTH, WIDTH, factor, factor)
        elif factor < 1:
            self.resample = nn.Conv2d(WIDTH, WIDTH, 2, 2)
        self.conv1, self.conv2 = (nn.Conv2d(WIDTH, WIDTH, 3, padding=1) for _ in range(2))

    def forward(self, tokens: Tensor) -> Tensor:
        patches = tokens[:, 1:]
        read = F.gelu(self.read(torch.cat([patches, tokens[:, :1].expand_as(patches)], 2)))
        x = self.resample(self.project(read.unflatten(1, (vit.GRID, vit.GRID)).permute(0, 3, 1, 2)))
        return x + self.conv2(F.relu(self.conv1(F.relu(x))))


class Gate(nn.Module):
    """Weights a branch by what the last iteration made of it."""

    def __init__(self) -> None:
        super().__init__()
        self.recall, self.out = (nn.Conv2d(WIDTH, WIDTH, 1, bias=False) for _ in range(2))
        self.weigh = nn.Sequential(
            nn.Conv2d(2 * WIDTH, WIDTH, 1), nn.ReLU(), nn.Conv2d(WIDTH, WIDTH, 1), nn.Sigmoid()
        )

    def forward(self, x: Tensor, last: Tensor, thrifty: bool) -> Tensor:
        # A pointwise convolution commutes with upsampling, and before it costs a quarter.
        recalled = _rescaled(self.recall(last), 2) if thrifty else self.recall(last)
        return self.out(x * self.weigh(torch.cat([x, _rescaled(F.relu(recalled), 0.5)], 1)))


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Conv2d(WIDTH, WIDTH // 16, 1, bias=False),
            nn.ReLU(),
            nn.Conv2d(WIDTH // 16, WIDTH, 1, bias=False),
        )
        self.conv = nn.Conv2d(2, 1, 7, padding=3, bias=False)

    def channels(self, x: Tensor) -> Tensor:
        pooled = x.mean((2, 3), keepdim=True), x.amax((2, 3), keepdim=True)
        return torch.sigmoid(self.mlp(pooled[0]) + self.mlp(pooled[1]))

    def places(self, x: Tensor) -> Tensor:
        pooled = x.mean(1, keepdim=True), x.amax(1, keepdim=True)
        return torch.sigmoid(self.conv(torch.cat(pooled, 1)))


class Fusion(nn.Module):
    """One scale of the decoder."""

    def __init__(self, tasks: tuple[str, ...], gated: bool, crossed: bool) -> None:
        super().__init__()
        self.tasks = tasks
        self.gates = nn.ModuleDict({task: Gate() for task in tasks if gated})
        self.attention = nn.ModuleDict({task: Attention() for task in tasks if crossed})

    def forward(self, level: Tensor, coarser: Branches, last: Branches, thrifty: bool) -> Branches:
        x = {task: level + coarser[task] if coarser else level for task in self.tasks}
        if last:
            x = {task: self.gates[task](x[task], last[task], thrifty) for task in x}
        for weights in (Attention.channels, Attention.places) if self.attention else ():
            x = {
                task: x[task] * weights(cast(Attention, self.attention[other]), x[other])
                for task, other in OTHER_TASK.items()
            }
        return x


class PaperModest(nn.Module):
    """Takes RGB bytes. `fusion` and `tasks` are the switches of the paper's ablations."""

    INPUT_SIZE = OUTPUT_SIZE = (vit.SIDE_PX, vit.SIDE_PX)
    INPUTS, OUTPUTS = ("image",), ("logits", "log_depth", "classes")

    def __init__(
        self,
        iterations: int = 3,
        fusion: bool = True,
        tasks: tuple[str, ...] = ("depth", "seg"),
        domain: str = "clearpose",
    ) -> None:
        super().__init__()
        self.iterations, self.domain = iterations, DOMAINS[domain]
        self.CLASSES = self.domain.classes
        self.encoder = vit.VisionTransformer()
        self.reassemble = nn.ModuleList(Reassemble(stride) for stride in STRIDES)
        self.fusions = nn.ModuleList(
            Fusion(tasks, iterations > 1, fusion and len(tasks) == 2) for _ in STRIDES
        )
        self.heads = nn.ModuleDict(
            {
                task: nn.Sequential(
                    nn.Conv2d(WIDTH, WIDTH // 2, 3, padding=1),
                    nn.UpsamplingBilinear2d(scale_factor=2),
                    nn.Conv2d(WIDTH // 2, 32, 3, padding=1),
                    nn.ReLU(),
                    nn.Conv2d(32, 1 if task == "depth" else len(self.CLASSES), 1),
                )
                for task in tasks
            }
        )

    def forward(self, image: Tensor) -> tuple[Tensor, ...] | list[list[Branches]]:
        """In training, every prediction. Otherwise the last, in the form of the default variant."""
        if self.training:
            return self.as_published(image)
        *_, (finest, *_) = self._iterations(image, thrifty=True)
        return self.answer(self._predicted(_doubled(finest)))

    def as_published(self, image: Tensor) -> list[list[Branches]]:
        """By iteration and scale, finest first: class scores, and depth as a share of its range."""
        return [
            [self._predicted(branches) for branches in scales]
            for scales in self._iterations(image, thrifty=False)
        ]

    def answer(self, prediction: Branches) -> tuple[Tensor, ...]:
        """A task that is switched off answers with background, or with the middle of the range."""
        blank = torch.zeros_like(next(iter(prediction.values()))[:, :1])
        scores = prediction["seg"] if "seg" in prediction else torch.cat([blank + 1, blank], 1)
        share = prediction["depth"] if "depth" in prediction else blank + 0.5
        near_m, far_m = self.domain.depth_range_m
        depth_m = (near_m + share[:, 0] * (far_m - near_m)).clamp(min=1e-3)
        logits = scores[:, -1] - scores[:, :-1].amax(1)
        return logits, torch.log(depth_m / self.domain.focal_share), scores.argmax(1)

    def _iterations(self, image: Tensor, thrifty: bool) -> Iterator[list[Branches]]:
        """Each iteration's features by scale. If `thrifty`, they are yet to be doubled in size."""
        pixels = image.permute(0, 3, 1, 2) / 255
        if self.domain.stretch:
            pixels = pixels - pixels.amin((1, 2, 3), keepdim=True)
            pixels = pixels / pixels.amax((1, 2, 3), keepdim=True).clamp(min=1e-3)
        taps = self.encoder(2 * pixels - 1)
        scales: list[Branches] = [{} for _ in STRIDES]
        for iteration in range(self.iterations):
            if iteration == 0 or not thrifty:  # it comes out the same every time
                pyramid = [part(tap) for part, tap in zip(self.reassemble, taps, strict=True)]
            coarser: Branches = {}
            for scale in reversed(range(len(STRIDES))):
                fused = self.fusions[scale](pyramid[scale], coarser, scales[scale], thrifty)
                coarser = _doubled(fused)
                scales[scale] = fused if thrifty else coarser
            yield list(scales)

    def _predicted(self, branches: Branches) -> Branches:
        outputs = {task: self.heads[task](x) for task, x in branches.items()}
        return {task: x.sigmoid() if task == "depth" else x for task, x in outputs.items()}
