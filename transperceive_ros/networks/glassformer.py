"""GlassFormer's decoder and RadarAttention, on frozen DINOv2 taps in place of MiT-B2's stages."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from transperceive_ros.core.glass.prior import OPENING_GRADES
from transperceive_ros.inference.backbone import PATCH_PX
from transperceive_ros.networks.layers import Context, Taps, as_planes, conv_norm_relu, resize

PRIOR_PLANES = 2


class RadarAttention(nn.Module):
    """The prior asks and the image answers: queries from one, keys and values from the other."""

    def __init__(self, width: int, prior_width: int = 16) -> None:
        super().__init__()
        self.query = nn.Sequential(
            conv_norm_relu(PRIOR_PLANES, prior_width),
            conv_norm_relu(prior_width, prior_width),
            nn.Conv2d(prior_width, width, 1),
        )
        self.key_value = nn.Conv2d(width, 2 * width, 1)
        self.gate = nn.Parameter(torch.tensor(0.1))

    def forward(self, features: Tensor, prior: Tensor) -> Tensor:
        keys_and_values = self.key_value(F.avg_pool2d(features, 2)).chunk(2, 1)
        return features + self.gate * _attended(self.query(prior), *keys_and_values)


class SelfAttention(nn.Module):
    """A reflection or a handle in one corner tells of the whole pane, wherever that reaches."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.BatchNorm2d(width), nn.Conv2d(width, 3 * width, 1))
        self.answer = nn.Conv2d(width, width, 1)
        self.mix = nn.Sequential(conv_norm_relu(width, width), nn.Conv2d(width, width, 1))

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.answer(_attended(*self.project(x).chunk(3, 1), heads=2))
        return x + self.mix(x)


class Edges(nn.Module):
    """A light U-Net on the image itself, which finds the frames that patches blur."""

    def __init__(
        self, guides: int, inputs: int, widths: tuple[int, int, int] = (8, 16, 32)
    ) -> None:
        super().__init__()
        half, quarter, eighth = widths
        self.to_half = nn.Sequential(nn.Conv2d(guides, half, 4, 2, 1), nn.ReLU())
        self.to_quarter = conv_norm_relu(half, quarter, stride=2)
        self.to_eighth = conv_norm_relu(quarter, eighth, stride=2)
        self.hint = nn.Conv2d(inputs, eighth, 1)
        self.at_eighth = nn.Sequential(
            conv_norm_relu(eighth, eighth), nn.Conv2d(eighth, quarter, 3, 1, 1)
        )
        self.at_quarter = nn.Sequential(
            conv_norm_relu(quarter, quarter), nn.Conv2d(quarter, half, 1)
        )
        self.at_half = nn.Sequential(nn.ReLU(), nn.Conv2d(half, 1, 3, 1, 1))

    def forward(self, guide: Tensor, features: Tensor) -> Tensor:
        half = self.to_half(guide)
        quarter = self.to_quarter(half)
        eighth = self.to_eighth(quarter)
        x = self.at_eighth(eighth + resize(self.hint(features), eighth))
        x = self.at_quarter(quarter + resize(x, quarter))
        return self.at_half(half + resize(x, half))


class GlassFormerHead(nn.Module):
    """Logits of glass, at half the image's size."""

    INPUT_SIZE, OUTPUT_SIZE = (224, 154), (112, 77)
    INPUTS, OUTPUTS = ("features", "image", "prior"), ("logits",)
    CLASSES = ("not glass", "pane or mirror")
    READS_PRIOR: tuple[str, ...] = ("attention", "edges")  # the parts with units for it alone

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.taps = Taps(width, dropout=0.25)
        self.attention = nn.ModuleList(RadarAttention(width) for _ in range(2))
        # Attention has no notion of place, so the prior also joins pixel by pixel.
        self.fuse = conv_norm_relu(4 * width + PRIOR_PLANES, width, 1)
        self.context: nn.Module = nn.Sequential(
            SelfAttention(width), Context(width, 1), SelfAttention(width)
        )
        self.classify = nn.Conv2d(width, 1, 1)
        self.edges = Edges(3 + PRIOR_PLANES, width)

    def forward(self, features: Tensor, image: Tensor, prior: Tensor) -> Tensor:
        # Where the prior suspects anything, and how strongly.
        prior = torch.stack([(prior / OPENING_GRADES[0]).clamp(max=1), prior / 255], 3)
        prior = prior.permute(0, 3, 1, 2)
        stages, by_patch = self.taps(features), F.avg_pool2d(prior, PATCH_PX)
        stages[2:] = [
            attend(stage, by_patch)
            for attend, stage in zip(self.attention, stages[2:], strict=True)
        ]
        fused = self.context(self.fuse(torch.cat([*stages, by_patch], 1)))
        guide = torch.cat([as_planes(image), prior], 1)
        return self.enlarged(self.classify(fused), fused, guide)[:, 0]

    def enlarged(self, coarse: Tensor, features: Tensor, guide: Tensor) -> Tensor:
        correction = self.edges(guide, features)
        return torch.as_tensor(resize(coarse, correction) + correction)

    @torch.no_grad()
    def scale_logits(self, factor: float) -> None:
        for weights in (*self.classify.parameters(), *self.edges.at_half.parameters()):
            weights.mul_(factor)


def _attended(query: Tensor, *key_and_value: Tensor, heads: int = 1) -> Tensor:
    """Attention among the places of feature maps."""
    tokens = (
        each.flatten(2).mT.unflatten(2, (heads, -1)).transpose(1, 2).contiguous()
        for each in (query, *key_and_value)
    )
    answer = F.scaled_dot_product_attention(*tokens).transpose(1, 2).flatten(2)
    return answer.unflatten(1, query.shape[2:]).permute(0, 3, 1, 2)
