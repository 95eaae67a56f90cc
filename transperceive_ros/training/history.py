"""A run's progress, for people: a line an epoch, and its curves."""

from __future__ import annotations

import json
from pathlib import Path

from matplotlib.figure import Figure


def write_history(run: Path, history: list[dict[str, float]]) -> None:
    print("  ".join(f"{name} {value:.4g}" for name, value in history[-1].items()), flush=True)
    (run / "history.jsonl").write_text("".join(json.dumps(line) + "\n" for line in history))
    figure = Figure((8, 3), layout="constrained")
    for axes, names in zip(
        figure.subplots(1, 2), (("loss", "val_loss"), ("val_iou",)), strict=True
    ):
        for name in names:
            axes.plot(
                [line["epoch"] for line in history],
                [line[name] for line in history],
                ".-",
                label=name,
            )
        axes.set_xlabel("epoch")
        axes.legend()
    figure.savefig(run / "curves.png")
