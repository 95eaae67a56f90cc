"""The Acconeer A121 radar, through the vendor's `acconeer-exptool` client."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from transperceive_ros.core.errors import UserError, needs_extra
from transperceive_ros.core.settings import RadarSettings
from transperceive_ros.core.types import NS, RangeProfile
from transperceive_ros.sensors.stream import Degraded

with needs_extra("radar"):
    from acconeer.exptool import a121
    from acconeer.exptool.a121 import algo


def default_config() -> a121.SessionConfig:
    """The paper's sweep, 0.30 to 12.25 m in steps of 6 cm, and three bins of leakage.

    The transmitter is always heard in those, which shows that the radar works when all is quiet.
    """
    paper = a121.SubsweepConfig(
        start_point=120,
        num_points=200,
        step_length=24,
        profile=a121.Profile.PROFILE_4,
        hwaas=64,
        receiver_gain=13,
        prf=a121.PRF.PRF_8_7_MHz,
        iq_imbalance_compensation=True,
    )
    # At gain 10, the vendor's recordings have thousands of counts here and do not saturate.
    leakage = a121.SubsweepConfig(
        start_point=4,
        num_points=3,
        step_length=4,
        profile=a121.Profile.PROFILE_1,
        hwaas=16,
        receiver_gain=5,
        prf=a121.PRF.PRF_8_7_MHz,
    )
    sensor = a121.SensorConfig(
        subsweeps=[paper, leakage],
        sweeps_per_frame=3,
        double_buffering=True,
        inter_frame_idle_state=a121.IdleState.READY,
    )
    return a121.SessionConfig(sensor)


def load_config(path: str) -> a121.SessionConfig:
    """A session's or a sensor's configuration, as the Exploration Tool saves it."""
    if not path:
        return default_config()
    try:
        saved = json.loads(Path(path).expanduser().read_bytes())
        saved = saved.get("session_config", saved)
        saved = saved if "groups" in saved else {"groups": [{"1": saved}]}
        config = a121.SessionConfig.from_json(json.dumps(saved))
        config.validate()
    except Exception as error:  # the SDK lets through whatever a wrong field causes
        raise UserError(
            f"{path} is not a usable radar configuration ({error}): "
            "save one from the Exploration Tool, or leave radar.config_file empty."
        ) from None
    return config


def read_recording(path: Path) -> Iterator[RangeProfile | Degraded]:
    """The frames of an .h5 recording, stamped with the sensor's clock."""
    try:
        record = a121.open_record(path)
    except Exception as error:
        raise UserError(
            f"{path} is not an Acconeer A121 recording ({error}): give an .h5 file."
        ) from None
    with record:
        for session in map(record.session, range(record.num_sessions)):
            for results in session.extended_results:
                yield _profile(session.session_config, session.extended_metadata, results)


def stream(
    settings: RadarSettings, config: a121.SessionConfig
) -> Generator[RangeProfile | Degraded, None, None]:
    """One connection's frames, stamped with the sensor's clock."""
    if settings.recording:
        yield from _paced(read_recording(Path(settings.recording).expanduser()))
        return
    # The extended form gives results one shape, however many groups there are.
    config = a121.SessionConfig(config.groups, extended=True, update_rate=config.update_rate)
    client = None
    try:
        client = a121.Client.open(**_address(settings))
        while True:
            metadata = client.setup_session(config)
            client.start_session()
            while True:
                results = client.get_next()
                if any(result.calibration_needed for result in _each(results)):
                    break
                yield _profile(config, metadata, results)
                if any(result.frame_delayed for result in _each(results)):
                    yield Degraded(
                        "The radar cannot keep its frame rate: lower the rate or the number of "
                        "points."
                    )
            yield Degraded("The radar's temperature changed, so it is recalibrating.")
            client.stop_session()
    except Exception as error:  # a bad link surfaces as anything from LinkError to UnicodeError
        raise UserError(_advice(error, settings)) from error
    finally:
        if client is not None:
            with contextlib.suppress(Exception):  # closing a broken link raises too
                client.close()


def _address(settings: RadarSettings) -> dict[str, Any]:
    if settings.ip_address:
        return {"ip_address": settings.ip_address, "tcp_port": settings.tcp_port}
    if settings.usb_device:
        return {"usb_device": settings.usb_device == "any" or settings.usb_device}
    return {
        "serial_port": settings.serial_port or None,
        "override_baudrate": settings.baudrate or None,
    }


def _advice(error: Exception, settings: RadarSettings) -> str:
    cause = " ".join(str(error).split()) or type(error).__name__
    place = settings.ip_address or settings.usb_device or settings.serial_port
    if not place:
        return "No radar found: plug it in, set radar.serial_port, or launch with radar:=false."
    if "permission" in cause.lower():  # the SDK words it in its own way
        return (
            f"No permission to open {place}: run 'sudo usermod -aG dialout $USER' and log in again."
        )
    if "No such file" in cause:
        return f"No radar at {place}: plug it in, or correct radar.serial_port."
    return (
        f"The radar at {place} does not answer ({cause}): check the cable and that it runs the "
        "exploration-server firmware; SparkFun's board needs radar.baudrate 115200."
    )


def _each(groups: Any) -> list[Any]:
    return [entry for group in groups for entry in group.values()]


def _profile(config: a121.SessionConfig, metadata: Any, results: Any) -> RangeProfile | Degraded:
    if any(result.data_saturated for result in _each(results)):
        return Degraded(
            "Radar frames are saturated and dropped: lower receiver_gain in radar.config_file."
        )
    parts = [
        (
            algo.get_distances_m(subsweep, meta),
            np.abs(samples).mean(0),
            algo.ENVELOPE_FWHM_M[subsweep.profile],
        )
        for sensor, meta, result in zip(
            _each(config.groups), _each(metadata), _each(results), strict=True
        )
        for subsweep, samples in zip(sensor.subsweeps, result.subframes, strict=True)
        if subsweep.enable_tx and not subsweep.enable_loopback  # the others only calibrate
    ]
    if not parts:
        return Degraded("The radar's transmitter is off: enable it in radar.config_file.")
    ranges_m, amplitudes, pulses_m = zip(*parts, strict=True)
    bins = [len(range_m) for range_m in ranges_m]
    return RangeProfile(
        stamp_ns=round(_each(results)[0].tick_time * NS),
        range_m=np.concatenate(ranges_m).astype(np.float32),
        amplitude=np.concatenate(amplitudes).astype(np.float32),
        pulse_m=np.repeat(pulses_m, bins).astype(np.float32),
        subsweep=np.repeat(np.arange(len(bins)), bins),
    )


def _paced(frames: Iterator[RangeProfile | Degraded]) -> Iterator[RangeProfile | Degraded]:
    previous_ns = None
    for frame in frames:
        if isinstance(frame, RangeProfile):
            gap_s = (frame.stamp_ns - (previous_ns or frame.stamp_ns)) / NS
            time.sleep(np.clip(gap_s, 0, 1))
            previous_ns = frame.stamp_ns
        yield frame
