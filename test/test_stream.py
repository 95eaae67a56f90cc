import queue
import threading

import numpy as np

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.types import NS
from transperceive_ros.sensors.stream import Reader, SensorClock


def test_stamps_follow_the_sensors_ticks_and_not_the_jitter_of_arrival():
    clock, ticks_ns = SensorClock(), np.arange(600) * 70_000_000
    true_ns = 1000 * NS + ticks_ns * (1 + 50e-6)  # the crystals differ
    arrivals_ns = true_ns + np.random.default_rng(0).exponential(20e6, 600)
    stamps_ns = [
        clock.to_host(int(tick), int(arrival))
        for tick, arrival in zip(ticks_ns, arrivals_ns, strict=True)
    ]
    assert abs(stamps_ns - true_ns)[50:].max() < 2e6


def test_a_restarted_sensor_and_a_stepped_host_clock_are_followed():
    clock = SensorClock()
    clock.to_host(50 * NS, 1000 * NS)
    assert clock.to_host(1 * NS, 1001 * NS) == 1001 * NS
    assert clock.to_host(2 * NS, 5000 * NS) == 5000 * NS
    assert clock.to_host(3 * NS, 1000 * NS) == 1000 * NS


def test_the_reader_reconnects_after_a_fault_and_after_a_call_that_never_returns():
    events, hanging, forever = queue.Queue(), threading.Event(), threading.Event()
    attempts = iter(range(100))

    def connect():
        attempt = next(attempts)
        if attempt == 0:
            raise UserError("unplugged")
        if attempt == 1:
            hanging.set()
            forever.wait()
        yield attempt

    reader = Reader(connect, events.put, events.put, stall_s=0)
    assert hanging.wait(10)
    reader.revive()
    first, second, third = (events.get(timeout=10) for _ in range(3))
    reader.stop()
    forever.set()
    assert (first, "hangs" in second, third) == ("unplugged", True, 2)
