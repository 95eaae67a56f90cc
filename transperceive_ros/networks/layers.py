"""Layers that both heads use. Heads take images as uint8, (batch, height, width[, 3])."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from transperceive_ros.inference.backbone import TAPS, WIDTH


def conv_norm_relu(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    padding = (kernel - stride + 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


def resize(x: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(x, like.shape[2:], mode="bilinear")


class Taps(nn.Module):
    """A linear map of each backbone tap to the head's width."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        # Whole channels drop out, so that the head cannot lean on a few that only renders excite.
        self.dropout = nn.Dropout2d(dropout)
        self.maps = nn.ModuleList(conv_norm_relu(WIDTH, width, 1)[:2] for _ in TAPS)

    def forward(self, features: Tensor) -> list[Tensor]:
        return [
            project(tap)
            for project, tap in zip(
                self.maps, self.dropout(features).chunk(len(TAPS), 1), strict=True
            )
        ]


class GuidedUpsampling(nn.Module):
    """From 14-pixel patches to half the image's size, with edges taken from the image."""

    def __init__(self, guides: int, inputs: int, outputs: int, width: int = 24) -> None:
        super().__init__()
        self.stem = conv_norm_relu(guides, width, 6, stride=4)
        self.reduce = nn.Conv2d(inputs, width, 1)
        self.mix = nn.Sequential(
            conv_norm_relu(width, width),
            nn.Conv2d(width, 4 * outputs, 3, padding=1),
            nn.PixelShuffle(2),
        )

    def forward(self, coarse: Tensor, features: Tensor, guide: Tensor) -> Tensor:
        detail = self.stem(guide)
        correction = self.mix(torch.relu(detail + resize(self.reduce(features), detail)))
        return resize(coarse, correction) + correction


def as_planes(image: Tensor) -> Tensor:
    return image.permute(0, 3, 1, 2).float() / 127.5 - 1
