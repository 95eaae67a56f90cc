import shutil
from pathlib import Path
from typing import Annotated

from typer import Option

from transperceive_ros.cli.options import Params, settings_of


def models(
    to: Annotated[
        Path | None,
        Option(help="Also copy the backbone here, to carry to a robot.", file_okay=False),
    ] = None,
    offline: Annotated[bool, Option("--offline", help="Only check; download nothing.")] = False,
    params: Params = None,
) -> None:
    """Fetch and check the backbone, and list the installed models."""
    from transperceive_ros.inference import backbone
    from transperceive_ros.inference.model_file import load_model
    from transperceive_ros.inference.sessions import choose_provider

    settings = settings_of(params)
    for name, network in (("glassformer", settings.glassformer), ("modest", settings.modest)):
        card = load_model(name, network.model).card
        print(
            f"{name:12} {network.model or 'shipped'}, {card.input_size[0]}x{card.input_size[1]}, "
            f"{card.licence}. {card.data}"
        )
    print(f"{'provider':12} {choose_provider(settings.inference.device)}")

    folder = settings.inference.backbone_folder
    if not offline:
        backbone.fetch_weights(folder)
    weights = backbone.checked_installation(folder)
    print(f"{'backbone':12} {backbone.REPOSITORY}, checksum correct, at {weights}")
    if to:
        to.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(weights, to / backbone.FILE)
        print(f"Copied to {to}. On the robot, set inference.backbone_folder to that folder.")
