"""MODEST's hybrid loss, at every scale of every iteration. Unlike the authors', it is masked."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F

from transperceive_ros.networks.paper_modest import Branches, Domain
from transperceive_ros.training.losses import weighted_mean

SEGMENTATION_WEIGHT = 0.1
SOBEL = torch.tensor([[1.0, 0, -1], [2, 0, -2], [1, 0, -1]])


def hybrid_loss(
    predictions: list[list[Branches]], log_depth: Tensor, classes: Tensor, domain: Domain
) -> Tensor:
    """Iteration n of N has weight n / N. `log_depth` is NaN where it is unknown."""
    near_m, far_m = domain.depth_range_m
    share = (log_depth.exp() * domain.focal_share - near_m) / (far_m - near_m)
    total = log_depth.new_zeros(())
    for iteration, scales in enumerate(predictions, start=1):
        for prediction in scales:
            for task, output in prediction.items():
                # Nearest, since interpolation would invent depths between object and table.
                truth = F.interpolate(
                    (share if task == "depth" else classes.float())[:, None],
                    output.shape[2:],
                    mode="nearest-exact",
                )
                loss = (
                    _geometric(output, truth, domain)
                    if task == "depth"
                    else SEGMENTATION_WEIGHT * F.cross_entropy(output, truth[:, 0].long())
                )
                total = total + loss * iteration / len(predictions)
    return total


def _geometric(predicted: Tensor, truth: Tensor, domain: Domain) -> Tensor:
    """L2 on depth, and L1 on its gradient and on its normals."""
    valid = ((truth >= 0) & (truth <= 1)).float()
    truth = truth.nan_to_num().clamp(0, 1)
    inner = 1 - F.max_pool2d(1 - valid, 3, 1)  # pixels whose neighbours are all valid
    slopes = F.conv2d(predicted - truth, torch.stack([SOBEL, SOBEL.T])[:, None].to(truth))
    turns = (_normals(predicted, domain) - _normals(truth, domain))[..., 1:, 1:]
    return (
        weighted_mean((predicted - truth) ** 2, valid)
        + weighted_mean(slopes.abs().sum(1, keepdim=True), inner)
        + weighted_mean(turns.abs().mean(1, keepdim=True), inner)
    )


def _normals(share: Tensor, domain: Domain) -> Tensor:
    near_m, far_m = domain.depth_range_m
    across = torch.linspace(-0.5, 0.5, share.shape[3]).to(share) / domain.focal_share
    # Both datasets are 4:3, and the network sees them squeezed into a square.
    y, x = torch.meshgrid(0.75 * across, across, indexing="ij")
    points = torch.stack([x, y, torch.ones_like(x)]) * (near_m + share * (far_m - near_m))
    along, down = points.diff(dim=3)[..., :-1, :], points.diff(dim=2)[..., :-1]
    return F.normalize(torch.cross(along, down, dim=1), dim=1, eps=1e-8)
