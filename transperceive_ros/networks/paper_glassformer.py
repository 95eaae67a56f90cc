"""GlassFormer exactly as its paper has it: MiT-B2, RadarAttention and a linear decoder."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from transperceive_ros.inference.backbone import DEVIATION, MEAN
from transperceive_ros.networks.layers import resize
from transperceive_ros.networks.mix_transformer import WIDTHS, MixTransformer

DECODER_WIDTH, PRIOR_WIDTH = 256, 64


class RadarAttention(nn.Module):
    """Attribute names are those of the authors' checkpoints."""

    def __init__(self, width: int) -> None:
        super().__init__()
        layers = [
            (nn.Conv2d(inputs, PRIOR_WIDTH, 3, padding=1), nn.BatchNorm2d(PRIOR_WIDTH), nn.ReLU())
            for inputs in (1, PRIOR_WIDTH)
        ]
        self.radar_encoder = nn.Sequential(*layers[0], *layers[1])
        self.radar_proj = nn.Conv2d(PRIOR_WIDTH, width, 1)
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        self.gamma = nn.Parameter(torch.tensor(0.1))

    def forward(self, features: Tensor, prior: Tensor) -> Tensor:
        asking = self.radar_proj(self.radar_encoder(resize(prior, features)))
        asking, answering = (each.flatten(2).mT[:, None] for each in (asking, features))
        answer = F.scaled_dot_product_attention(
            self.query(asking), self.key(answering), self.value(answering)
        )
        return features + self.gamma * answer[:, 0].mT.reshape(features.shape)


class PaperGlassFormer(nn.Module):
    """Logits of glass, at the image's size. It takes RGB bytes, whatever it was trained on."""

    INPUT_SIZE = OUTPUT_SIZE = (402, 402)
    INPUTS, OUTPUTS = ("image", "prior"), ("logits",)
    CLASSES = ("not glass", "glass")

    def __init__(self, bgr: bool = False, normalise: bool = True) -> None:
        super().__init__()
        self.bgr = bgr
        for name, value in (
            ("mean", MEAN if normalise else [0]),
            ("deviation", DEVIATION if normalise else [1]),
        ):
            self.register_buffer(name, torch.tensor(value, dtype=torch.float32), persistent=False)
        self.encoder = MixTransformer()
        self.radar_attn = nn.ModuleDict(
            {str(stage): RadarAttention(WIDTHS[stage]) for stage in (2, 3)}
        )
        self.mlps = nn.ModuleList(nn.Linear(width, DECODER_WIDTH) for width in WIDTHS)
        self.fuse = nn.Conv2d(len(WIDTHS) * DECODER_WIDTH, DECODER_WIDTH, 1)
        self.head = nn.Conv2d(DECODER_WIDTH, 1, 1)

    def forward(self, image: Tensor, prior: Tensor) -> Tensor:
        """The decoder has no non-linearity, so it folds into one projection a stage."""
        stages = self._stages(image, prior)
        head = self.head.weight[:, :, 0, 0]
        folded = (head @ self.fuse.weight[:, :, 0, 0]).chunk(len(stages), 1)
        logits = F.linear(self.fuse.get_parameter("bias"), head, self.head.bias)
        for mlp, part, x in zip(self.mlps, folded, stages, strict=True):
            weight, bias = (part @ mlp.get_parameter(name) for name in ("weight", "bias"))
            logits = logits + resize(F.conv2d(x, weight[..., None, None], bias), stages[0])
        return resize(logits, prior[:, None])[:, 0]

    def as_published(self, image: Tensor, prior: Tensor) -> Tensor:
        """The same logits, computed step by step as the authors do."""
        stages = self._stages(image, prior)
        mapped = [
            resize(mlp(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2), stages[0])
            for mlp, x in zip(self.mlps, stages, strict=True)
        ]
        return self.head(resize(self.fuse(torch.cat(mapped, 1)), prior[:, None]))[:, 0]

    def _stages(self, image: Tensor, prior: Tensor) -> list[Tensor]:
        pixels = (image.flip(3) if self.bgr else image) / 255
        pixels = (pixels - self.get_buffer("mean")) / self.get_buffer("deviation")
        stages: list[Tensor] = self.encoder(pixels.permute(0, 3, 1, 2))
        for stage, attend in self.radar_attn.items():
            stages[int(stage)] = attend(stages[int(stage)], prior[:, None] / 255)
        return stages
