"""`run`, `predict`, `demo` and `models`, as a user calls them."""

import json
import shutil

import cv2
import numpy as np
import pytest
from bags import demo_messages, read_bag, write_bag, write_ros1_bag
from rosbags.rosbag2 import StoragePlugin

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.core.settings import Settings
from transperceive_ros.messages import decode, topics
from transperceive_ros.pipeline import Pipeline

COLOUR, DEPTH = RECORDING / "color" / "04.jpg", RECORDING / "depth" / "04.png"


def lines_of(out):
    return [json.loads(line) for line in (out / "frames.jsonl").read_text().splitlines()]


@pytest.fixture
def run(cli, tmp_path_factory):
    def run(recording, *options, model="none"):
        out = tmp_path_factory.mktemp("out")
        cli("run", recording, "--out", out, "--model", model, *options)
        return lines_of(out)

    return run


@pytest.fixture
def folder(tmp_path):
    """The demo's first three frames."""
    later = shutil.ignore_patterns("0[3-9].*", "[12]?.*")
    return shutil.copytree(RECORDING, tmp_path / "Größe & <b>", ignore=later)


def test_the_demo_finds_the_wall_and_the_glassware(cli, tmp_path):
    assert cli("demo", "--out", tmp_path).strip() == str(tmp_path / "report.html")
    lines, true_m = lines_of(tmp_path), -np.loadtxt(RECORDING / "poses.txt")[:, 4]
    errors_m = abs([line["panes"][0]["distance_m"] for line in lines] - true_m)
    assert errors_m.max() < 0.05
    assert lines[4]["objects"] >= 2
    bag = read_bag(tmp_path / "bag")
    assert bag.keys() >= {topic.lstrip("/") for topic in topics.OUTPUTS}
    for topic in (name for name, kind in topics.OUTPUTS.items() if kind == topics.IMAGE):
        assert [stamp_ns / 1e9 for stamp_ns in bag[topic]] == [line["stamp"] for line in lines]
        assert {decode.pixels(message).shape[:2] for message in bag[topic].values()} == {(360, 640)}


def test_every_kind_of_bag_gives_the_same_result(run, tmp_path):
    messages = list(demo_messages(3))
    expected = run(mcap := write_bag(tmp_path / "mcap", messages))
    assert len(expected) == 3
    assert expected[-1]["panes"]
    sqlite = write_bag(tmp_path / "sqlite", messages, StoragePlugin.SQLITE3)
    assert run(sqlite) == run(next(sqlite.glob("*.db3"))) == expected
    assert run(write_ros1_bag(tmp_path / "old.bag", messages)) == expected
    (mcap / "metadata.yaml").unlink()
    assert run(mcap) == expected
    renamed = [
        ("robot/" + topic.replace("radar/", "acconeer/").replace("camera/camera", "head"), *rest)
        for topic, *rest in messages
    ]
    assert run(write_bag(tmp_path / "renamed", renamed)) == expected


def test_two_cameras_are_listed_and_can_be_chosen(cli, run, tmp_path):
    cameras = [Settings().updated({"camera.namespace": name}) for name in ("front", "rear")]
    bag = write_bag(
        tmp_path / "bag", [*demo_messages(1, cameras[0]), *demo_messages(2, cameras[1])]
    )
    assert "/front/color/image_raw, /rear/color/image_raw" in cli(
        "run", bag, "--out", tmp_path / "out", fails=True
    )
    assert len(run(bag, "--camera", "rear")) == 2


@pytest.mark.parametrize(
    ("missing", "blind"),
    [("radar", False), ("depth", True), ("camera_info", True), ("odom", False)],
)
def test_a_missing_input_is_noted_and_stops_nothing(run, tmp_path, missing, blind):
    bag = write_bag(
        tmp_path / "bag", [message for message in demo_messages(1) if missing not in message[0]]
    )
    (line,) = run(bag, model="glassformer")
    assert missing in " ".join(line["notes"])
    assert line["blind"] == blind
    assert line["glass_fraction"] > 0.1


@pytest.mark.parametrize(
    "style",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "# a title\n\n" + text.replace(" ", ", "),
    ],
)
def test_a_folders_tables_as_people_save_them(run, folder, style):
    expected = run(folder)
    for table in folder.rglob("*.txt"):
        table.write_text(style(table.read_text()), "utf-8", newline="")
    assert run(folder) == expected


