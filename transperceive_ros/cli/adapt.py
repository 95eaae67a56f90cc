from pathlib import Path
from typing import Annotated

from typer import Argument

from transperceive_ros.cli.options import (
    Camera,
    ModelOut,
    Negatives,
    Overwrite,
    Params,
    refuse_to_overwrite,
    settings_of,
)


def adapt(
    source: Annotated[
        Path,
        Argument(help="Images with masks, or a recording with radar and odometry.", exists=True),
    ],
    out: ModelOut,
    negatives: Negatives = None,
    params: Params = None,
    camera: Camera = None,
    overwrite: Overwrite = False,
) -> None:
    """Fine-tune GlassFormer on your site, from a few masks or from none."""
    from transperceive_ros.core.errors import UserError, needs_extra

    refuse_to_overwrite(out, overwrite)
    with needs_extra("train"):
        from transperceive_ros.training.adapt import adapt

    settings = settings_of(params, camera)
    before, after, better = adapt(source, negatives, out, settings)
    print(f"IoU on held-out images: {before.iou:.3f} before, {after.iou:.3f} after")
    print(
        f"Glass-free pixels called glass: {before.false_share:.1%} before, "
        f"{after.false_share:.1%} after"
    )
    if not better:
        raise UserError(
            "The adapted model is no better, so none was written: add images, or --negatives."
        )
    print(f"Set glassformer.model to {out.resolve()}")
