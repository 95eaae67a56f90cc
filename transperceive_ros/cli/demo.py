from pathlib import Path

from transperceive_ros.cli.options import Out, Overwrite
from transperceive_ros.cli.run import run

RECORDING = Path(__file__).parents[1] / "demo"


def demo(out: Out = Path("demo_output"), overwrite: Overwrite = False) -> None:
    """Process a simulated drive past glassware and up to a glass wall."""
    run(RECORDING, out, params=RECORDING / "params.yaml", overwrite=overwrite)
