"""Trains a head on cached features. A second call with the same folder resumes."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from rich.progress import track
from torch.utils.data import DataLoader

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import InferenceSettings
from transperceive_ros.evaluation.datasets import Example
from transperceive_ros.training import checkpoint
from transperceive_ros.training.features import Batch, CachedFeatures, head_inputs
from transperceive_ros.training.losses import depth_loss, mask_loss


@dataclass(frozen=True)
class Recipe:
    network: str
    epochs: int
    batch_size: int = 8
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    seed: int = 0


def train(
    recipe: Recipe,
    examples: list[Example],
    held_out: list[Example],
    run: Path,
    cache: Path,
    inference: InferenceSettings,
) -> None:
    accelerator = Accelerator(cpu=inference.device == "cpu")
    torch.set_num_threads(inference.threads)
    torch.manual_seed(recipe.seed)
    head = checkpoint.HEADS[recipe.network]().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    training, validation = (
        CachedFeatures(each, head.INPUT_SIZE, cache, each is examples)
        for each in (examples, held_out)
    )
    with accelerator.main_process_first():
        run.mkdir(parents=True, exist_ok=True)
        training.fill(inference)
        validation.fill(inference)

    order = torch.Generator()
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=recipe.weight_decay)
    model, optimiser, batches = accelerator.prepare(
        head, optimiser, DataLoader(training, recipe.batch_size, shuffle=True, generator=order)
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, recipe.epochs * len(batches), pct_start=0.1
    )
    parts = {"head": head, "optimiser": optimiser, "schedule": schedule}
    identity = {"recipe": asdict(recipe), "steps": len(batches)}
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
            loss, _ = _loss(model, head.INPUTS, batch)
            optimiser.zero_grad()
            accelerator.backward(loss)
            accelerator.clip_grad_norm_(model.parameters(), 2.0)
            optimiser.step()
            schedule.step()
            total += loss.item()
        scores = _validate(head, DataLoader(validation, recipe.batch_size), accelerator.device)
        history.append({"epoch": epoch + 1, "loss": total / len(batches), **scores})
        if accelerator.is_main_process:
            checkpoint.save(
                run,
                {
                    **identity,
                    "history": history,
                    **{name: part.state_dict() for name, part in parts.items()},
                },
            )
            (run / "history.jsonl").write_text("".join(json.dumps(line) + "\n" for line in history))
            print(
                "  ".join(f"{name} {value:.4g}" for name, value in history[-1].items()), flush=True
            )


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


def _loss(model: Any, inputs: tuple[str, ...], batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
    output = model(*head_inputs(batch, inputs))
    if isinstance(output, torch.Tensor):
        return mask_loss(output, batch["labels"]), output
    logits, log_depth = output
    return mask_loss(logits, batch["labels"]) + depth_loss(
        log_depth, batch["log_depth"], batch["labels"]
    ), logits


@torch.no_grad()
def _validate(head: Any, batches: Iterable[Batch], device: torch.device) -> dict[str, float]:
    head.eval()
    losses, both, either = [], 0, 0
    for batch in batches:
        batch = {name: tensor.to(device) for name, tensor in batch.items()}
        loss, logits = _loss(head, head.INPUTS, batch)
        losses.append(loss.item())
        glass, not_glass = batch["labels"] == 255, batch["labels"] == 0
        both += int((glass & (logits > 0)).sum())
        either += int((glass | (not_glass & (logits > 0))).sum())
    return {"val_loss": sum(losses) / len(losses), "val_iou": both / max(either, 1)}
