import json
from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated, Any

from typer import Option

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.cli.options import Params, settings_of


def bench(
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    baseline: Annotated[
        bool, Option(help="Where torch is installed, time the paper variants too: some minutes.")
    ] = True,
    passes: Annotated[int, Option(min=1, help="Over the demo's 30 frames.")] = 2,
    params: Params = None,
) -> None:
    """Time each stage at 848x480, beside the papers' networks as their authors run them."""
    from transperceive_ros.evaluation import speed

    settings = replace(settings_of(params), mount=settings_of(RECORDING / "params.yaml").mount)
    report = speed.time_pipeline(RECORDING, passes, settings)
    if baseline and find_spec("torch"):
        from transperceive_ros.core.errors import needs_extra

        with needs_extra("train"):
            from transperceive_ros.training.baseline import time_paper_variant

        frame = next(iter(speed.frames_at_size(RECORDING, settings)))
        report["paper"] = {
            name: time_paper_variant(name, frame, repeats * passes, settings)
            for name, repeats in (("glassformer", 10), ("modest", 3))
            if name in report["stages"]
        }
    print(json.dumps(report, indent=2) if as_json else _table(report))


def _table(report: dict[str, Any]) -> str:
    def row(name: str, timing: dict[str, float], remark: str = "") -> str:
        return f"{name:26}{timing['median_ms']:10.1f}{timing['p95_ms']:10.1f}  {remark}".rstrip()

    lines = [
        "{processor}, {cores} cores, {threads} threads, {provider}".format(**report),
        f"Peak memory of the pipeline: {report['peak_memory_mb']} MB",
        f"{'':26}{'median ms':>10}{'95% ms':>10}",
        *(row(stage, timing) for stage, timing in report["stages"].items()),
    ]
    for name, paper in report.get("paper", {}).items():
        default, exported = (
            paper["baseline"]["median_ms"] / timing["median_ms"]
            for timing in (report["stages"][name], paper["exported"])
        )
        lines += [
            row(f"{name} baseline", paper["baseline"], f"the default is {default:.1f}x as fast"),
            row(
                f"{name} paper variant",
                paper["exported"],
                f"{exported:.1f}x as fast, within {paper['largest_difference']:.0e}",
            ),
        ]
    return "\n".join(lines)
