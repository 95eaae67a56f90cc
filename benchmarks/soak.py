"""A looped drive with a fault every half minute: does the stack leak, mislead, and recover?"""

from __future__ import annotations

import array
import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import typer
from rig import COLOUR, DEPTH, INFO, ODOMETRY, RADAR, drive, running, ticks, with_fresh_noise

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.types import NS
from transperceive_ros.messages import decode

PERIOD_S, FAULT_S, WARM_UP_SHARE = 30, 5, 0.2
NEAR_M, GLASS_REACH_M = 2.0, 1.6  # the demo's glass is at x = 0, this far to each side
Sending = dict[str, tuple[Any, int]]  # message and stamp, by topic
Fault = Callable[[Sending], Sending]


def silent(*names: str) -> Fault:
    return lambda sending: {topic: each for topic, each in sending.items() if topic not in names}


def shifted(topic: str, by_s: float) -> Fault:
    return lambda x: x | {topic: (x[topic][0], x[topic][1] + int(by_s * NS))}


def altered(topic: str, **fields: Any) -> Fault:
    def alter(sending: Sending) -> Sending:
        message = deepcopy(sending[topic][0])
        for name, value in fields.items():
            setattr(message, name, value)
        return sending | {topic: (message, sending[topic][1])}

    return alter


def repainted(topic: str, dtype: str, paint: Callable[[np.ndarray], np.ndarray]) -> Fault:
    def alter(sending: Sending) -> Sending:
        values = np.frombuffer(sending[topic][0].data, dtype)
        return altered(topic, data=array.array("B", paint(values).astype(dtype).tobytes()))(sending)

    return alter


def frozen(topic: str) -> Fault:
    first: dict[str, Any] = {}
    return lambda x: x | {topic: (first.setdefault(topic, deepcopy(x[topic][0])), x[topic][1])}


def deafened(sending: Sending) -> Sending:
    bins = np.frombuffer(sending[RADAR][0].data, "f4").reshape(sending[RADAR][0].width, -1).copy()
    bins[:, 3] = np.random.default_rng().rayleigh(np.median(bins[:, 3]), len(bins))
    return repainted(RADAR, "f4", lambda _: bins)(sending)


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
    "radar stuck": frozen(RADAR),
    "radar deaf": deafened,
    "colour frozen": frozen(COLOUR),
    "colour black": repainted(COLOUR, "u1", np.zeros_like),
    "colour white": repainted(COLOUR, "u1", lambda values: np.full_like(values, 255)),
    "depth frozen": frozen(DEPTH),
    "depth empty": repainted(DEPTH, "u2", np.zeros_like),
    "depth in centimetres": repainted(DEPTH, "u2", lambda values: values // 10),
}


def is_false_all_clear(topic: str, cloud: Any, odom_from_optical: np.ndarray) -> bool:
    """No obstacle though the glass is near, or a free ray that ends behind it."""
    x_m, y_m, _ = poses.apply(odom_from_optical, np.frombuffer(cloud.data, "f4").reshape(-1, 3)).T
    if topic == "glass/free":
        return bool(((x_m > 0.05) & (abs(y_m) < GLASS_REACH_M)).any())
    return bool(odom_from_optical[0, 3] > -NEAR_M and not (abs(x_m) < 0.3).any())


def main(minutes: float = 30, rate_hz: float = 5, one_process: bool = True) -> None:
    nodes = ["fusion_node", "prior_node", "glassformer_node", "modest_node"]
    frames, names = drive(), list(FAULTS)
    outputs_s: dict[str, list[float]] = {"glass/obstacles": [], "depth/image": []}
    ends_s: dict[int, float] = {}
    memory_mb, rng, fault = [], np.random.default_rng(0), "none"
    false_all_clears: Counter[str] = Counter()

    def judge(topic: str, cloud: Any) -> None:
        index = round(decode.stamp_ns(cloud) / NS % 3600 * rate_hz)
        pose = decode.odometry(frames[index][ODOMETRY]).parent_from_child
        false_all_clears.update([f"{topic}: {fault}"] * is_false_all_clear(topic, cloud, pose))

    with running([nodes] if one_process else [[name] for name in nodes]) as rig:
        for topic, times in outputs_s.items():
            rig.listen(topic, lambda _, times=times: times.append(time.monotonic()))
        for topic in ("glass/obstacles", "glass/free"):
            rig.listen(topic, partial(judge, topic))
        for number, time_s in ticks(rate_hz, 60 * minutes):
            index = number % len(frames)
            stamp_ns = 7200 * NS + int(index / rate_hz * NS)  # it steps back, as a bag's does
            sending = {topic: (message, stamp_ns) for topic, message in frames[index].items()}
            with_fresh_noise(sending[RADAR][0], rng)
            period, phase_s = divmod(time_s, PERIOD_S)
            if period and phase_s < FAULT_S:
                fault = names[int(period) % len(names)]
                sending = FAULTS[fault](sending)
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
        "false_all_clears": false_all_clears,
        "outputs": {topic: len(times) for topic, times in outputs_s.items()},
        "memory_by_quarter_mb": [round(float(np.median(part))) for part in settled],
        "peak_memory_mb": round(max(memory_mb)),
        "slowest_recovery_s": slowest_s,
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    typer.run(main)
