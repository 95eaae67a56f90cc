import errno
import json
import os
from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from acconeer.exptool import a121
from fake_radar import PERIOD_MS, FakeRadar

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.scene.echoes import detect_echoes
from transperceive_ros.core.settings import EchoSettings, RadarSettings, Settings
from transperceive_ros.sensors import acconeer
from transperceive_ros.sensors.stream import Degraded


@pytest.fixture
def radar(tmp_path):
    fake = FakeRadar(tmp_path / "ttyUSB0")
    yield fake
    if fake.port.is_symlink():
        fake.unplug()


def frames(count, config=None, **settings):
    with closing(
        acconeer.stream(RadarSettings(**settings), config or acconeer.default_config())
    ) as stream:
        return list(islice(stream, count))


def test_serial_frames_have_the_papers_range_the_sensors_ticks_and_the_echo(radar):
    first, second = frames(2, serial_port=str(radar.port))
    assert first.range_m[[0, 199, 200, -1]] == pytest.approx([0.3, 12.251, 0.01, 0.03], abs=1e-3)
    assert second.stamp_ns - first.stamp_ns == PERIOD_MS * 1_000_000
    assert [echo.range_m for echo in detect_echoes(first, EchoSettings())] == pytest.approx(
        [1.5], abs=0.005
    )
    assert first.amplitude[:200].max() == pytest.approx(300, rel=0.05), (
        "a complex mean would cancel"
    )


def test_tcp():
    radar = FakeRadar(range_m=2.2)
    (frame,) = frames(1, ip_address="127.0.0.1", tcp_port=radar.tcp_port)
    radar.unplug()
    assert frame.range_m[frame.amplitude[:200].argmax()] == pytest.approx(2.2, abs=0.03)


@pytest.mark.parametrize(
    ("flag", "advice", "setups"),
    [
        ("data_saturated", "receiver_gain", 1),
        ("calibration_needed", "recalibrating", 2),
        ("frame_delayed", "frame rate", 1),
    ],
)
def test_flags_are_honoured(radar, flag, advice, setups):
    radar.flags.append(flag)
    items = frames(4, serial_port=str(radar.port))
    (fault,) = (item for item in items if isinstance(item, Degraded))
    assert advice in fault.reason
    assert isinstance(items[0], Degraded) == (flag != "frame_delayed"), (
        "only a late frame is still good"
    )
    assert len(radar.setups) == setups


def test_unplugging_and_a_missing_port_give_advice(radar):
    stream = acconeer.stream(RadarSettings(serial_port=str(radar.port)), acconeer.default_config())
    next(stream)
    radar.unplug()
    with pytest.raises(UserError, match="check the cable"):
        list(stream)
    with pytest.raises(UserError, match=r"No radar at .*plug it in"):
        frames(1, serial_port=str(radar.port))


def test_a_silent_port_and_a_slow_board_give_advice_that_works(radar):
    radar.mute = True
    with pytest.raises(UserError, match="exploration-server firmware"):
        frames(1, serial_port=str(radar.port))
    radar.mute, radar.only_115200_baud = False, True
    with pytest.raises(UserError, match=r"radar\.baudrate 115200"):
        frames(1, serial_port=str(radar.port))
    radar.mute = False
    assert frames(1, serial_port=str(radar.port), baudrate=115200)[0].plausible


def test_on_a_slow_link_frames_are_short_never_queue_and_know_their_time_on_the_cable(radar):
    radar.baud = 115200
    config = acconeer.chosen_config(Settings().updated({"radar.baudrate": 115200}))
    for chosen, far_m, transit_s in ((config, 5.23, 0.1), (None, 12.25, 0.22)):
        (frame,) = frames(1, chosen, serial_port=str(radar.port), baudrate=115200)
        assert frame.range_m.max() == pytest.approx(far_m, abs=0.01)
        assert frame.transit_ns / 1e9 == pytest.approx(transit_s, abs=0.01)
        assert radar.period_ms / 1000 > frame.transit_ns / 1e9


@pytest.fixture
def attached(radar, monkeypatch):
    """The radar is the one serial device that the SDK lists."""
    listed = [SimpleNamespace(port=str(radar.port), name="XE125")]
    monkeypatch.setattr(acconeer.comm_devices, "get_serial_devices", lambda: listed)
    monkeypatch.setattr(acconeer.comm_devices, "get_usb_devices", lambda **_: [])
    return listed


def test_a_radar_that_is_searched_for_takes_its_baud_rate_and_is_named_in_faults(radar, attached):
    radar.only_115200_baud = True
    assert frames(1, baudrate=115200)[0].plausible
    radar.mute = True
    with pytest.raises(UserError, match=f"{radar.port} does not answer.*firmware"):
        frames(1)
    attached[0].name = None
    with pytest.raises(UserError, match=f"No radar found.*one of {radar.port}"):
        frames(1)


def test_a_denied_port_names_the_group(radar, attached, monkeypatch):
    def deny(path, *arguments, real=os.open, **options):  # root may open any file
        if path == str(radar.port):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
        return real(path, *arguments, **options)

    monkeypatch.setattr(os, "open", deny)
    with pytest.raises(UserError, match="dialout"):
        frames(1)


def test_a_corrupt_frame_ends_the_connection_and_gives_no_profile(radar):
    radar.flags.append("corrupt")
    with pytest.raises(UserError, match="check the cable"):
        frames(1, serial_port=str(radar.port))


@pytest.mark.parametrize("wrap", [lambda config: config, a121.SessionConfig])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_exploration_tools_json_is_read(tmp_path, wrap, encoding):
    (tmp_path / "c.json").write_text(wrap(a121.SensorConfig(num_points=77)).to_json(), encoding)
    assert acconeer.load_config(str(tmp_path / "c.json")).sensor_config.num_points == 77


def test_a_configuration_that_the_sensor_would_refuse_is_refused_first(tmp_path):
    saved = json.loads(acconeer.default_config().to_json())
    saved["groups"][0]["1"]["subsweeps"][0]["num_points"] = 400
    (tmp_path / "c.json").write_text(json.dumps(saved))
    with pytest.raises(UserError, match="not a usable radar configuration"):
        acconeer.load_config(str(tmp_path / "c.json"))


def test_a_recording_plays_in_place_of_a_sensor(tmp_path):
    with a121.Client.open(mock=True) as client, a121.H5Recorder(tmp_path / "r.h5", client):
        client.setup_session(a121.SensorConfig(start_point=100, num_points=100, step_length=4))
        client.start_session()
        recorded = [np.abs(client.get_next().frame).mean(0) for _ in range(3)]
        client.stop_session()
    played = frames(9, recording=str(tmp_path / "r.h5"))
    np.testing.assert_allclose([frame.amplitude for frame in played], recorded, rtol=1e-5)
