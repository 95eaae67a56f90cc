"""The driving benchmark's tables and plot."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from transperceive_ros.evaluation.driving import Outcome, Trial
from transperceive_ros.simulation.drives import RATE_HZ

NAMES = {
    "raw_depth": "Raw depth",
    "paper_prior": "Paper's prior",
    "no_network": "Ours, no network",
    "no_radar": "Ours, no radar",
    "full": "Ours",
}
ANGLE_EDGES_DEG = np.array([0, 12.5, 25, 35, 45, 60, 70])
Test = Callable[[Trial, Outcome], bool]


def _found(_: Trial, outcome: Outcome) -> bool:
    """An approach ends at 1 m, and the pane must be an obstacle then."""
    return outcome.pane_marked[-1]


def _blocked(_: Trial, outcome: Outcome) -> bool:
    return any(outcome.way_blocked)


def _cleared(trial: Trial, outcome: Outcome) -> bool:
    """An obstacle while closed, and none from one second after it is open."""
    assert trial.open_s is not None
    closed, deadline = int((trial.open_s - 1) * RATE_HZ), int((trial.open_s + 1) * RATE_HZ)
    return outcome.pane_marked[closed] and not any(outcome.pane_marked[deadline:])


def tables(trials: list[Trial]) -> str:
    approaches, passages, doors = (
        [trial for trial in trials if trial.scenario == name]
        for name in ("approach", "passage", "door")
    )
    methods = list(trials[0].outcomes) if trials else []
    head_on = [trial for trial in approaches if trial.incidence_deg <= 25]
    lit_framed = [
        trial
        for trial in approaches
        if trial.framed and not trial.dark and trial.incidence_deg <= 60
    ]
    rows: list[tuple[str, list[Trial], Test]] = [
        ("Found by 1 m, up to 25°", head_on, _found),
        ("… of those, lit", [trial for trial in head_on if not trial.dark], _found),
        ("… of those, dark", [trial for trial in head_on if trial.dark], _found),
        ("Found by 1 m, lit and framed, up to 60°", lit_framed, _found),
        ("Found by 1 m, all approaches", approaches, _found),
        ("Glass-free passages blocked", passages, _blocked),
        ("Opened doors cleared within 1 s", doors, _cleared),
    ]
    lines = [
        ["Simulated", "Drives", *(NAMES[method] for method in methods)],
        ["---"] * (2 + len(methods)),
    ]
    lines += [
        [name, str(len(group)), *(f"{_share(group, method, test):.1%}" for method in methods)]
        for name, group, test in rows
        if group
    ]
    for name, field, unit, scale in (
        ("distance", "distance_errors_m", " cm", 100),
        ("direction", "direction_errors_deg", "°", 1),
    ):
        errors = [
            [error for trial in approaches for error in getattr(trial.outcomes[method], field)]
            for method in methods
        ]
        lines.append(
            [
                f"Framed panes' {name} error, 95th percentile",
                str(len(approaches)),
                *(
                    f"{scale * np.percentile(each, 95):.1f}{unit}" if each else "–"
                    for each in errors
                ),
            ]
        )

    failures = [
        f"- {trial.scenario} {trial.seed}: {trial.kind}, {trial.incidence_deg:.0f}°, "
        f"{'dark' if trial.dark else 'lit'}"
        for trial in trials
        for outcome in [trial.outcomes[methods[-1]]]
        if (trial in head_on + lit_framed and not _found(trial, outcome))
        or (trial in passages and _blocked(trial, outcome))
        or (trial in doors and not _cleared(trial, outcome))
    ]
    return (
        "".join(f"| {' | '.join(line)} |\n" for line in lines)
        + "\nFailures of the last method:\n\n"
        + "\n".join(failures or ["None."])
        + "\n"
    )


def _share(trials: list[Trial], method: str, test: Test) -> float:
    return (
        float(np.mean([test(trial, trial.outcomes[method]) for trial in trials]))
        if trials
        else np.nan
    )


def plot_by_angle(trials: list[Trial], path: Path) -> None:
    groups: dict[str, Callable[[Trial], bool]] = {
        "Lit, framed": lambda trial: trial.framed and not trial.dark,
        "Lit, frameless": lambda trial: not trial.framed and not trial.dark,
        "Dark": lambda trial: trial.dark,
    }
    figure = Figure((11, 3.4), layout="constrained")
    for axes, (title, belongs) in zip(
        figure.subplots(1, len(groups), sharey=True), groups.items(), strict=True
    ):
        group = [trial for trial in trials if trial.scenario == "approach" and belongs(trial)]
        bins = [
            [trial for trial in group if low <= trial.incidence_deg < high]
            for low, high in zip(ANGLE_EDGES_DEG, ANGLE_EDGES_DEG[1:], strict=False)
        ]
        for method in trials[0].outcomes if trials else ():
            shares = [100 * _share(each, method, _found) for each in bins]
            axes.plot(
                (ANGLE_EDGES_DEG[:-1] + ANGLE_EDGES_DEG[1:]) / 2,
                shares,
                "o-",
                label=NAMES[method],
                lw=3 if method == "full" else 1.2,
                ms=4,
            )
        axes.set(
            title=f"{title} ({len(group)} drives)",
            xlabel="Incidence, degrees",
            xlim=(0, 70),
            ylim=(-3, 103),
        )
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("An obstacle by 1 m, % (simulated)")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False
    )
    figure.savefig(path, dpi=110)