def test_the_report_is_self_contained_and_keeps_names_as_text(cli, folder, tmp_path):
    cli("run", folder, "--out", tmp_path / "out", "--model", "none")
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "<h1>Größe &amp; &lt;b&gt;</h1>" in page
    assert "http:" not in page
    assert "https:" not in page
    assert "taken to sit at the colour camera" in page


def test_no_result_is_overwritten_unasked(cli, folder, tmp_path):
    arguments = ("run", folder, "--out", tmp_path / "out", "--model", "none")
    cli(*arguments)
    assert "--overwrite" in cli(*arguments, fails=True)
    cli(*arguments, "--overwrite")
    assert "another --out" in cli(
        "run", tmp_path / "out" / "bag", "--out", tmp_path / "out", "--overwrite", fails=True
    )
    assert len(read_bag(tmp_path / "out" / "bag")["depth/image"]) == 3


def test_ctrl_c_leaves_what_was_done_readable(cli, folder, tmp_path, monkeypatch):
    def process(pipeline, frame, stopwatch, real=Pipeline.process):
        if frame.stamp_ns > 1.3e9:
            raise KeyboardInterrupt
        return real(pipeline, frame, stopwatch)

    monkeypatch.setattr(Pipeline, "process", process)
    cli("run", folder, "--out", tmp_path / "out", "--model", "none", fails=True)
    assert (
        len(read_bag(tmp_path / "out" / "bag")["depth/image"])
        == len(lines_of(tmp_path / "out"))
        == 2
    )
    assert "stopped early" in (tmp_path / "out" / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone", "does not exist"),
        ("junk.mcap", "not a readable bag"),
        ("", "not a readable bag"),
        ("empty", "not a recording"),
    ],
)
def test_what_is_no_recording_is_refused_before_anything_is_written(cli, tmp_path, name, cause):
    (tmp_path / "junk.mcap").write_text("junk")
    (tmp_path / "empty").mkdir()
    assert cause in cli("run", tmp_path / name, "--out", tmp_path / "out", fails=True)
    assert not (tmp_path / "out").exists()


def test_the_real_realsense_recording(run, data):
    (line,) = run(data / "realsense")
    assert not any("depth" in note for note in line["notes"] if not note.startswith("Blind"))


@pytest.mark.parametrize("room", "0245")
def test_no_pane_in_the_real_glass_free_rooms(run, data, room):
    (line,) = run(data / "rooms" / room, model="glassformer")
    assert (line["blind"], line["panes"]) == (False, [])


def test_predict_takes_any_image_and_keeps_inputs_with_one_stem_apart(cli, tmp_path):
    bgr = cv2.imread(str(COLOUR))[:359, :639]
    forms = {"a": bgr, "b": np.dstack([bgr, bgr[..., 0]]), "c": bgr.astype(np.uint16) * 257}
    for name, image in forms.items():
        (tmp_path / name).mkdir()
        cv2.imwrite(str(tmp_path / name / "rgb.png"), image)
    cli("predict", *tmp_path.glob("*/rgb.png"), "--out", tmp_path / "out")
    masks = [
        cv2.imread(str(tmp_path / "out" / f"{name}_rgb_mask.png"), cv2.IMREAD_UNCHANGED)
        for name in forms
    ]
    assert masks[0].shape == (359, 639)
    assert (masks[0][40, 130], masks[0][300, 100]) == (255, 0)
    np.testing.assert_array_equal(masks, [masks[0]] * 3)


def test_predict_repairs_only_the_objects_depth(cli, tmp_path):
    arguments = ("predict", COLOUR, "--out", tmp_path, "--model", "modest", "--depth", DEPTH)
    assert "--intrinsics" in cli(*arguments, fails=True)
    cli(*arguments, "--intrinsics", "381.4,381.4,319.5,179.5")
    mask, repaired, measured = (
        cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        for path in (tmp_path / "04_mask.png", tmp_path / "04_depth.png", DEPTH)
    )
    np.testing.assert_array_equal(repaired[mask == 0], measured[mask == 0])
    assert 650 < np.median(repaired[mask > 0]) < 1100
    assert "exists" in cli(*arguments, "--intrinsics", "381,381,320,180", fails=True)


def test_models_carries_the_backbone_to_a_robot_and_notices_damage(cli, params, tmp_path):
    assert "checksum correct" in cli("models", "--to", tmp_path / "usb")
    carried = params({"inference.backbone_folder": tmp_path / "usb"})
    assert str(tmp_path / "usb") in cli("models", "--offline", *carried)
    (tmp_path / "usb" / "model.safetensors").write_bytes(b"cut short")
    assert "damaged" in cli("predict", COLOUR, "--out", tmp_path, *carried, fails=True)
