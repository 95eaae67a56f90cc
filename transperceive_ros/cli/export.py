from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from transperceive_ros.cli.options import ModelOut, Overwrite, refuse_to_overwrite


def export(
    run: Annotated[Path, Argument(help="The --out folder of `train`.")],
    out: ModelOut,
    threshold: Annotated[float, Option(min=0.01, max=0.99)] = 0.5,
    dark_threshold: Annotated[
        float | None,
        Option(min=0.01, max=0.99, help="GlassFormer's, on dark frames.", show_default="the same"),
    ] = None,
    sharpness: Annotated[
        float, Option(min=0.1, max=10, help="Multiplies GlassFormer's logits, to calibrate them.")
    ] = 1.0,
    prior: Annotated[
        Literal["physical", "paper"], Option(help="The prior in its training data.")
    ] = "physical",
    crop: Annotated[
        bool, Option(help="Its training images were crops of the radar's window.")
    ] = False,
    data: Annotated[str, Option(help="What it was trained on, for its card.")] = "Not stated.",
    licence: str = "not stated",
    overwrite: Overwrite = False,
) -> None:
    """Turn a training run into a model file that the nodes can load."""
    from transperceive_ros.core.errors import needs_extra

    refuse_to_overwrite(out, overwrite)
    with needs_extra("train"):
        from transperceive_ros.training.export import export_run

    export_run(
        run,
        sharpness,
        threshold=threshold,
        dark_threshold=dark_threshold,
        prior=prior,
        cropped=crop,
        data=data,
        licence=licence,
    ).save(out)
    print(out)
