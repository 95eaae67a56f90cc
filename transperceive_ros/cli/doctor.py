from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from transperceive_ros.cli.options import Camera, Params, progress, settings_of


def doctor(
    recording: Annotated[
        Path | None, Argument(help="Check this recording, and not the installation.")
    ] = None,
    params: Params = None,
    camera: Camera = None,
) -> None:
    """Check the installation and the sensors, or a recording. Stop the drivers first."""
    from transperceive_ros.diagnosis.installation import check_installation
    from transperceive_ros.diagnosis.recording import check_recording
    from transperceive_ros.messages.encode import ERROR

    settings, failed = settings_of(params, camera), False
    for finding in (
        check_recording(recording, settings, progress)
        if recording
        else check_installation(settings)
    ):
        print(finding, flush=True)
        failed |= finding.level == ERROR
    if failed:
        raise Exit(1)
