from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from transperceive_ros.cli.options import Network, Out, Params


def train(
    network: Network,
    data: Annotated[
        list[Path],
        Argument(help="Datasets, each with train/ and val/.", exists=True, file_okay=False),
    ],
    out: Out,
    epochs: Annotated[int, Option(min=1)] = 12,
    negatives: Annotated[
        Path | None,
        Option(
            help="Further images that show none of what is sought.", exists=True, file_okay=False
        ),
    ] = None,
    cache: Annotated[
        Path | None, Option(help="Folder for backbone features.", show_default="OUT/features")
    ] = None,
    params: Params = None,
) -> None:
    """Train a head. Repeat the command to resume."""
    from transperceive_ros.core import parameter_file
    from transperceive_ros.core.errors import needs_extra
    from transperceive_ros.evaluation import datasets

    with needs_extra("train"):
        from transperceive_ros.training import loop

    examples, held_out = (
        [each for folder in data for each in datasets.labelled(folder / split)]
        for split in ("train", "val")
    )
    examples += datasets.negatives(negatives) if negatives else []
    loop.train(
        loop.Recipe(network, epochs),
        examples,
        held_out,
        out,
        cache or out / "features",
        parameter_file.load(params).inference,
    )
