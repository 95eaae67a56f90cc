"""How each variant is trained: its settings, optimiser and loss."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from transperceive_ros.core.errors import UserError
from transperceive_ros.inference.model_file import load_model
from transperceive_ros.networks import foreign, variants
from transperceive_ros.training import checkpoint, losses
from transperceive_ros.training.features import Batch
from transperceive_ros.training.muon import Muon
from transperceive_ros.training.paper_modest_loss import hybrid_loss


@dataclass(frozen=True)
class Recipe:
    network: str
    variant: str = "default"
    epochs: int = 12
    batch_size: int = 8
    learning_rate: float = 6e-3
    weight_decay: float = 0.1
    sensor_dropout: float = 0.25  # the network must work without radar or depth too
    seed: int = 0
    views: int = 1  # of each example: itself, and then reframings
    encoder_learning_rate: float | None = None
    frozen: tuple[str, ...] = ()  # names of the network's parts that do not learn
    options: dict[str, Any] = field(default_factory=dict)  # of the network's constructor

    def new_network(self, encoder: Path | None = None) -> Any:
        torch.manual_seed(self.seed)
        network = variants.create(self.network, self.variant, **self.options)
        if encoder:
            foreign.load_encoder(network, encoder)
        return network

    def optimiser(self, network: Any) -> torch.optim.Optimizer:
        groups: dict[float, list[Tensor]] = {}
        for name, parameter in network.named_parameters():
            own_rate = self.encoder_learning_rate if name.startswith("encoder.") else None
            groups.setdefault(own_rate or self.learning_rate, []).append(parameter)
        return (torch.optim.AdamW if self.variant == "paper" else Muon)(
            [{"params": parameters, "lr": rate} for rate, parameters in groups.items()],
            weight_decay=self.weight_decay,
        )

    def loss(self, network: Any, output: Any, batch: Batch) -> tuple[Tensor, Tensor]:
        """The loss, and the mask's logits."""
        if self.network == "glassformer":
            if self.variant == "paper":
                return losses.mask_loss(output, batch["labels"], exact=True), output
            loss = losses.mask_loss(output, batch["labels"])
            return loss + losses.opening_loss(output, batch["opening"]), output
        if self.variant == "paper":
            loss = hybrid_loss(output, batch["log_depth"], batch["classes"], network.domain)
            return loss, network.answer(output[-1][0])[0]
        maps = dict(zip(network.OUTPUTS, output, strict=True))
        terms = (
            _OBJECT_LOSSES[name](x, batch.get(name, batch["labels"])) for name, x in maps.items()
        )
        return torch.stack(list(terms)).sum(), maps["logits"]


_OBJECT_LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "log_depth": losses.depth_loss,
    "logits": losses.mask_loss,
    "seams": losses.seam_loss,
    "rise": losses.rise_loss,
    "before": losses.envelope_loss,
    "behind": losses.envelope_loss,
    "aloft": losses.aloft_loss,
}

PAPER_RECIPES = {
    "glassformer": Recipe("glassformer", "paper", 20, 4, 1e-4, 0.01, sensor_dropout=0),
    "modest": Recipe("modest", "paper", 40, 4, 3e-4, 0.0, encoder_learning_rate=1e-5),
}
DEFAULT_RECIPES = {
    "glassformer": Recipe("glassformer", batch_size=16, sensor_dropout=0.35),
    "modest": Recipe("modest"),
}

CONTINUING_RATE = 2e-3  # gentler, so that a head keeps more of what it began with


def start_from(network: Any, name: str, model: Path) -> None:
    """Takes a model's weights. Those that its head lacked stay as they are."""
    weights = load_model(name, str(model)).weights
    tensors, own = safetensors.torch.load(weights) if weights else {}, network.state_dict()
    if not tensors or any(
        key not in own or own[key].shape != x.shape for key, x in tensors.items()
    ):
        raise UserError(f"{model} has another head than this run: leave --start out.")
    network.load_state_dict(tensors, strict=False)


def all_but(network: Any, learning: list[str]) -> tuple[str, ...]:
    """The names of the layers outside these parts."""
    parts = dict(network.named_modules())
    if not parts.keys() >= set(learning):
        known = ", ".join(name for name, _ in network.named_children())
        raise UserError(f"The head has no such part: give --learn some of {known}.")
    inside = tuple(f"{name}." for name in learning)
    layers = (name for name, part in parts.items() if not [*part.children()])
    return tuple(name for name in layers if not f"{name}.".startswith(inside))


def recipe_for(network: str, variant: str, run: Path) -> Recipe:
    """A run that began with the first head goes on with it."""
    if variant == "paper":
        return PAPER_RECIPES[network]
    if (run / checkpoint.FILE).exists() and checkpoint.load(run)["recipe"]["variant"] == "v1":
        return Recipe(network, "v1")
    return DEFAULT_RECIPES[network]
