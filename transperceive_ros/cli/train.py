from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from transperceive_ros.cli.options import Negatives, Network, Out, Params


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
    segformer: Annotated[
        Path | None,
        Option(help="A SegFormer-B2 checkpoint, to start the paper variant from.", exists=True),
    ] = None,
    epochs: Annotated[int | None, Option(min=1, show_default="12; paper: 20")] = None,
    radar: Annotated[bool, Option(help="Give GlassFormer the priors in radar_mask/.")] = True,
    negatives: Negatives = None,
    cache: Annotated[
        Path | None, Option(help="Folder for backbone features.", show_default="OUT/features")
    ] = None,
    params: Params = None,
) -> None:
    """Train a network. Repeat the command to resume."""
    from transperceive_ros.core import parameter_file
    from transperceive_ros.core.errors import needs_extra
    from transperceive_ros.evaluation import datasets

    with needs_extra("train"):
        from transperceive_ros.training import loop

    recipe = loop.PAPER_RECIPE if variant == "paper" else loop.Recipe(network)
    recipe = replace(
        recipe,
        network=network,
        epochs=epochs or recipe.epochs,
        prior_dropout=recipe.prior_dropout if radar else 1,
    )
    splits = [datasets.training_and_validation(folder) for folder in data]
    examples, held_out = ([each for split in splits for each in split[part]] for part in (0, 1))
    examples += datasets.negatives(negatives) if negatives else []
    inference = parameter_file.load(params).inference
    loop.train(
        loop.new_network(recipe, segformer),
        recipe,
        examples,
        held_out,
        out,
        cache or out / "features",
        inference,
    )
