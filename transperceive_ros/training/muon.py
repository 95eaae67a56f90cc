"""Muon (Jordan et al., 2024): momentum, made orthogonal, for matrices, and AdamW for the rest.

A few directions dominate DINOv2's features, and AdamW learns the others slowly. torch's own Muon
takes no convolutions and works in bfloat16, which most CPUs only emulate.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

MIN_SIDE = 12  # thinner matrices are output layers
MOMENTUM = 0.9
QUINTIC = (3.4445, -4.7750, 2.0315)
ADAMW_RMS = 0.2  # of its steps: at this size, both take the same learning rate


class Muon(torch.optim.AdamW):
    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None or not _is_matrix(weight):
                    continue
                state = self.state[weight]
                state.setdefault("step", torch.zeros(()))  # AdamW looks for it in a checkpoint
                velocity = state.setdefault("velocity", torch.zeros_like(weight))
                ahead = weight.grad.lerp(velocity.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
                update = _orthogonal(ahead.flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(
                    update.view(weight.shape),
                    alpha=group["lr"] * ADAMW_RMS * max(update.shape) ** 0.5,
                )
                weight.grad = None  # so that AdamW passes it by
        return super().step(closure)


def _is_matrix(weight: Tensor) -> bool:
    return weight.ndim > 1 and min(len(weight), weight[0].numel()) >= MIN_SIDE


def _orthogonal(matrix: Tensor) -> Tensor:
    """The same singular vectors with singular values near 1, by Newton-Schulz iterations."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-12)
    linear, cubic, quintic = QUINTIC
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
