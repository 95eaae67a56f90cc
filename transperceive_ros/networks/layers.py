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
        self.dropout = nn.Dropout(dropout)
        self.maps = nn.ParameterList(torch.randn(WIDTH, width) / (3 * WIDTH) ** 0.5 for _ in TAPS)
        self.norms = nn.ModuleList(nn.BatchNorm2d(width) for _ in TAPS)

    def forward(self, features: Tensor) -> list[Tensor]:
        taps = features.flatten(2).mT.chunk(len(TAPS), 2)
        stages = []
        for tap, weights, norm in zip(taps, self.maps, self.norms, strict=True):
            # Dropping the weights is the same as dropping the features, which are far more.
            kept = self.dropout(features.new_ones(len(features), WIDTH, 1))
            mapped = (tap @ (kept * weights)).unflatten(1, features.shape[2:])
            stages.append(norm(mapped.permute(0, 3, 1, 2)))
        return stages


class Context(nn.Module):
    """A small U-Net, through which each place hears of the whole picture."""

    def __init__(self, width: int, levels: int) -> None:
        super().__init__()
        wider = 3 * width // 2
        self.down = conv_norm_relu(width, wider, 3, stride=2)
        self.inner = Context(wider, levels - 1) if levels > 1 else conv_norm_relu(wider, wider)
        self.up = conv_norm_relu(wider, width, 1)
        self.mix = conv_norm_relu(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.mix(x + resize(self.up(self.inner(self.down(x))), x))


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

    def forward(
        self, coarse: Tensor, features: Tensor, guide: Tensor, hint: Tensor | None = None
    ) -> Tensor:
        detail = self.stem(guide) if hint is None else self.stem(guide) + hint
        correction = self.mix(torch.relu(detail + resize(self.reduce(features), detail)))
        return resize(coarse, correction) + correction


def as_planes(image: Tensor) -> Tensor:
    return image.permute(0, 3, 1, 2).float() / 127.5 - 1
