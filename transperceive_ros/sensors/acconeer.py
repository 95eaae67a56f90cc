"""The Acconeer A121 radar, through the vendor's `acconeer-exptool` client."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from transperceive_ros.core.errors import UserError, needs_extra
from transperceive_ros.core.settings import RadarSettings, Settings
from transperceive_ros.core.types import NS, RangeProfile
from transperceive_ros.sensors.stream import Degraded

with needs_extra("radar"):
    from acconeer.exptool import a121
    from acconeer.exptool._core.communication import comm_devices
    from acconeer.exptool.a121 import algo

PAPER_POINTS, STEP_M = 200, 0.06
PAPER_BAUD = 400_000  # a slower link cannot carry the paper's sweep as fast as it is measured
SAMPLE_BYTES, HEADER_BYTES, BITS_A_BYTE = 4, 160, 10


def chosen_config(settings: Settings) -> a121.SessionConfig:
    """The user's, or else ours. On a slow link ours goes no farther than panes are sought."""
    if settings.radar.config_file:
        return load_config(settings.radar.config_file)
    if 0 < settings.radar.baudrate < PAPER_BAUD:
        return default_config(round(settings.panes.max_range_m / STEP_M))
    return default_config()


def default_config(points: int = PAPER_POINTS) -> a121.SessionConfig:
    """The paper's sweep, 0.30 to 12.25 m in steps of 6 cm, and three bins of leakage.

    The transmitter is always heard in those, which shows that the radar works when all is quiet.
    """
    paper = a121.SubsweepConfig(
        start_point=120,
        num_points=points,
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
        settings = _found(settings)
        client = a121.Client.open(**_address(settings))
        while True:
            metadata, transit_s = _set_up(client, config)
            client.start_session()
            while True:
                results = client.get_next()
                if any(result.calibration_needed for result in _each(results)):
                    break
                yield _profile(config, metadata, results, transit_s)
                if any(result.frame_delayed for result in _each(results)):
                    yield Degraded(
                        "The radar cannot keep its frame rate: lower the rate or the number of "
                        "points."
                    )
            yield Degraded("The radar's temperature changed, so it is recalibrating.")
            client.stop_session()
    except UserError:
        raise
    except Exception as error:  # a bad link surfaces as anything from LinkError to UnicodeError
        raise UserError(_advice(error, settings)) from error
    finally:
        if client is not None:
            with contextlib.suppress(Exception):  # closing a broken link raises too
                client.close()


def _found(settings: RadarSettings) -> RadarSettings:
    """With the attached radar named, so that its baud rate applies and a fault can name it."""
    if settings.ip_address or settings.usb_device or settings.serial_port:
        return settings
    ports = comm_devices.get_serial_devices()
    radars = [each.port for each in ports if each.name]
    with contextlib.suppress(ValueError):  # without libusb, there is no USB board to find
        if comm_devices.get_usb_devices(only_accessible=bool(radars)):
            return replace(settings, usb_device="any")
    if len(radars) == 1:
        return replace(settings, serial_port=radars[0])
    if radars:
        raise UserError(f"There are radars at {', '.join(radars)}: set radar.serial_port to one.")
    others = f" to one of {', '.join(each.port for each in ports)}" if ports else ""
    raise UserError(
        f"No radar found: plug it in, set radar.serial_port{others}, or launch with radar:=false."
    )


def _set_up(client: Any, config: a121.SessionConfig) -> tuple[Any, float]:
    """The session's metadata, and the time that a frame takes to cross the link."""
    metadata, link = client.setup_session(config), client.client_info.serial
    if link is None:
        return metadata, 0.0
    size = HEADER_BYTES + SAMPLE_BYTES * sum(each.frame_data_length for each in _each(metadata))
    baud = link.override_baudrate or client.server_info.max_baudrate or 115200
    transit_s, sensors = BITS_A_BYTE * size / baud, _each(config.groups)
    measuring_s = sum(
        sensor.sweeps_per_frame / meta.max_sweep_rate
        for sensor, meta in zip(sensors, _each(metadata), strict=True)
        if meta.max_sweep_rate
    )
    if transit_s > measuring_s and not (config.update_rate or sensors[0].frame_rate):
        # Frames would queue for the link, and nobody could tell how old one is.
        config.update_rate = 1 / (transit_s + measuring_s)
        metadata = client.setup_session(config)
    return metadata, transit_s


def _address(settings: RadarSettings) -> dict[str, Any]:
    if settings.ip_address:
        return {"ip_address": settings.ip_address, "tcp_port": settings.tcp_port}
    if settings.usb_device:
        return {"usb_device": settings.usb_device == "any" or settings.usb_device}
    return {"serial_port": settings.serial_port, "override_baudrate": settings.baudrate or None}


def _advice(error: Exception, settings: RadarSettings) -> str:
    cause = " ".join(str(error).split()) or type(error).__name__
    place = settings.ip_address or (not settings.usb_device and settings.serial_port) or "USB"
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


def _profile(
    config: a121.SessionConfig, metadata: Any, results: Any, transit_s: float = 0.0
) -> RangeProfile | Degraded:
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
        transit_ns=round(transit_s * NS),
    )


def _paced(frames: Iterator[RangeProfile | Degraded]) -> Iterator[RangeProfile | Degraded]:
    previous_ns = None
    for frame in frames:
        if isinstance(frame, RangeProfile):
            gap_s = (frame.stamp_ns - (previous_ns or frame.stamp_ns)) / NS
            time.sleep(np.clip(gap_s, 0, 1))
            previous_ns = frame.stamp_ns
        yield frame
