"""The glass path's rate and delay over DDS, with the camera at 30 Hz, the radar at 15, and TF."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from typing import Annotated, Any

import numpy as np
import typer
from rig import RADAR, drive, running, ticks, with_fresh_noise

from transperceive_ros.core import parameter_file
from transperceive_ros.evaluation.speed import SIZE
from transperceive_ros.messages import decode

RATE_HZ, DEMO_RATE_HZ, WARM_UP_S = 30, 5, 15


def baseline_ms() -> float:
    """The authors' GlassFormer on this machine, now."""
    with tempfile.NamedTemporaryFile("w") as params:
        print(parameter_file.dump({"modest.enabled": False}), file=params, flush=True)
        program = "from transperceive_ros.cli.main import main; main()"
        bench = [sys.executable, "-c", program, "bench", "--json", "--params", params.name]
        report = json.loads(subprocess.check_output(bench))
    return report["paper"]["glassformer"]["baseline"]["median_ms"]


def main(
    minutes: float = 10,
    one_process: bool = True,
    modest: bool = False,
    still: Annotated[bool, typer.Option(help="The robot stands before the glassware.")] = False,
    size: tuple[int, int] = SIZE,
    parameter: Annotated[list[str] | None, typer.Option(help="As name:=value.")] = None,
    baseline: bool = True,
) -> None:
    nodes = ["fusion_node", "prior_node", "glassformer_node", *["modest_node"] * modest]
    frames = drive(size)[: 1 if still else None]
    frames += frames[::-1]  # there and back, so that odometry never jumps
    rng = np.random.default_rng(0)
    arrivals: dict[int, tuple[float, float]] = {}  # of the first cloud with each stamp
    stage_ms: dict[str, list[int]] = {name: [] for name in nodes[:3]}
    rates_hz: dict[str, list[float]] = {name: [] for name in nodes[2:]}
    memory_mb: list[float] = []
    cpu_s, baselines_ms = [], [baseline_ms() if baseline else np.nan]

    def on_obstacles(cloud: Any) -> None:
        stamp_ns = decode.stamp_ns(cloud)
        arrivals.setdefault(stamp_ns, (time.monotonic(), (time.time_ns() - stamp_ns) / 1e6))

    def on_diagnostics(array: Any) -> None:
        for status in array.status:
            name, values = status.name.lstrip("/"), {x.key: x.value for x in status.values}
            if "frame_ms" in values and memory_mb:
                stage_ms.get(name, []).append(int(values["frame_ms"]))
                rates_hz.get(name, []).append(float(values["output_hz"]))

    with running([nodes] if one_process else [[name] for name in nodes], parameter) as rig:
        rig.listen("glass/obstacles", on_obstacles)
        rig.listen("/diagnostics", on_diagnostics)
        start_s, sent = time.monotonic() + WARM_UP_S, 0
        for number, time_s in ticks(RATE_HZ, WARM_UP_S + 60 * minutes):
            stamp_ns = time.time_ns()
            for topic, message in frames[int(time_s * DEMO_RATE_HZ) % len(frames)].items():
                if topic == RADAR:
                    with_fresh_noise(message, rng)
                if topic != RADAR or number % 2:
                    rig.send(topic, message, stamp_ns)
            sent += time_s > WARM_UP_S
            if time_s > WARM_UP_S and number % RATE_HZ == 0:
                memory_mb.append(rig.memory_mb())
                cpu_s.append((time_s, rig.cpu_s()))
    elapsed_s, spent_s = np.subtract(cpu_s[-1], cpu_s[0])

    delays_ms = [delay_ms for time_s, delay_ms in arrivals.values() if time_s > start_s]
    baselines_ms.append(baseline_ms() if baseline else np.nan)
    rate_hz = len(delays_ms) / 60 / minutes
    report: dict[str, Any] = {
        "camera_hz": sent / 60 / minutes,
        "obstacles_hz": rate_hz,
        "baseline_before_and_after_ms": baselines_ms,
        "times_the_baselines_rate": rate_hz * min(baselines_ms) / 1000,
        "processing_ms": sum(np.median(times) for times in stage_ms.values()),
        "delay_median_ms": np.median(delays_ms),
        "delay_p95_ms": np.percentile(delays_ms, 95),
        "delay_p95_by_fifth_ms": [np.percentile(x, 95) for x in np.array_split(delays_ms, 5)],
        "peak_memory_mb": max(memory_mb),
        "cores": spent_s / elapsed_s,
        "answers_hz": [np.mean(each) for each in rates_hz.values()],
    }
    print(json.dumps({name: np.round(value, 2).tolist() for name, value in report.items()}))


if __name__ == "__main__":
    typer.run(main)
