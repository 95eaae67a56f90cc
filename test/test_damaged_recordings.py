"""Bags as recorders leave them, and `doctor` on them."""

import shutil
import sqlite3
from contextlib import closing
from itertools import groupby

import numpy as np
import pytest
from bags import demo_messages, read_bag, write_bag
from rosbags.convert import convert
from rosbags.rosbag2 import StoragePlugin

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.inputs.frames import frames_of
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS
from transperceive_ros.messages import encode
from transperceive_ros.recordings.opening import open_recording

MESSAGES = list(demo_messages(12))
STAMPS_NS = sorted({stamp_ns for _, _, stamp_ns, _ in MESSAGES})


def read(path):
    recording = open_recording(path, Settings())
    return [
        frame.stamp_ns for frame in frames_of(recording.readings(), Settings())
    ], recording.notes


def data_file(bag):
    return next(file for file in bag.iterdir() if file.suffix != ".yaml")


@pytest.mark.parametrize("storage", StoragePlugin)
@pytest.mark.parametrize("metadata", ["kept", "lost", "empty"])
def test_a_bag_cut_off_by_a_power_loss_gives_what_is_there_and_says_so(tmp_path, storage, metadata):
    bag = write_bag(tmp_path / "bag", MESSAGES, storage).rename(tmp_path / "Büro #1?")
    file = data_file(bag)
    file.write_bytes(cut := file.read_bytes()[: file.stat().st_size * 7 // 10])
    if metadata != "kept":
        (bag / "metadata.yaml").write_text("")
    if metadata == "lost":
        (bag / "metadata.yaml").unlink()
    stamps_ns, notes = read(bag)
    assert 4 <= len(stamps_ns) < 12
    assert stamps_ns == STAMPS_NS[: len(stamps_ns)]
    assert "cut off" in notes[0]
    assert file.read_bytes() == cut


def test_an_sqlite_bag_reads_whole_under_any_name_and_with_its_log_unmerged(tmp_path):
    bag = write_bag(tmp_path / "bag", MESSAGES, StoragePlugin.SQLITE3).rename(tmp_path / "50% #1")
    assert read(bag) == (STAMPS_NS, [])
    assert list(tmp_path.iterdir()) == [bag]
    with closing(sqlite3.connect(data_file(bag))) as database:
        database.executescript(
            f"CREATE TEMP TABLE late AS SELECT * FROM messages WHERE timestamp > {STAMPS_NS[9]};"
            "DELETE FROM messages WHERE id IN (SELECT id FROM late); PRAGMA journal_mode = WAL;"
            "INSERT INTO messages SELECT * FROM late;"
        )
        shutil.copytree(bag, tmp_path / "after a crash")
    assert read(tmp_path / "after a crash")[0] == STAMPS_NS


def test_the_parts_of_a_split_bag_are_joined_even_if_the_last_is_empty(tmp_path):
    (tmp_path / "bag").mkdir()
    for number, (_, part) in enumerate(groupby(MESSAGES, lambda message: message[2])):
        data_file(write_bag(tmp_path / str(number), part)).rename(tmp_path / f"bag/b_{number}.mcap")
    (tmp_path / "bag/b_12.mcap").touch()
    assert read(tmp_path / "bag") == (
        STAMPS_NS,
        ["Nothing can be read of b_12.mcap, so it is left out."],
    )


@pytest.mark.parametrize("mode", ["file", "message"])
def test_a_compressed_bag_reads_with_and_without_its_metadata(tmp_path, mode):
    plain, bag = write_bag(tmp_path / "plain", MESSAGES), tmp_path / "packed"
    convert([plain], bag, "sqlite3", 8, "zstd", mode, None, None, (), (), (), ())
    assert read(bag) == (STAMPS_NS, [])
    (bag / "metadata.yaml").unlink()
    assert read(bag) == read(data_file(bag)) == (STAMPS_NS, [])


@pytest.mark.parametrize("storage", StoragePlugin)
def test_random_damage_is_survived_or_refused_in_words(tmp_path, storage):
    file = data_file(write_bag(tmp_path / "bag", demo_messages(2), storage))
    whole, rng = file.read_bytes(), np.random.default_rng(0)
    for _ in range(8):
        damaged = bytearray(whole[: rng.integers(len(whole) // 2, len(whole))])
        for place in rng.integers(len(damaged), size=4):
            damaged[place] ^= 0xFF
        file.write_bytes(damaged)
        try:
            assert set(read(file)[0]) <= set(STAMPS_NS)
        except UserError as error:
            assert ":" in str(error)


def test_one_unreadable_image_costs_one_frame(cli, tmp_path):
    messages = [
        (topic, kind, stamp_ns, fields | {"encoding": "bayer"})
        if topic.endswith("/color/image_raw") and stamp_ns == STAMPS_NS[1]
        else (topic, kind, stamp_ns, fields)
        for topic, kind, stamp_ns, fields in demo_messages(3)
    ]
    cli("run", write_bag(tmp_path / "bag", messages), "--out", tmp_path / "out", "--model", "none")
    assert len((tmp_path / "out/frames.jsonl").read_text().splitlines()) == 2
    assert "bayer" in (tmp_path / "out/report.html").read_text()


def test_a_disk_that_fills_up_leaves_a_readable_result(cli, tmp_path, monkeypatch):
    bag, usage = write_bag(tmp_path / "bag", demo_messages(4)), shutil.disk_usage(tmp_path)
    free = iter([10**9, 10**9, 10**6])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=next(free)))
    assert "nearly full" in cli("run", bag, "--out", tmp_path / "o", "--model", "none", fails=True)
    assert len(read_bag(tmp_path / "o/bag")["depth/image"]) == 2
    assert "stopped early" in (tmp_path / "o/report.html").read_text()


def test_doctor_gives_topics_rates_skew_and_missing_transforms(cli, tmp_path):
    def late(topic, kind, stamp_ns, fields):
        header = encode.header(stamp_ns - NS, "radar_link")
        return topic, kind, stamp_ns, fields | {"header": header} if "radar" in topic else fields

    report = cli("doctor", write_bag(tmp_path / "bag", (late(*each) for each in MESSAGES)))
    assert "/camera/camera/color/image_raw 5.0 Hz" in report
    assert "radar (/radar/range_profile) are about 0.9 s behind those of colour (/camera" in report
    sound = cli("doctor", write_bag(tmp_path / "sound", MESSAGES))
    assert "behind" not in sound
    assert "transform from 'camera_color_optical_frame' to 'radar_link'" in sound


def test_doctor_fails_on_a_recording_that_is_blind_throughout(cli, tmp_path):
    bag = write_bag(tmp_path / "bag", (each for each in MESSAGES if "info" not in each[0]))
    assert cli("doctor", bag, fails=True) == 1
