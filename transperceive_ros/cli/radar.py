import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from transperceive_ros.cli.options import Params, settings_of


def radar(
    file: Annotated[Path, Argument(help="An Acconeer .h5 recording.", exists=True, dir_okay=False)],
    as_json: Annotated[bool, Option("--json", help="One JSON object a frame.")] = False,
    params: Params = None,
) -> None:
    """List the echoes in each frame of a radar recording."""
    from transperceive_ros.core.scene.radar_view import echoes_of
    from transperceive_ros.sensors.acconeer import read_recording
    from transperceive_ros.sensors.stream import Degraded

    settings = settings_of(params)
    for number, frame in enumerate(read_recording(file)):
        if isinstance(frame, Degraded):
            print(
                json.dumps({"echoes": None, "fault": frame.reason})
                if as_json
                else f"{number:5d}  {frame.reason}"
            )
        elif as_json:
            print(json.dumps({"echoes": [echo.rounded() for echo in echoes_of(frame, settings)]}))
        else:
            echoes = (
                f"{echo.range_m:6.3f} m {echo.snr_db:3.0f} dB"
                for echo in echoes_of(frame, settings)
            )
            print(f"{number:5d}  {'   '.join(echoes) or 'nothing'}")
