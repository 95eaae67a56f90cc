from typing import Annotated, Literal

from typer import Option, Typer

from transperceive_ros.cli.options import Assets, Out, progress

app = Typer(
    help="Render training data, or the demo's recording.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def dataset(
    kind: Literal[
        "walls",
        "windows",
        "doorways",
        "entrances",
        "lifts",
        "displays",
        "tabletop",
        "workbench",
        "handling",
        "sweeps",
        "rooms",
    ],
    out: Out,
    assets: Assets,
    scenes: Annotated[int, Option(min=1)] = 100,
    first: Annotated[
        int, Option(min=0, help="Number of the first scene. Give each shard its own range.")
    ] = 0,
    split: Literal["train", "val", "test"] = "train",
) -> None:
    """Labelled images. Repeat the command to resume."""
    from transperceive_ros.simulation.generate import generate_scene

    for number in progress(range(first, first + scenes)):
        generate_scene(kind, assets, out, split, number)


@app.command()
def demo(out: Out, assets: Assets) -> None:
    """The drive that `transperceive demo` processes, as a folder of frames."""
    from transperceive_ros.simulation.demo_scene import write_demo

    write_demo(assets, out)


@app.command()
def site(out: Out, assets: Assets, seed: Annotated[int, Option(min=0)] = 0) -> None:
    """A building to try `adapt` on: an unlabelled recording, and other views with masks."""
    from transperceive_ros.simulation.site import write_site

    write_site(assets, out, seed)
