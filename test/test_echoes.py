import json

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import RANGES_M, profile

from transperceive_ros.core.scene.echoes import detect_echoes
from transperceive_ros.core.settings import EchoSettings
from transperceive_ros.core.types import RangeProfile


def ranges(radar):
    return [echo.range_m for echo in detect_echoes(radar, EchoSettings())]


@settings(derandomize=True, deadline=None)
@given(st.floats(0.45, 12), st.floats(22, 65), st.integers(0, 999))
def test_an_echo_is_placed_within_a_third_of_a_bin(range_m, level_db, seed):
    assert ranges(profile((range_m, level_db), seed=seed)) == pytest.approx([range_m], abs=0.02)


def test_weak_echoes_are_found_beside_strong_ones():
    assert ranges(profile((1.5, 18), (3.0, 50), (3.45, 35), (9.0, 16))) == pytest.approx(
        [1.5, 3, 3.45, 9], abs=0.03
    )


@pytest.mark.parametrize("sweeps", [1, 3, 16])
def test_noise_and_leakage_give_nothing(sweeps):
    assert not any(ranges(profile((0.1, 60), seed=seed, sweeps=sweeps)) for seed in range(400))


def test_a_profile_without_noise_gives_its_echo_alone():
    amplitude = 500 * 0.5 ** ((2 * (RANGES_M - 2) / 0.19) ** 2)
    assert ranges(RangeProfile(0, RANGES_M, amplitude)) == pytest.approx([2], abs=0.002)


def echoes_in(cli, path):
    return [
        [echo["range_m"] for echo in json.loads(line)["echoes"]]
        for line in cli("radar", path, "--json").splitlines()
    ]


@pytest.mark.parametrize(
    ("name", "tank_m", "share"),
    [
        ("corner-reflector", 0, 1),
        ("distance-5to200_no_cr_cancel", 0, 1),
        ("medium_tank", 6, 1),
        ("large_tank", 15, 0.95),
    ],
)
def test_real_recordings_agree_with_the_vendor_within_5_cm(cli, data, name, tank_m, share):
    ours = echoes_in(cli, data / "radar" / f"{name}.h5")
    with h5py.File(next((data / "radar" / "expected").glob(f"{name}-*"))) as file:
        vendor = (
            tank_m - file["level"][:]
            if tank_m
            else np.array([each[0] for each in file["distances"]])
        )
    pairs = zip(ours, np.repeat(vendor, len(ours) // len(vendor)), strict=True)
    agree = [
        any(abs(found - range_m) < 0.05 for found in frame)
        for frame, range_m in pairs
        if np.isfinite(range_m)
    ]
    assert np.mean(agree) >= share


@pytest.mark.parametrize(
    ("name", "beyond_m"),
    [
        ("input", 0),
        ("distance-5to200_no_cr_cancel", 1),
        ("large_tank", 9),
        ("distance-200to400", 3),
    ],
)
def test_real_noise_gives_nothing(cli, data, name, beyond_m):
    frames = echoes_in(cli, data / "radar" / f"{name}.h5")
    assert frames
    assert not [found for frame in frames for found in frame if found > beyond_m]
