from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from transperceive_ros.cli.options import ModelOut, Overwrite, refuse_to_overwrite


def import_checkpoint(
    checkpoint: Annotated[
        Path,
        Argument(
            help="Of GlassFormer or MODEST, in their authors' format.", exists=True, dir_okay=False
        ),
    ],
    out: ModelOut,
    channels: Annotated[
        Literal["bgr", "rgb"], Option(help="GlassFormer: the order that it was trained on.")
    ] = "bgr",
    normalise: Annotated[
        bool, Option(help="GlassFormer: it was trained with ImageNet's mean and deviation.")
    ] = False,
    crop: Annotated[
        bool, Option(help="GlassFormer: it was trained on the radar window's crop.")
    ] = True,
    iterations: Annotated[int, Option(min=1, max=10, help="MODEST: passes of its decoder.")] = 3,
    overwrite: Overwrite = False,
) -> None:
    """Convert an authors' checkpoint to a model file. The defaults are what their code does."""
    from transperceive_ros.core.errors import needs_extra

    refuse_to_overwrite(out, overwrite)
    with needs_extra("train"):
        from transperceive_ros.training.export import import_authors

    model = import_authors(checkpoint, channels == "bgr", normalise, crop, iterations)
    model.save(out)
    also = ", and prior.method to paper" if model.card.prior == "paper" else ""
    print(f"Its classes are: {', '.join(model.card.classes)}.")
    print(f"Set {model.card.network}.model to {out.resolve()}{also}.")
