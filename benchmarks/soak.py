"""The whole stack on a looped drive, with a fault every half minute: does it leak, and recover?"""

from __future__ import annotations

import json
import time
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import typer
from rig import COLOUR, DEPTH, INFO, ODOMETRY, RADAR, drive, running, ticks

from transperceive_ros.core.types import NS

PERIOD_S, FAULT_S, WARM_UP_SHARE = 30, 5, 0.2
Sending = dict[str, tuple[Any, int]]  # message and stamp, by topic


def silent(*names: str) -> Callable[[Sending], Sending]:
    return lambda sending: {topic: each for topic, each in sending.items() if topic not in names}


def shifted(topic: str, by_s: float) -> Callable[[Sending], Sending]:
    return lambda x: x | {topic: (x[topic][0], x[topic][1] + int(by_s * NS))}


def altered(topic: str, **fields: Any) -> Callable[[Sending], Sending]:
    def alter(sending: Sending) -> Sending:
        message = deepcopy(sending[topic][0])
        for name, value in fields.items():
            setattr(message, name, value)
        return sending | {topic: (message, sending[topic][1])}

    return alter


FAULTS = {
    "camera unplugged": silent(COLOUR, INFO, DEPTH),
    "depth stops": silent(DEPTH),
    "radar stops": silent(RADAR),
    "odometry stops": silent(ODOMETRY),
    "depth 0.5 s behind": shifted(DEPTH, -0.5),
    "radar's clock falls an hour": shifted(RADAR, -3600),
    "colour's clock gains an hour": shifted(COLOUR, 3600),
    "unknown colour encoding": altered(COLOUR, encoding="bayer_rggb16"),
    "depth cut short": altered(DEPTH, height=9999),
    "radar cut short": altered(RADAR, width=9999),
    "zero camera matrix": altered(INFO, k=np.zeros(9)),
}


def main(minutes: float = 30, rate_hz: float = 5, one_process: bool = True) -> None:
    nodes = ["fusion_node", "prior_node", "glassformer_node", "modest_node"]
    frames, names = drive(), list(FAULTS)
    outputs_s: dict[str, list[float]] = {"glass/obstacles": [], "depth/image": []}
    ends_s: dict[int, float] = {}
    memory_mb = []
    with running([nodes] if one_process else [[name] for name in nodes]) as rig:
        for topic, times in outputs_s.items():
            rig.listen(topic, lambda _, times=times: times.append(time.monotonic()))
        for number, time_s in ticks(rate_hz, 60 * minutes):
            index = number % len(frames)
            stamp_ns = 7200 * NS + int(index / rate_hz * NS)  # it steps back, as a bag's does
            sending = {topic: (message, stamp_ns) for topic, message in frames[index].items()}
            period, phase_s = divmod(time_s, PERIOD_S)
            if period and phase_s < FAULT_S:
                sending = FAULTS[names[int(period) % len(names)]](sending)
            elif period:
                ends_s.setdefault(int(period), time.monotonic())
            for topic, (message, stamp_ns) in sending.items():
                rig.send(topic, message, stamp_ns)
            memory_mb.append(rig.memory_mb())

    slowest_s: dict[str, dict[str, float]] = defaultdict(dict)
    for topic, times in outputs_s.items():
        for period, end_s in ends_s.items():
            wait_s = min((each - end_s for each in times if each > end_s), default=np.inf)
            waits = slowest_s[names[period % len(names)]]
            waits[topic] = round(max(wait_s, waits.get(topic, 0)), 2)
    settled = np.array_split(memory_mb[int(WARM_UP_SHARE * len(memory_mb)) :], 4)
    report = {
        "faults": len(ends_s),
        "outputs": {topic: len(times) for topic, times in outputs_s.items()},
        "memory_by_quarter_mb": [round(float(np.median(part))) for part in settled],
        "peak_memory_mb": round(max(memory_mb)),
        "slowest_recovery_s": slowest_s,
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    typer.run(main)
