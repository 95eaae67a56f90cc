import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from transperceive_ros.cli.options import (
    Assets,
    Negatives,
    Network,
    Out,
    Overwrite,
    Params,
    progress,
    refuse_to_overwrite,
    settings_of,
)

app = Typer(
    help="Score the networks, or run the driving benchmark.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
Tabletops = Annotated[
    Path, Argument(help="A split of 'simulate dataset'.", exists=True, file_okay=False)
]


@app.command()
def masks(
    network: Network,
    data: Annotated[
        Path, Argument(help="A folder of images and masks.", exists=True, file_okay=False)
    ],
    negatives: Negatives = None,
    page: Annotated[
        Path | None, Option(help="Write a page of the worst cases here.", dir_okay=False)
    ] = None,
    radar: Annotated[bool, Option(help="Give GlassFormer the priors in radar_mask/.")] = True,
    params: Params = None,
    overwrite: Overwrite = False,
) -> None:
    """Print IoU, F1, MAE, BER and calibration, and how much that is no glass is called glass."""
    from transperceive_ros.evaluation import datasets
    from transperceive_ros.evaluation.masks import score_masks

    examples = datasets.labelled(data) + (datasets.negatives(negatives) if negatives else [])
    refuse_to_overwrite(page, overwrite)
    evaluation = score_masks(network, progress(examples), radar, settings_of(params))
    print(
        json.dumps(
            {name: score.summary() for name, score in sorted(evaluation.groups.items())}, indent=2
        )
    )
    if page:
        page.write_text(evaluation.worst.page(), "utf-8")


@app.command()
def objects(
    data: Annotated[
        Path,
        Argument(
            help="Our tabletops, ClearGrasp, ClearPose or Syn-TODD.", exists=True, file_okay=False
        ),
    ],
    params: Params = None,
) -> None:
    """Print MODEST's depth errors beside the sensor's, and its IoU and mAP."""
    from transperceive_ros.evaluation import datasets
    from transperceive_ros.evaluation.objects import score_objects

    scores = score_objects(progress(datasets.labelled(data)), settings_of(params))
    print(json.dumps(scores, indent=2))


@app.command()
def found(data: Tabletops, params: Params = None) -> None:
    """Print the share of objects found, by how much of them the depth sensor measures."""
    from transperceive_ros.evaluation import datasets
    from transperceive_ros.evaluation.objects import score_found

    print(json.dumps(score_found(progress(datasets.labelled(data)), settings_of(params)), indent=2))


@app.command()
def tracks(
    data: Tabletops,
    poses: Annotated[bool, Option(help="Give the tracker the camera's poses.")] = True,
    params: Params = None,
) -> None:
    """Print the errors of objects' boxes and depth after a sweep, and how often ids switch."""
    from transperceive_ros.evaluation import datasets
    from transperceive_ros.evaluation.tracks import score_tracks

    scores = score_tracks(progress(datasets.labelled(data)), poses, settings_of(params))
    print(json.dumps(scores, indent=2))


@app.command()
def driving(
    out: Out,
    assets: Assets,
    approaches: Annotated[int, Option(min=0)] = 1000,
    passages: Annotated[int, Option(min=0)] = 400,
    doors: Annotated[int, Option(min=0)] = 150,
    faults: Annotated[int, Option(min=0, help="Approaches on which a sensor fails.")] = 90,
    first_seed: Annotated[
        int, Option(min=0, help="Tune on seeds from 100000, and report on those from 0.")
    ] = 0,
    network: Annotated[bool, Option(help="Run GlassFormer.")] = True,
    jobs: Annotated[int, Option(min=1)] = 2,
    params: Params = None,
) -> None:
    """Drive simulated robots at glass and through open passages. Repeat the command to resume."""
    from transperceive_ros.core.errors import needs_extra
    from transperceive_ros.evaluation.driving_runs import run_trials

    with needs_extra("train"):
        from transperceive_ros.evaluation.driving_report import plot_by_angle, tables

    settings = settings_of(params).updated({"glassformer.enabled": network, "inference.threads": 1})
    counts = {"approach": approaches, "passage": passages, "door": doors, "fault": faults}
    wanted = [
        (scenario, first_seed + number)
        for scenario, count in counts.items()
        for number in range(count)
    ]
    trials = run_trials(wanted, assets, settings, out, jobs, progress)
    plot_by_angle(trials, out / "by_angle.png")
    (out / "summary.md").write_text(summary := tables(trials), "utf-8")
    print(summary)
