from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from transperceive_ros.cli.options import Overwrite


def export(
    run: Annotated[Path, Argument(help="The --out folder of `train`.")],
    out: Annotated[Path, Option(help="The .onnx file to write.", dir_okay=False)],
    threshold: Annotated[float, Option(min=0.01, max=0.99)] = 0.5,
    data: Annotated[str, Option(help="What it was trained on, for its card.")] = "Not stated.",
    licence: str = "not stated",
    overwrite: Overwrite = False,
) -> None:
    """Turn a training run into a model file that the nodes can load."""
    from transperceive_ros.core.errors import UserError, needs_extra

    with needs_extra("train"):
        from transperceive_ros.training.export import export

    if out.exists() and not overwrite:
        raise UserError(f"{out} exists: give another --out, or add --overwrite.")
    export(run, threshold, data, licence).save(out)
    print(out)
