"""The training loop. A second call with the same folder resumes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from rich.progress import track
from torch.optim.lr_scheduler import ConstantLR, OneCycleLR
from torch.utils.data import DataLoader

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import InferenceSettings
from transperceive_ros.evaluation.datasets import Example
from transperceive_ros.networks import foreign, variants
from transperceive_ros.training import checkpoint
from transperceive_ros.training.features import Batch, Tensors, network_inputs
from transperceive_ros.training.history import write_history
from transperceive_ros.training.losses import depth_loss, mask_loss


@dataclass(frozen=True)
class Recipe:
    network: str
    variant: str = "default"
    epochs: int = 12
    batch_size: int = 8
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    prior_dropout: float = 0.4  # the network must work without radar too
    seed: int = 0


PAPER_RECIPE = Recipe("glassformer", "paper", 20, 4, 1e-4, 0.01, prior_dropout=0)


def new_network(recipe: Recipe, segformer: Path | None) -> Any:
    torch.manual_seed(recipe.seed)
    network = variants.create(recipe.network, recipe.variant)
    if segformer and recipe.variant != "paper":
        raise UserError("--segformer starts the paper variant: add --variant paper.")
    if segformer:
        foreign.load_segformer(network, segformer)
    return network


def train(
    network: Any,
    recipe: Recipe,
    examples: list[Example],
    held_out: list[Example],
    run: Path,
    cache: Path,
    inference: InferenceSettings,
) -> None:
    if inference.device == "cuda" and not torch.cuda.is_available():
        raise UserError(
            "inference.device is 'cuda', but this torch cannot use CUDA: install a CUDA build."
        )
    accelerator = Accelerator(cpu=inference.device == "cpu" or not torch.cuda.is_available())
    torch.set_num_threads(inference.threads)
    training = Tensors(examples, network, cache, recipe.prior_dropout, mirror=True)
    validation = Tensors(held_out, network, cache, float(recipe.prior_dropout == 1), mirror=False)
    with accelerator.main_process_first():
        run.mkdir(parents=True, exist_ok=True)
        training.cache_features(inference)
        validation.cache_features(inference)

    order = torch.Generator()
    optimiser = torch.optim.AdamW(
        network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay
    )
    model, optimiser, batches = accelerator.prepare(
        network.to(memory_format=torch.channels_last),
        optimiser,
        DataLoader(training, recipe.batch_size, shuffle=True, generator=order),
    )
    steps = recipe.epochs * len(batches)
    schedule = (
        ConstantLR(optimiser, 1)
        if recipe.variant == "paper"
        else OneCycleLR(optimiser, recipe.learning_rate, steps, pct_start=0.1)
    )
    parts = {"network": network, "optimiser": optimiser, "schedule": schedule}
    identity = {"recipe": asdict(recipe), "steps": steps}
    history = _resume(run, identity, parts)

    for epoch in range(len(history), recipe.epochs):
        order.manual_seed(recipe.seed + epoch)
        torch.manual_seed(1000 * (recipe.seed + epoch) + accelerator.process_index)
        model.train()
        total = 0.0
        for batch in track(
            batches,
            f"Epoch {epoch + 1}/{recipe.epochs}",
            transient=True,
            disable=not accelerator.is_main_process,
        ):
            loss, _ = _loss(model(*network_inputs(batch, network.INPUTS)), batch, recipe)
            optimiser.zero_grad()
            accelerator.backward(loss)
            accelerator.clip_grad_norm_(model.parameters(), 2.0)
            optimiser.step()
            schedule.step()
            total += loss.item()
        scores = _validate(
            network, DataLoader(validation, recipe.batch_size), accelerator.device, recipe
        )
        history.append({"epoch": epoch + 1, "loss": total / len(batches), **scores})
        if accelerator.is_main_process:
            states = {name: part.state_dict() for name, part in parts.items()}
            checkpoint.save(run, {**identity, "history": history, **states})
            write_history(run, history)
    accelerator.end_training()


def _resume(run: Path, identity: dict[str, Any], parts: dict[str, Any]) -> list[dict[str, float]]:
    if not (run / checkpoint.FILE).exists():
        return []
    state = checkpoint.load(run)
    if any(state[key] != value for key, value in identity.items()):
        raise UserError(
            f"{run} holds a run with other data or options ({state['recipe']}): repeat them, or "
            "give another --out."
        )
    for name, part in parts.items():
        part.load_state_dict(state[name])
    return list(state["history"])


def _loss(output: Any, batch: Batch, recipe: Recipe) -> tuple[torch.Tensor, torch.Tensor]:
    """The loss, and the mask's logits."""
    if isinstance(output, torch.Tensor):
        return mask_loss(output, batch["labels"], exact=recipe.variant == "paper"), output
    logits, log_depth = output
    return mask_loss(logits, batch["labels"]) + depth_loss(
        log_depth, batch["log_depth"], batch["labels"]
    ), logits


@torch.no_grad()
def _validate(
    network: Any, batches: Iterable[Batch], device: torch.device, recipe: Recipe
) -> dict[str, float]:
    network.eval()
    losses, both, either = [], 0, 0
    for batch in batches:
        batch = {name: tensor.to(device) for name, tensor in batch.items()}
        loss, logits = _loss(network(*network_inputs(batch, network.INPUTS)), batch, recipe)
        losses.append(loss.item())
        glass, not_glass = batch["labels"] == 255, batch["labels"] == 0
        both += int((glass & (logits > 0)).sum())
        either += int((glass | (not_glass & (logits > 0))).sum())
    return {"val_loss": sum(losses) / len(losses), "val_iou": both / max(either, 1)}
