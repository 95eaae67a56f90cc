from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from transperceive_ros.cli.options import Negatives, Network, Out, Params, settings_of


def train(
    network: Network,
    data: Annotated[
        list[Path],
        Argument(
            help="Folders of images and masks, or of train/ and val/.", exists=True, file_okay=False
        ),
    ],
    out: Out,
    variant: Literal["default", "paper"] = "default",
    encoder: Annotated[
        Path | None,
        Option(help="A SegFormer-B2 or a ViT-B/16, to start a paper variant from.", exists=True),
    ] = None,
    start: Annotated[
        Path | None,
        Option(help="A model file whose head to go on training.", exists=True, dir_okay=False),
    ] = None,
    learn: Annotated[
        str, Option(help="The only parts of the head to train, as in 'depth_head,refine.shape'.")
    ] = "",
    epochs: Annotated[int | None, Option(min=1, show_default="12, or the paper's")] = None,
    views: Annotated[
        int | None,
        Option(min=1, max=20, help="Of each image: itself, then random crops."),
    ] = None,
    sensors: Annotated[
        bool, Option(help="Give GlassFormer the radar_mask/ priors, and MODEST sensor_depth/.")
    ] = True,
    iterations: Annotated[
        int | None, Option(min=1, max=10, help="Passes of MODEST's decoder.", show_default="3")
    ] = None,
    fusion: Annotated[bool, Option(help="Let MODEST's two tasks weight each other.")] = True,
    only: Annotated[
        Literal["depth", "seg"] | None, Option(help="Train one task of the paper's MODEST.")
    ] = None,
    negatives: Negatives = None,
    cache: Annotated[
        Path | None, Option(help="Folder for backbone features.", show_default="OUT/features")
    ] = None,
    params: Params = None,
) -> None:
    """Train a network. Repeat the command to resume."""
    from transperceive_ros.core.errors import needs_extra
    from transperceive_ros.evaluation import datasets
    from transperceive_ros.evaluation.syntodd import SynToddView

    with needs_extra("train"):
        from transperceive_ros.training import loop
        from transperceive_ros.training.recipes import (
            CONTINUING_RATE,
            all_but,
            recipe_for,
            start_from,
        )

    splits = [datasets.training_and_validation(folder) for folder in data]
    examples, held_out = ([each for split in splits for each in split[part]] for part in (0, 1))
    options = {
        "iterations": iterations,
        "fusion": None if fusion else False,
        "tasks": only and (only,),
        "domain": "syntodd"
        if variant == "paper" and isinstance(examples[0], SynToddView)
        else None,
    }
    recipe = recipe_for(network, variant, out)
    recipe = replace(
        recipe,
        epochs=epochs or recipe.epochs,
        learning_rate=CONTINUING_RATE if start else recipe.learning_rate,
        views=views or recipe.views,
        sensor_dropout=recipe.sensor_dropout if sensors else 1,
        options={name: value for name, value in options.items() if value is not None},
    )
    examples += datasets.negatives(negatives) if negatives else []
    inference = settings_of(params).inference
    cache = cache or out / "features"
    model = recipe.new_network(encoder)
    if learn:
        recipe = replace(recipe, frozen=all_but(model, learn.replace(",", " ").split()))
    if start:
        start_from(model, network, start)
    loop.train(model, recipe, examples, held_out, out, cache, inference)
