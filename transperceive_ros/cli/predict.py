from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from transperceive_ros.cli.options import Network, Out, Overwrite, Params, progress, settings_of


def predict(
    images: Annotated[list[Path], Argument(exists=True, dir_okay=False)],
    out: Out,
    model: Network = "glassformer",
    depth: Annotated[
        Path | None,
        Option(
            help="Sensor depth aligned to the image: a 16-bit PNG in mm.",
            exists=True,
            dir_okay=False,
        ),
    ] = None,
    intrinsics: Annotated[
        str | None, Option(help="Of the colour image, in pixels.", metavar="FX,FY,CX,CY")
    ] = None,
    params: Params = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a mask and an overlay for each image; with modest or --depth, depth too."""
    from transperceive_ros.recordings.stills import predict_stills

    settings = settings_of(params).updated(
        {f"{name}.enabled": name == model for name in ("glassformer", "modest")}
    )
    for path in predict_stills(images, depth, intrinsics, out, settings, overwrite, progress):
        print(path)
