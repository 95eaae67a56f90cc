"""Options and progress bars that several subcommands share."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from rich.console import Console
from rich.progress import track
from typer import Option

from transperceive_ros.core import parameter_file
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import Settings

T = TypeVar("T")
Network = Literal["glassformer", "modest"]
Out = Annotated[Path, Option(help="Folder for the results.", file_okay=False)]
ModelOut = Annotated[Path, Option(help="The .onnx file to write.", dir_okay=False)]
Negatives = Annotated[
    Path | None,
    Option(help="Images that show none of what is sought.", exists=True, file_okay=False),
]
Params = Annotated[
    Path | None,
    Option(help="A ROS parameter file, as the nodes take.", exists=True, dir_okay=False),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result.")]
Camera = Annotated[str | None, Option(help="Namespace of the camera, in a bag with several.")]
Assets = Annotated[
    Path,
    Option(
        help="Folder with hdri/ and textures/.",
        envvar="TRANSPERCEIVE_DATA",
        exists=True,
        file_okay=False,
    ),
]


def refuse_to_overwrite(path: Path | None, overwrite: bool) -> None:
    if path and path.exists() and not overwrite:
        raise UserError(f"{path} exists: give another name, or add --overwrite.")


def progress(items: Iterable[T], total: int | None = None) -> Iterable[T]:
    return track(items, "", total, console=Console(stderr=True))


def settings_of(params: Path | None, camera: str | None = None) -> Settings:
    return parameter_file.load(params).updated({"camera.namespace": camera} if camera else {})
