import math
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from transperceive_ros.cli.options import Camera, Out, Overwrite, Params, progress, settings_of


def run(
    recording: Annotated[
        Path, Argument(help="A ROS 1 or 2 bag, a RealSense recording, or a folder of frames.")
    ],
    out: Out,
    model: Annotated[
        Literal["all", "glassformer", "modest", "none"] | None,
        Option(help="Networks to run.", show_default="all"),
    ] = None,
    topics: Annotated[
        list[str] | None,
        Option(help="For the bag: names or patterns, as in 'glass/*,markers'.", show_default="all"),
    ] = None,
    rate: Annotated[
        float | None,
        Option(min=0.001, help="Frames to take a second, at most.", show_default="all"),
    ] = None,
    params: Params = None,
    camera: Camera = None,
    overwrite: Overwrite = False,
) -> None:
    """Process a recording into a bag, frames.jsonl and a report."""
    from transperceive_ros.recordings.processing import process_recording

    settings = settings_of(params, camera)
    if model:
        settings = settings.updated(
            {f"{name}.enabled": model in (name, "all") for name in ("glassformer", "modest")}
        )
    patterns = " ".join(topics or ["*"]).replace(",", " ").split()
    limit_hz = rate if rate and math.isfinite(rate) else math.inf
    print(
        process_recording(
            recording, out, settings, overwrite, progress, patterns, limit_hz
        ).resolve()
    )
