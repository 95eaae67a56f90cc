"""MODEST's last stage, which the paper lacks: it sharpens the answer and consults sensor depth."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from transperceive_ros.networks.layers import Context, GuidedUpsampling, conv_norm_relu, resize

SPREADS = (4, 2, 0.06, 0.03, 0.06, 2)  # the outputs range very differently


class Refinement(nn.Module):
    """Mask, seams and shape from the decoder's features, the image's edges and any sensor depth."""

    def __init__(self, inputs: int, width: int, whole: bool, detail: int = 24) -> None:
        super().__init__()
        self.sense = conv_norm_relu(4, detail, 4, stride=2)
        self.decoded = nn.Conv2d(inputs, width, 1)
        self.sensed = conv_norm_relu(detail, width)
        self.context = Context(width, 3)
        self.head = nn.Conv2d(width, 3, 1)
        self.upsample = GuidedUpsampling(3, width, 3, detail)
        # It corrects seams and rise, and adds `before`, `behind` and `aloft`.
        self.shape = nn.Sequential(Context(width, 2), nn.Conv2d(width, 5, 1)) if whole else None

    def forward(self, decoded: Tensor, planes: Tensor, depth_m: Tensor) -> list[Tensor]:
        x = F.interpolate(self.decoded(decoded), scale_factor=2, mode="bilinear")
        maps, informed = self._informed(x, planes, depth_m)
        if self.shape is not None:
            shape = resize(self.shape(informed), maps)
            maps = torch.cat([maps[:, :1], maps[:, 1:] + shape[:, :2], shape[:, 2:]], 1)
        if self.shape is not None and not self.training:
            # Stereo measures some glassware as well as any china. So depth may trim the outline
            # of what colour alone has found, and no more.
            alone = self._informed(x, planes, torch.zeros_like(depth_m))[0][:, :1]
            core = -F.max_pool2d(-alone, 3, 1, 1)
            maps = torch.cat([torch.maximum(maps[:, :1], core), maps[:, 1:]], 1)
        return [spread * each for spread, each in zip(SPREADS, maps.unbind(1), strict=False)]

    def _informed(self, x: Tensor, planes: Tensor, depth_m: Tensor) -> tuple[Tensor, Tensor]:
        sensed = self.sense(_relief(depth_m[:, None]))
        x = self.context(x + self.sensed(resize(sensed, x)))
        return self.upsample(self.head(x), x, planes, sensed), x


def _relief(depth_m: Tensor) -> Tensor:
    """What sensor depth says that holds at any distance. Without depth, it is all zero."""
    measured = (depth_m > 0).float()
    nearness = measured / depth_m.clamp(min=0.1)
    share = measured.mean((2, 3), keepdim=True)
    nearness = nearness * share / (nearness.mean((2, 3), keepdim=True) + 1e-6)
    # Nearness is linear across a plane, so a table equals its own blur and things on it do not.
    blurred, weight = F.avg_pool2d(
        F.avg_pool2d(torch.cat([nearness, measured], 1), 7), 5, 1, 2
    ).chunk(2, 1)
    bumps = torch.tanh(15 * (nearness - resize(blurred / (weight + 1e-6), nearness)))
    holes = (1 - measured) * (share > 0)
    return torch.cat(
        [measured, holes, measured * torch.tanh(2 * nearness - 2), measured * bumps], 1
    )
