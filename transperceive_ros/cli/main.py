"""The command's entry point. Each subcommand imports what it needs when it runs."""

from __future__ import annotations

import os
import signal
import sys

import typer

from transperceive_ros.cli import (
    adapt,
    bench,
    calibrate,
    demo,
    doctor,
    evaluate,
    export,
    import_checkpoint,
    models,
    predict,
    radar,
    run,
    simulate,
    train,
)
from transperceive_ros.core.errors import UserError, explained

app = typer.Typer(
    help="Glass perception for robots: masks, repaired depth and obstacles. Needs no ROS.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    run.run,
    predict.predict,
    radar.radar,
    calibrate.calibrate,
    doctor.doctor,
    models.models,
    bench.bench,
    adapt.adapt,
    train.train,
    export.export,
):
    app.command()(command)
app.command("import")(import_checkpoint.import_checkpoint)
app.add_typer(simulate.app, name="simulate")
app.add_typer(evaluate.app, name="eval")


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in the nodes, so that times compare
    # `timeout`, Docker and systemd end a command as Ctrl-C does, so that results are closed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except MemoryError as error:
        sys.exit(f"error: {explained(error)}")
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")
