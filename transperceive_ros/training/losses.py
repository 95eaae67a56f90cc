"""Losses. Unlabelled pixels and invalid depth take no part in them."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F

from transperceive_ros.core.images import UNLABELLED

FAR_LOG_DEPTH = 1.5  # beyond this is backdrop, whose distance no arm needs


def mask_loss(logits: Tensor, labels: Tensor, exact: bool = False) -> Tensor:
    """GlassFormer's: cross-entropy and the Lovász hinge, in equal parts.

    Unless `exact`, the hinge sorts a quarter of the pixels, and a little added area keeps an
    image without glass from being judged by its one worst pixel.
    """
    known, glass = (labels != UNLABELLED).float(), (labels == 255).float()
    step, added_share = (1, 0.0) if exact else (2, 0.01)
    # Were it always the same quarter, the upsampler would learn a pattern of dots.
    row, column = torch.randint(step, (2,)).tolist()
    sparse = (each[:, row::step, column::step] for each in (logits, glass, known))
    return F.binary_cross_entropy_with_logits(logits, glass, known) + _lovasz_hinge(
        added_share, *sparse
    )


def _lovasz_hinge(added_share: float, logits: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """A convex stand-in for 1 - IoU, per image (Berman et al., 2018)."""
    errors, order = (F.relu(1 - logits * (2 * truth - 1)) * known).flatten(1).sort(descending=True)
    truth, known = truth.flatten(1).gather(1, order), known.flatten(1).gather(1, order)
    area = truth.sum(1, keepdim=True) + added_share * truth.shape[1] + 1e-9
    jaccard = 1 - (area - truth.cumsum(1)) / (area + (known - truth).cumsum(1))
    return (errors * jaccard.diff(prepend=torch.zeros_like(area))).sum(1).mean()


def opening_loss(logits: Tensor, opening: Tensor) -> Tensor:
    """A doorway that is called glass stops a robot, however few pixels it has."""
    area = opening.sum((1, 2)) + 0.01 * opening[0].numel()
    return 0.2 * ((F.softplus(logits) * opening).sum((1, 2)) / area).mean()


def depth_loss(predicted: Tensor, truth: Tensor) -> Tensor:
    """On log depth, as far as an arm cares."""
    return _value_and_slope(predicted, truth, (truth < FAR_LOG_DEPTH).float())


def rise_loss(predicted: Tensor, truth: Tensor) -> Tensor:
    """It decides the depth of a grasp, and its values are small, so it weighs much."""
    return 20 * _value_and_slope(predicted, truth, truth.isfinite().float())


def envelope_loss(predicted: Tensor, truth: Tensor) -> Tensor:
    return 6 * weighted_mean((predicted - truth.nan_to_num()).abs(), truth.isfinite().float())


def aloft_loss(logits: Tensor, truth: Tensor) -> Tensor:
    return 0.5 * _cross_entropy(logits, truth, 1)


def seam_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Seams are rare, and one gap in a seam joins two objects."""
    return _cross_entropy(logits, truth, 6)


def _cross_entropy(logits: Tensor, truth: Tensor, weight: float) -> Tensor:
    errors = F.binary_cross_entropy_with_logits(
        logits, truth.nan_to_num(), reduction="none", pos_weight=logits.new_tensor(weight)
    )
    return weighted_mean(errors, truth.isfinite().float())


def _value_and_slope(predicted: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    error = (predicted - truth.nan_to_num()) * valid
    loss = weighted_mean(error.abs(), valid)
    for axis in (1, 2):
        both = valid.narrow(axis, 1, valid.shape[axis] - 1) * (valid.diff(dim=axis) == 0)
        loss = loss + 2 * weighted_mean(error.diff(dim=axis).abs(), both)
    return loss


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
