"""The training loop. A second call with the same folder resumes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from rich.progress import track
from torch.optim.lr_scheduler import ConstantLR, OneCycleLR
from torch.utils.data import DataLoader

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import InferenceSettings
from transperceive_ros.evaluation.examples import Example
from transperceive_ros.training import checkpoint
from transperceive_ros.training.features import Batch, Tensors, network_inputs
from transperceive_ros.training.history import write_history
from transperceive_ros.training.recipes import Recipe
from transperceive_ros.training.reframing import in_views


def train(
    network: Any,
    recipe: Recipe,
    examples: list[Example],
    held_out: list[Example],
    run: Path,
    cache: Path,
    inference: InferenceSettings,
) -> None:
    if inference.device not in ("auto", "cpu") and not torch.cuda.is_available():
        raise UserError(
            "inference.device asks for a GPU, but this torch cannot use CUDA: install a CUDA build."
        )
    accelerator = Accelerator(cpu=inference.device == "cpu" or not torch.cuda.is_available())
    torch.set_num_threads(inference.threads)
    training = Tensors(in_views(examples, recipe.views), network, recipe.sensor_dropout, True)
    validation = Tensors(held_out, network, float(recipe.sensor_dropout == 1), augment=False)
    with accelerator.main_process_first():
        run.mkdir(parents=True, exist_ok=True)
        training.cache_features(cache, inference)
        validation.cache_features(cache, inference)

    frozen = [network.get_submodule(name).requires_grad_(False) for name in recipe.frozen]
    # A GPU would wait on one process that decodes images; a CPU has no cores to spare.
    order, loaders = torch.Generator(), 0 if accelerator.device.type == "cpu" else 4
    model, optimiser, batches = accelerator.prepare(
        network.to(memory_format=torch.channels_last),
        recipe.optimiser(network),
        DataLoader(training, recipe.batch_size, shuffle=True, generator=order, num_workers=loaders),
    )
    steps = recipe.epochs * len(batches)
    schedule = (
        ConstantLR(optimiser, 1)
        if recipe.variant == "paper"
        else OneCycleLR(
            optimiser,
            recipe.learning_rate,
            steps,
            pct_start=0.0501,  # torch divides by zero if it comes to exactly one step
            anneal_strategy="linear",
            cycle_momentum=False,
        )
    )
    parts = {"network": network, "optimiser": optimiser, "schedule": schedule}
    identity = {"recipe": asdict(recipe), "steps": steps}
    history, uses_sensors = _resume(run, identity, parts), training.has_sensors()

    for epoch in range(len(history), recipe.epochs):
        order.manual_seed(recipe.seed + epoch)
        torch.manual_seed(1000 * (recipe.seed + epoch) + accelerator.process_index)
        model.train()
        for part in frozen:  # its statistics stay too
            part.eval()
        total = 0.0
        for batch in track(
            batches,
            f"Epoch {epoch + 1}/{recipe.epochs}",
            transient=True,
            disable=not accelerator.is_main_process,
        ):
            loss, _ = recipe.loss(network, model(*network_inputs(batch, network.INPUTS)), batch)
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
            checkpoint.save(
                run, {**identity, "history": history, "uses_sensors": uses_sensors, **states}
            )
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


@torch.no_grad()
def _validate(
    network: Any, batches: Iterable[Batch], device: torch.device, recipe: Recipe
) -> dict[str, float]:
    network.eval()
    losses, both, either = [], 0, 0
    for batch in batches:
        batch = {name: tensor.to(device) for name, tensor in batch.items()}
        # The paper's MODEST is judged on all its predictions, not only on the last.
        predict = network.as_published if recipe.variant == "paper" else network
        loss, logits = recipe.loss(network, predict(*network_inputs(batch, network.INPUTS)), batch)
        losses.append(loss.item())
        glass, not_glass = batch["labels"] == 255, batch["labels"] == 0
        both += int((glass & (logits > 0)).sum())
        either += int((glass | (not_glass & (logits > 0))).sum())
    return {"val_loss": sum(losses) / len(losses), "val_iou": both / max(either, 1)}
