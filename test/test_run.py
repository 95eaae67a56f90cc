"""`run`, `predict`, `demo` and `models`, as a user calls them."""

import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import closing

import cv2
import numpy as np
import pytest
from bags import demo_messages, pixels, read_bag, write_bag, write_ros1_bag
from rosbags.rosbag2 import StoragePlugin

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass import map_file
from transperceive_ros.core.inputs.readings import Link
from transperceive_ros.core.settings import Settings
from transperceive_ros.messages import encode, topics
from transperceive_ros.pipeline import Pipeline
from transperceive_ros.recordings.bag_writer import BagWriter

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
    assert bag.keys() >= {topic.lstrip("/") for topic in topics.OUTPUTS} - {"glass/merged_map"}
    for topic in (name for name, kind in topics.OUTPUTS.items() if kind == topics.IMAGE):
        assert [stamp_ns / 1e9 for stamp_ns in bag[topic]] == [line["stamp"] for line in lines]
        assert {pixels(message).shape[:2] for message in bag[topic].values()} == {(360, 640)}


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


def test_topics_and_a_rate_make_the_result_smaller_and_its_size_is_foretold(folder, tmp_path):
    def run(name, *options):
        program = "from transperceive_ros.cli.main import main; main()"
        command = ["run", folder, "--out", tmp_path / name, "--model", "none", *options]
        return subprocess.run(
            [sys.executable, "-c", program, *command], capture_output=True, text=True
        ).stderr

    size, unit = re.search(r"about ([\d.]+) (.B) for 3 frames", run("all")).groups()
    written = sum(each.stat().st_size for each in (tmp_path / "all" / "bag").iterdir())
    assert float(size) * {"kB": 1e3, "MB": 1e6}[unit] == pytest.approx(written, rel=0.2)

    assert "for 2 frames" in run("few", "--topics", "/markers, glass/ob*", "--rate", "2.5")
    bag = read_bag(tmp_path / "few" / "bag")
    assert {x.lstrip("/") for x in bag} == {"markers", "glass/obstacles", "tf", "diagnostics"}
    assert [line["stamp"] for line in lines_of(tmp_path / "few")] == [1, 1.4]

    assert "choose from" in run("none", "--topics", "glas/*")
    assert not (tmp_path / "none").exists()


def at_the_third_frame(act, monkeypatch):
    def join(pipeline, result, *rest, real=Pipeline._join):
        if result.frame.stamp_ns > 1.3e9:
            act()
        return real(pipeline, result, *rest)

    monkeypatch.setattr(Pipeline, "_join", join)


def test_ctrl_c_leaves_what_was_done_readable(cli, folder, tmp_path, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    at_the_third_frame(interrupt, monkeypatch)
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


def test_run_writes_a_map_that_the_next_run_starts_from(cli, run, params, tmp_path):
    cli(
        "run",
        write_bag(tmp_path / "bag", demo_messages(6)),
        "--out",
        tmp_path / "o",
        "--model",
        "none",
    )
    path = tmp_path / "o" / "map" / "glass.yaml"
    (wall,) = map_file.load(Settings().updated({"map.file": str(path)})).walls
    assert wall.edges[..., 0] == pytest.approx(0, abs=0.08)
    assert "The whole drive from above" in (tmp_path / "o" / "report.html").read_text("utf-8")
    deaf = write_bag(tmp_path / "deaf", (x for x in demo_messages(1) if "radar" not in x[0]))
    assert not run(deaf)[0]["panes"]
    assert "memory" in run(deaf, *params({"map.file": path}))[0]["panes"][0]["evidence"]


def test_another_robots_topics_and_a_recorded_service_change_nothing(run, tmp_path):
    def mount(robot, ahead_m):
        pose = poses.OPTICAL_FROM_BODY @ poses.from_rpy((ahead_m, 0, -0.05))
        link = Link(None, "camera_color_optical_frame", "radar_link", pose)
        return f"{robot}/tf_static", topics.TF, 10**9, encode.transforms(link)

    ours = [mount("b", 0), *((f"b/{topic}", *rest) for topic, *rest in demo_messages(2))]
    theirs = [(f"a/{topic}", *rest) for topic, *rest in demo_messages(1) if "camera" not in topic]
    with closing(BagWriter(tmp_path / "both")) as bag:
        definition = {"msgdef": "bool data\n---\nbool success\n", "rihs01": "RIHS01_" + "0" * 64}
        bag._writer.add_connection(
            "/lamp/_service_event", "std_srvs/srv/SetBool_Event", **definition
        )
        for message in (*ours, *theirs, mount("a", 0.4), mount("c", 0.4)):
            bag.write(*message)
    assert run(tmp_path / "both") == run(write_bag(tmp_path / "ours", ours))


@pytest.mark.parametrize("kind", topics.TF_KINDS)
def test_a_ros_1_bags_tf_is_read(run, tmp_path, kind):
    link = Link(None, "camera_color_optical_frame", "radar_link", poses.OPTICAL_FROM_BODY)
    messages = [("tf_static", kind, 10**9, encode.transforms(link)), *demo_messages(1)]
    (line,) = run(write_ros1_bag(tmp_path / "old.bag", messages))
    assert not any("radar's mount" in note for note in line["notes"])


def test_a_frame_that_raises_and_a_bad_radar_file_cost_nothing_else(run, folder, monkeypatch):
    def find_panes(pipeline, frame, seconds, real=Pipeline._find_panes):
        return 1 / 0 if frame.stamp_ns == 10**9 else real(pipeline, frame, seconds)

    monkeypatch.setattr(Pipeline, "_find_panes", find_panes)
    (folder / "radar" / "02.txt").write_text("1 2\n" * 20000)
    second, third = run(folder)
    assert (bool(second["echoes"]), third["echoes"]) == (True, None)


def test_sigterm_closes_the_results(cli, folder, tmp_path, monkeypatch):
    at_the_third_frame(lambda: signal.raise_signal(signal.SIGTERM), monkeypatch)
    cli("run", folder, "--out", tmp_path / "out", "--model", "none", fails=True)
    assert len(read_bag(tmp_path / "out" / "bag")["depth/image"]) == 2
    assert (tmp_path / "out" / "map" / "glass.yaml").is_file()


def test_tables_may_have_headings_and_the_camera_matrix_a_fourth_row(run, folder):
    expected = run(folder)
    for name, headings in (("times.txt", "frame,seconds"), ("radar/01.txt", "range_m amplitude")):
        (folder / name).write_text(f"{headings}\n{(folder / name).read_text()}")
    padded = np.eye(4)
    padded[:3, :3] = np.loadtxt(folder / "K.txt")
    np.savetxt(folder / "K.txt", padded)
    assert run(folder) == expected


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("K.txt", "1525 0 1280 0 1525 720 0 0 1", "fit no 640x360 image"),
        ("K.txt", "0.6 0 0.5 0 1.06 0.5 0 0 1", "give them in pixels"),
        ("times.txt", "00 1700000000000\n01 1700000000200\n02 1700000000400", "give seconds"),
        ("times.txt", "00 -0.2\n01 0\n02 0.2", "negative"),
    ],
)
def test_a_table_in_other_units_is_refused_with_the_cause(cli, folder, name, text, cause):
    (folder / name).write_text(text)
    assert cause in cli("run", folder, "--out", folder / "out", fails=True)


def test_a_pose_that_is_none_is_left_out(run, folder):
    (folder / "poses.txt").write_text("00" + " 0" * 16)
    assert all(line["panes"] and "No odometry" in line["notes"][0] for line in run(folder))
