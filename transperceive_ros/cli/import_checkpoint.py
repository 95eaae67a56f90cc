from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from transperceive_ros.cli.options import ModelOut, Overwrite, refuse_to_overwrite


def import_checkpoint(
    checkpoint: Annotated[
        Path,
        Argument(
            help="A state dict of the GlassFormer authors' network.", exists=True, dir_okay=False
        ),
    ],
    out: ModelOut,
    channels: Annotated[
        Literal["bgr", "rgb"], Option(help="The order that it was trained on.")
    ] = "bgr",
    normalise: Annotated[
        bool, Option(help="It was trained with ImageNet's mean and deviation.")
    ] = False,
    crop: Annotated[bool, Option(help="It was trained on the radar window's crop.")] = True,
    overwrite: Overwrite = False,
) -> None:
    """Convert an authors' checkpoint to a model file. The defaults are what their node does."""
    from transperceive_ros.core.errors import needs_extra

    refuse_to_overwrite(out, overwrite)
    with needs_extra("train"):
        from transperceive_ros.training.export import import_authors

    import_authors(checkpoint, channels == "bgr", normalise, crop).save(out)
    print(f"Set glassformer.model to {out.resolve()}, and prior.method to paper.")
