"""Runs driving trials in several processes, and keeps each one so that a run resumes."""

from __future__ import annotations

import hashlib
import json
import multiprocessing
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path

import cv2

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import Settings
from transperceive_ros.evaluation.driving import Network, Trial, run_trial
from transperceive_ros.evaluation.driving_judge import Outcome
from transperceive_ros.inference.model_file import load_model
from transperceive_ros.inference.predictors import GlassFormer
from transperceive_ros.simulation.assets import Assets

BENCHMARK = 3  # raised when drives or scores change, so that no table mixes two kinds


def run_trials(
    wanted: list[tuple[str, int]],
    assets: Path,
    settings: Settings,
    out: Path,
    jobs: int,
    progress: Callable[[Iterable[Trial], int], Iterable[Trial]],
) -> list[Trial]:
    (out / "trials").mkdir(parents=True, exist_ok=True)
    model = load_model("glassformer", settings.glassformer.model)
    digest = hashlib.sha256(model.graph).hexdigest()
    setup = json.dumps(
        {"benchmark": BENCHMARK, "model": digest, "card": asdict(model.card), **asdict(settings)}
    )
    setup_file = out / "setup.json"
    if setup_file.exists() and setup_file.read_text() != setup:
        raise UserError(
            f"{out} holds trials of another benchmark, model or other settings: give another --out."
        )
    setup_file.write_text(setup)
    with multiprocessing.get_context("spawn").Pool(jobs, cv2.setNumThreads, (1,)) as pool:
        return list(
            progress(
                pool.imap(partial(_trial, assets, settings, out / "trials"), wanted), len(wanted)
            )
        )


def _trial(assets: Path, settings: Settings, folder: Path, which: tuple[str, int]) -> Trial:
    path = folder / "{}_{}.json".format(*which)
    if not path.exists():
        trial = run_trial(*which, Assets(assets, held_out=True), _network(settings), settings)
        path.with_suffix(".partial").write_text(json.dumps(asdict(trial)))
        path.with_suffix(".partial").replace(path)
    fields = json.loads(path.read_bytes())
    return Trial(
        **fields
        | {"outcomes": {method: Outcome(**each) for method, each in fields["outcomes"].items()}}
    )


@cache
def _network(settings: Settings) -> Network | None:
    return (
        GlassFormer(settings.glassformer, settings.inference)
        if settings.glassformer.enabled
        else None
    )
