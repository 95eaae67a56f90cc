"""A rendered sweep over a table, through the shipped MODEST, the commands and the node."""

import json
from dataclasses import replace

import numpy as np
import pytest
from bags import pixels, read_bag

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.core import images
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import WHOLE
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS, Frame
from transperceive_ros.evaluation import datasets
from transperceive_ros.inference.object_finder import ObjectFinder
from transperceive_ros.inference.predictors import Modest
from transperceive_ros.simulation import sweeps
from transperceive_ros.simulation.generate import generate_scene

VIEWS = 4
NEAR_M = 0.05  # enough to catch a wrong frame or unit; test_tracking.py holds the precision


@pytest.fixture(scope="module")
def sweep(assets, tmp_path_factory):
    out = tmp_path_factory.mktemp("sweep")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sweeps, "VIEWS", VIEWS)
        generate_scene("sweeps", assets, out, "val", 1)
    return out / "val"


@pytest.fixture(scope="module")
def recording(sweep):
    folder, lines = sweep.with_name("recording"), []
    for number, example in enumerate(datasets.labelled(sweep)):
        images.write(folder / "color" / f"{number}.png", example.colour())
        depth = images.depth_to_millimetres(example.sensor_depth_m())
        images.write(folder / "depth" / f"{number}.png", depth)
        lines.append([number, *example.layout().world_from_optical.ravel()])
    np.savetxt(folder / "K.txt", sweeps.CAMERA.matrix)
    np.savetxt(folder / "poses.txt", lines, ["%d"] + ["%f"] * 16)
    return folder


def test_run_gives_the_same_boxes_in_its_lines_and_its_bag(cli, params, sweep, recording, tmp_path):
    cli("run", recording, "--out", tmp_path, *params({"glassformer.enabled": False}))
    last = json.loads((tmp_path / "frames.jsonl").read_text().splitlines()[-1])
    layout = datasets.labelled(sweep)[-1].layout()
    centres = poses.apply(
        layout.world_from_optical, np.array([each["centre_m"] for each in last["detections"]])
    )
    errors_m = [poses.length(centres - box.centre).min() for box in layout.boxes]
    assert np.median(errors_m) < NEAR_M

    bag = {topic: each[max(each)] for topic, each in read_bag(tmp_path / "bag").items()}
    for line, message in zip(last["detections"], bag["objects/detections"].detections, strict=True):
        size, centre = message.bbox.size, message.bbox.center.position
        assert message.id == str(line["id"])
        assert [size.x, size.y, size.z] == pytest.approx(line["size_m"], abs=1e-4)
        assert [centre.x, centre.y, centre.z] == pytest.approx(line["centre_m"], abs=1e-4)
        assert line["id"] in pixels(bag["objects/instances"])
    assert np.isfinite(pixels(bag["objects/depth"])).all()


def test_the_node_publishes_boxes_under_the_ids_of_its_instances(ros, recording):
    pytest.importorskip("vision_msgs")
    ros.listen("objects/detections", "objects/instances", "objects/markers")
    options = {"bag": recording, "rate": 0.05, "loop": True, "listeners": 1}
    ros.start("one_process", "modest_node", "replay_node", glassformer__enabled=False, **options)

    def with_boxes():
        found, instances = ros.by_stamp("objects/detections"), ros.by_stamp("objects/instances")
        return [(x, instances[ns]) for ns, x in found.items() if x.detections and ns in instances]

    found, instances = ros.wait(with_boxes)[0]
    assert found.header.frame_id == instances.header.frame_id
    assert {int(each.id) for each in found.detections} <= set(np.unique(pixels(instances)))
    assert all(0 < each.results[0].hypothesis.score <= 1 for each in found.detections)
    ros.wait(lambda: any(len(each.markers) > 2 for each in ros.heard["objects/markers"]))


def test_depth_never_finds_fewer_objects_than_colour_alone(cli, sweep):
    found = json.loads(cli("eval", "found", sweep))
    assert found.pop("objects") > VIEWS
    assert min(found.values()) == found["without_depth"] > 0.5


def test_a_close_look_follows_the_first_in_a_still_and_now_and_then_in_a_sequence(monkeypatch):
    finder, windows = ObjectFinder(Settings()), []
    frame = Frame(0, images.read_colour(RECORDING / "color/04.jpg"))

    def call(*arguments, real=Modest.__call__):
        windows.append(arguments[-1])
        return real(*arguments)

    monkeypatch.setattr(Modest, "__call__", call)
    for stamp_s in (0, 0, 0.1, 0.2, 0.3, 0.6, 2, 3, 4):
        maps = finder.look(replace(frame, stamp_ns=int(stamp_s * NS)), Settings(), monocular=True)
        assert np.isfinite(maps.depth_m).all()
        assert (maps.logits > 0).any()
    assert "".join("w" if x == WHOLE else "c" for x in windows) == "wc wc w w w wc w w wc".replace(
        " ", ""
    )


def test_tracks_are_scored_on_sweeps_alone(cli, assets, sweep, tmp_path):
    scores = json.loads(cli("eval", "tracks", sweep))
    assert scores["sequences"] == 1
    assert scores["all_views"]["centre_error_m"]["median"] < NEAR_M
    cli("simulate", "dataset", "rooms", "--assets", assets, "--out", tmp_path, "--scenes", 1)
    assert "has no pose" in cli("eval", "tracks", tmp_path / "train", fails=True)
