import shutil
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
import torch
from scenes import doorway, frame, network_sees, pose, wall

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.core import images
from transperceive_ros.core.settings import Settings
from transperceive_ros.inference.model_file import load_model
from transperceive_ros.inference.predictors import GlassFormer
from transperceive_ros.networks.adapted import Adapted, gist, restored
from transperceive_ros.networks.glassformer import GlassFormerHead
from transperceive_ros.networks.glassformer_v1 import GlassFormerHeadV1
from transperceive_ros.training import adapt
from transperceive_ros.training.self_labels import SelfLabeller

DOOR = [*doorway(2, 0.7), wall(5)]


def labels_from_aslant(echoes_over_time):
    labeller, at = SelfLabeller(Settings()), pose(y=-1.5, yaw_deg=45)
    for number, echoes in enumerate(echoes_over_time):
        labeller.learn(frame(DOOR, echoes, time_s=1 + number / 10, odometry=True))
    return labeller.labels(frame(DOOR, [], at, 5, odometry=True)), network_sees(
        wall(2, (-0.7, 0.7)), DOOR, at
    ) > 0


def test_a_pane_heard_head_on_is_labelled_in_a_view_where_it_is_silent():
    labels, truth = labels_from_aslant([[(2, 30)]] * 4)
    assert (labels[truth] == 255).mean() > 0.7
    assert truth[labels == 255].mean() > 0.99
    assert (labels == 0).mean() > 0.2
    assert truth[labels == 0].mean() < 0.01


def test_a_door_that_opened_is_not_labelled_glass():
    assert not (labels_from_aslant([[(2, 30)]] * 4 + [[]] * 14)[0] == 255).any()


@pytest.fixture
def brief(monkeypatch, tmp_path):
    """A small site and little rehearsal. On this site the floor is glass, as no model expects."""
    rehearsal = tmp_path / "rehearsal"
    rehearsal.mkdir()
    for path in images.files_in(adapt.REHEARSAL)[:20]:
        shutil.copy(path, rehearsal)
    monkeypatch.setattr(adapt, "REHEARSAL", rehearsal)
    monkeypatch.setattr(adapt, "TRAINING_VIEWS", 14)
    mask = np.zeros((360, 640), np.uint8)
    mask[230:] = 1
    for number in range(14, 22):
        images.write(
            tmp_path / "site" / "image" / f"{number}.jpg",
            images.read_colour(RECORDING / "color" / f"{number}.jpg"),
        )
        images.write(tmp_path / "site" / "mask" / f"{number}.png", mask)
    return tmp_path / "site"


def test_a_better_model_is_handed_over_and_keeps_what_it_knew(cli, brief, tmp_path, monkeypatch):
    monkeypatch.setattr(adapt, "RECIPE", replace(adapt.RECIPE, epochs=20))
    assert "before" in cli("adapt", brief, "--out", tmp_path / "site.onnx")
    model = load_model("glassformer", str(tmp_path / "site.onnx"))
    assert model.card.data.endswith("Adapted on site.")
    before, after = (safetensors.numpy.load(x.weights) for x in (load_model("glassformer"), model))
    changed = {x.split(".")[0] for x in before if (before[x] != after[f"site.{x}"]).any()}
    assert "classify" in changed
    assert not changed & {"attention", "edges"}, "the site has no priors to teach them"

    shipped, adapted = (
        GlassFormer(replace(Settings().glassformer, model=path), Settings().inference)
        for path in ("", str(tmp_path / "site.onnx"))
    )
    here = images.read_colour(brief / "image" / "16.jpg")
    assert adapted(here, None)[260:].mean() > 128 > shipped(here, None)[260:].mean()
    prior = np.zeros(here.shape[:2], np.uint8)
    prior[230:] = 100
    assert adapted(here, prior)[260:].mean() > 128, "a prior must not erase what it learnt"
    others = [images.read_colour(path) for path in images.files_in(adapt.REHEARSAL)[:5]]
    for elsewhere in (*others, others[0] // 40):
        np.testing.assert_allclose(adapted(elsewhere, None), shipped(elsewhere, None), atol=1)


@pytest.mark.parametrize("kind", [GlassFormerHead, GlassFormerHeadV1])
def test_each_site_of_a_model_that_was_adapted_twice_keeps_its_own_head(kind):
    torch.manual_seed(0)
    width, height = kind.INPUT_SIZE
    heads, places = (
        [kind().eval() for _ in range(3)],
        torch.randn(3, 1536, height // 14, width // 14),
    )
    twice = Adapted(heads[0], heads[1], gist(places[1:2]), 0.3)
    twice = Adapted(twice, heads[2], gist(places[2:]), 0.3)
    inputs = places, torch.zeros(3, height, width, 3), torch.zeros(3, height, width)
    answers = restored(twice.state_dict()).eval()(*inputs)
    for number, head in enumerate(heads):
        torch.testing.assert_close(answers[number], head(*inputs)[number])


def test_a_worse_model_is_not(cli, brief, tmp_path, monkeypatch):
    def call_everything_glass(head, *_):
        head.classify.bias.data += 100

    monkeypatch.setattr(adapt.loop, "train", call_everything_glass)
    assert "no better" in cli("adapt", brief, "--out", tmp_path / "site.onnx", fails=True)
    assert not (tmp_path / "site.onnx").exists()


def test_a_recording_without_radar_gives_no_labels(cli, tmp_path):
    folder = shutil.copytree(
        RECORDING, tmp_path / "drive", ignore=shutil.ignore_patterns("radar", "[12]?.*")
    )
    assert "record radar" in cli("adapt", folder, "--out", tmp_path / "site.onnx", fails=True)
