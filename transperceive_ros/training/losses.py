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
    sparse = (each[:, ::step, ::step] for each in (logits, glass, known))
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


def depth_loss(predicted: Tensor, truth: Tensor, labels: Tensor) -> Tensor:
    """On log depth: its value, its gradient, and each object's relief over its surroundings."""
    valid = (truth < FAR_LOG_DEPTH).float()
    error = (predicted - truth.nan_to_num()) * valid
    loss = _mean(error.abs(), valid)
    for axis in (1, 2):
        both = valid.narrow(axis, 1, valid.shape[axis] - 1) * (valid.diff(dim=axis) == 0)
        loss = loss + 2 * _mean(error.diff(dim=axis).abs(), both)

    # Anchoring removes the error that an object shares with the table, so what is left matters.
    objects = (labels == 255) * valid
    around = (valid - objects)[:, None]
    shared, weight = (
        F.avg_pool2d(F.avg_pool2d(x, 4), 7, 1, 3) for x in (error[:, None] * around, around)
    )
    relief = error - F.interpolate(shared / (weight + 1e-3), error.shape[1:], mode="bilinear")[:, 0]
    return loss + 4 * _mean(relief.abs(), objects)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
