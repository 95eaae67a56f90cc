"""MiT-B2, the encoder of SegFormer (Xie et al., 2021)."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

WIDTHS, DEPTHS, HEADS, REDUCTIONS = (64, 128, 320, 512), (3, 4, 6, 3), (1, 2, 5, 8), (8, 4, 2, 1)
MAX_DROP_PATH = 0.1


def _convolved(conv: nn.Module, x: Tensor) -> Tensor:
    """Features here are (batch, rows, columns, channels)."""
    return conv(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def _pointwise(linear: nn.Linear, planes: Tensor) -> Tensor:
    return F.conv2d(planes, linear.weight[..., None, None], linear.bias)


class Block(nn.Module):
    def __init__(self, width: int, heads: int, reduction: int, drop_path: float) -> None:
        super().__init__()
        self.heads, self.drop_path = heads, drop_path
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.reduce = nn.Conv2d(width, width, reduction, reduction) if reduction > 1 else None
        self.reduce_norm = nn.LayerNorm(width) if reduction > 1 else nn.Identity()
        self.expand, self.contract = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.mix = nn.Conv2d(4 * width, 4 * width, 3, padding=1, groups=4 * width)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self._sometimes(self._attend(self.attention_norm(x)))
        return x + self._sometimes(self._feed_forward(self.mlp_norm(x)))

    def _feed_forward(self, x: Tensor) -> Tensor:
        if not torch.compiler.is_exporting():
            return self.contract(F.gelu(_convolved(self.mix, self.expand(x))))
        # As three convolutions, so that ONNX Runtime never rearranges the wide tensor between them.
        hidden = F.gelu(self.mix(_pointwise(self.expand, x.permute(0, 3, 1, 2))))
        return _pointwise(self.contract, hidden).permute(0, 2, 3, 1)

    def _attend(self, x: Tensor) -> Tensor:
        # Keys and values come from a coarser grid, which is what makes the early stages affordable.
        coarse = x if self.reduce is None else self.reduce_norm(_convolved(self.reduce, x))
        parts = self.query(x), self.key(coarse), self.value(coarse)
        query, key, value = (
            each.flatten(1, 2).unflatten(2, (self.heads, -1)).transpose(1, 2) for each in parts
        )
        return self.out(
            F.scaled_dot_product_attention(query, key, value).transpose(1, 2).reshape(x.shape)
        )

    def _sometimes(self, branch: Tensor) -> Tensor:
        return (
            branch * F.dropout(branch.new_ones(len(branch), 1, 1, 1), self.drop_path)
            if self.training
            else branch
        )


class Stage(nn.Module):
    def __init__(self, index: int) -> None:
        super().__init__()
        width, (inputs, kernel, stride) = (
            WIDTHS[index],
            (WIDTHS[index - 1], 3, 2) if index else (3, 7, 4),
        )
        self.embed = nn.Conv2d(inputs, width, kernel, stride, kernel // 2)
        self.embed_norm, self.norm = nn.LayerNorm(width), nn.LayerNorm(width)
        places = range(sum(DEPTHS[:index]), sum(DEPTHS[: index + 1]))
        self.blocks = nn.Sequential(
            *(
                Block(
                    width,
                    HEADS[index],
                    REDUCTIONS[index],
                    MAX_DROP_PATH * place / (sum(DEPTHS) - 1),
                )
                for place in places
            )
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.blocks(self.embed_norm(self.embed(x).permute(0, 2, 3, 1)))).permute(
            0, 3, 1, 2
        )


class MixTransformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList(Stage(index) for index in range(len(WIDTHS)))

    def forward(self, x: Tensor) -> list[Tensor]:
        outputs = []
        for stage in self.stages:
            outputs.append(x := stage(x))
        return outputs
