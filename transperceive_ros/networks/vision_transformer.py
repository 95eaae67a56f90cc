"""ViT-B/16 at 384 pixels (Dosovitskiy et al., 2021). Attribute names are those of timm's."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SIDE_PX, PATCH_PX, WIDTH, HEADS, DEPTH = 384, 16, 768, 12, 12
GRID = SIDE_PX // PATCH_PX


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(WIDTH, eps=1e-6) for _ in range(2))
        self.attn = nn.ModuleDict(
            {"qkv": nn.Linear(WIDTH, 3 * WIDTH), "proj": nn.Linear(WIDTH, WIDTH)}
        )
        self.mlp = nn.ModuleDict(
            {"fc1": nn.Linear(WIDTH, 4 * WIDTH), "fc2": nn.Linear(4 * WIDTH, WIDTH)}
        )

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = (
            each.unflatten(2, (HEADS, -1)).transpose(1, 2)
            for each in self.attn["qkv"](self.norm1(x)).chunk(3, 2)
        )
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        x = x + self.attn["proj"](attended)
        return x + self.mlp["fc2"](F.gelu(self.mlp["fc1"](self.norm2(x))))


class VisionTransformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cls_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.pos_embed = nn.Parameter(0.02 * torch.randn(1, GRID**2 + 1, WIDTH))
        self.patch_embed = nn.ModuleDict({"proj": nn.Conv2d(3, WIDTH, PATCH_PX, PATCH_PX)})
        self.blocks = nn.ModuleList(Block() for _ in range(DEPTH))

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """The tokens after every third block, the class token first."""
        patches = self.patch_embed["proj"](pixels).flatten(2).mT
        x = torch.cat([self.cls_token.expand(len(patches), -1, -1), patches], 1) + self.pos_embed
        return [x := block(x) for block in self.blocks][2::3]
