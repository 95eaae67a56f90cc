"""GlassFormer's decoder and RadarAttention, on frozen DINOv2 taps in place of MiT-B2's stages."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from transperceive_ros.core.glass.prior import OPENING_GRADES
from transperceive_ros.inference.backbone import PATCH_PX
from transperceive_ros.networks.layers import (
    Context,
    GuidedUpsampling,
    Taps,
    as_planes,
    conv_norm_relu,
)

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
        maps = (self.query(prior), *keys_and_values)
        query, key, value = (each.flatten(2).transpose(1, 2)[:, None].contiguous() for each in maps)
        answer = F.scaled_dot_product_attention(query, key, value)
        return features + self.gate * answer[:, 0].transpose(1, 2).reshape(features.shape)


class GlassFormerHead(nn.Module):
    """Logits of glass, at half the image's size."""

    INPUT_SIZE, OUTPUT_SIZE = (308, 224), (154, 112)
    INPUTS, OUTPUTS = ("features", "image", "prior"), ("logits",)
    CLASSES = ("not glass", "pane or mirror")

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.taps = Taps(width, dropout=0.25)
        self.attention = nn.ModuleList(RadarAttention(width) for _ in range(2))
        # Attention has no notion of place, so the prior also joins pixel by pixel.
        self.fuse = conv_norm_relu(4 * width + PRIOR_PLANES, width, 1)
        self.context = Context(width, 2)
        self.classify = nn.Conv2d(width, 1, 1)
        self.upsample = GuidedUpsampling(3 + PRIOR_PLANES, width, 1)

    def forward(self, features: Tensor, image: Tensor, prior: Tensor) -> Tensor:
        # Where the prior suspects anything, and how strongly.
        prior = torch.stack([(prior / OPENING_GRADES[0]).clamp(max=1), prior / 255], 1)
        stages, by_patch = self.taps(features), F.avg_pool2d(prior, PATCH_PX)
        stages[2:] = [
            attend(stage, by_patch)
            for attend, stage in zip(self.attention, stages[2:], strict=True)
        ]
        fused = self.context(self.fuse(torch.cat([*stages, by_patch], 1)))
        logits = self.upsample(self.classify(fused), fused, torch.cat([as_planes(image), prior], 1))
        # The upsampler's four sub-pixels have weights of their own, which would show as a pattern.
        return F.avg_pool2d(F.avg_pool2d(logits, 2, 1, 1, count_include_pad=False), 2, 1)[:, 0]
