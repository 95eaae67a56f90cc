"""The driving benchmark's tables and plot."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from transperceive_ros.evaluation.driving import Trial
from transperceive_ros.evaluation.driving_judge import Outcome

NAMES = {"raw_depth": "Raw depth", "paper_prior": "Paper's prior", "ours": "Ours"}
ANGLE_EDGES_DEG = np.array([0, 12.5, 25, 35, 45, 60, 70])
START_UP_S = 0.5  # until then, no sensor and no network has answered
Measure = Callable[[Trial, Outcome], float]


@dataclass(frozen=True)
class Row:
    name: str
    trials: list[Trial]
    measure: Measure
    failure: bool | None = None  # the measure of a drive that is listed as failed
    form: str = "{:.1%}"


def _found(_: Trial, outcome: Outcome) -> bool:
    """An approach ends at 1 m, and the pane must be an obstacle then."""
    return outcome.pane_marked[-1]


def _noticed(_: Trial, outcome: Outcome) -> bool:
    return outcome.pane_marked[-1] or outcome.pane_suspected[-1] or outcome.way_suspected[-1]


def _cleared(within_s: float, trial: Trial, outcome: Outcome) -> bool:
    """An obstacle while closed, and none, nor blindness, from some time after it is open."""
    assert trial.open_s is not None
    closed, deadline = np.searchsorted(outcome.times_s, trial.open_s + np.array([-1, within_s]))
    return outcome.pane_marked[closed] and not any(
        outcome.pane_marked[deadline:] + outcome.blind[deadline:]
    )


def _blind(_: Trial, outcome: Outcome) -> float:
    return float(np.mean(outcome.blind, where=np.array(outcome.times_s) > START_UP_S))


def _freed_glass(trial: Trial, outcome: Outcome) -> bool:
    since = np.searchsorted(outcome.times_s, trial.fault_s if trial.fault else 0)
    return any(outcome.free_through_glass[since:])


def rows(trials: list[Trial]) -> list[Row]:
    approaches, passages, doors, faults = (
        [trial for trial in trials if trial.scenario == name]
        for name in ("approach", "passage", "door", "fault")
    )
    sound = approaches + passages + doors
    head_on = [each for each in approaches if each.incidence_deg <= 25]
    lit_framed = [each for each in approaches if each.framed and not each.dark]
    lit_passages = [each for each in passages if not each.dark]
    return [
        Row("An obstacle or suspected by 1 m, all approaches", approaches, _noticed, False),
        Row("An obstacle by 1 m, all approaches", approaches, _found),
        Row("… up to 25°", head_on, _found, False),
        Row("… up to 25°, lit", [each for each in head_on if not each.dark], _found),
        Row("… up to 25°, dark", [each for each in head_on if each.dark], _found),
        Row("… lit and framed, up to 70°", lit_framed, _found, False),
        Row(
            "… lit, beside an open door",
            [each for each in approaches if each.kind == "beside_door" and not each.dark],
            _found,
            False,
        ),
        Row(
            "Both panes marked 1 m before the open door between them, lit",
            [each for each in lit_passages if each.kind == "between_panes"],
            lambda _, outcome: bool(outcome.sides_marked),
            False,
        ),
        Row("Drives with a free ray through glass", sound, _freed_glass, True),
        Row("… after a sensor has failed", faults, _freed_glass, True),
        Row(
            "A failed sensor ends in a false all-clear",
            faults,
            lambda trial, outcome: not (outcome.blind[-1] or _noticed(trial, outcome)),
            True,
        ),
        Row("Glass-free passages blocked", passages, lambda _, out: any(out.way_blocked), True),
        Row("… slowed by suspected glass", passages, lambda _, out: any(out.way_suspected), True),
        Row(
            "… lit: share of the time with free rays",
            lit_passages,
            lambda _, outcome: float(np.mean(np.array(outcome.free_rays) > 0)),
        ),
        Row("Time blind with sound sensors", sound, _blind, form="{:.2%}"),
        Row(
            "An opened door clears within 1 s, up to 25°",
            [each for each in doors if each.incidence_deg <= 25],
            partial(_cleared, 1),
            False,
        ),
        Row(
            "… within 3 s, lit, from 25 to 45°",
            [each for each in doors if each.incidence_deg > 25 and not each.dark],
            partial(_cleared, 3),
            False,
        ),
        Row("Phantom length left, a drive", sound, lambda _, out: out.phantom_m, form="{:.2f} m"),
    ]


def tables(trials: list[Trial]) -> str:
    methods = list(trials[0].outcomes) if trials else []
    lines = [
        ["Simulated", "Drives", *(NAMES[method] for method in methods)],
        ["---"] * (2 + len(methods)),
    ]
    failures = []
    for row in (row for row in rows(trials) if row.trials):
        means = (_mean(row.trials, method, row.measure) for method in methods)
        lines.append([row.name, str(len(row.trials)), *map(row.form.format, means)])
        failed = [
            f"{each.scenario} {each.seed} ({each.fault or each.kind}, {each.incidence_deg:.0f}°, "
            f"{'dark' if each.dark else 'lit'})"
            for each in row.trials
            if row.measure(each, each.outcomes["ours"]) is row.failure
        ]
        failures += [f"- {row.name}: {', '.join(failed)}."] * bool(failed)

    approaches = [trial for trial in trials if trial.scenario == "approach"]
    for name, field, unit, scale in (
        ("distance", "distance_errors_m", " cm", 100),
        ("direction", "direction_errors_deg", "°", 1),
    ):
        errors = [
            [error for trial in approaches for error in getattr(trial.outcomes[method], field)]
            for method in methods
        ]
        figures = (f"{scale * np.percentile(x, 95):.1f}{unit}" if x else "–" for x in errors)
        lines.append(
            [f"Framed panes' {name} error, 95th percentile", str(len(approaches)), *figures]
        )
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return table + "\nOur failures:\n\n" + "\n".join(failures or ["None."]) + "\n"


def _mean(trials: list[Trial], method: str, measure: Measure) -> float:
    values = [measure(trial, trial.outcomes[method]) for trial in trials]
    return float(np.mean(values)) if values else np.nan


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
            shares = [100 * _mean(each, method, _found) for each in bins]
            axes.plot(
                (ANGLE_EDGES_DEG[:-1] + ANGLE_EDGES_DEG[1:]) / 2,
                shares,
                "o-",
                label=NAMES[method],
                lw=3 if method == "ours" else 1.2,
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
