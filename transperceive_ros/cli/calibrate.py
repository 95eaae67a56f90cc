from pathlib import Path
from typing import Annotated

from typer import Argument

from transperceive_ros.cli.options import Camera, Params, progress, settings_of


def calibrate(
    recording: Annotated[
        Path, Argument(help="A drive towards a flat, opaque wall, turning left and right.")
    ],
    params: Params = None,
    camera: Camera = None,
) -> None:
    """Estimate the radar's range offset and position, and print them as a parameter file."""
    from transperceive_ros.core import parameter_file
    from transperceive_ros.core.inputs.frames import frames_of
    from transperceive_ros.core.scene import calibration
    from transperceive_ros.recordings.opening import open_recording

    settings = settings_of(params, camera)
    source = open_recording(recording, settings)
    result = calibration.calibrate(
        progress(frames_of(source.readings(), settings), source.colour_count), settings
    )
    print(
        "".join(f"# {line}\n" for line in result.remarks) + parameter_file.dump(result.parameters),
        end="",
    )
