"""From rendering to a model file that runs, on a few images."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import torch

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.settings import InferenceSettings, NetworkSettings
from transperceive_ros.evaluation import datasets
from transperceive_ros.inference.model_file import SHIPPED, load_model
from transperceive_ros.inference.predictors import GlassFormer
from transperceive_ros.networks.glassformer import GlassFormerHead
from transperceive_ros.training import checkpoint, losses
from transperceive_ros.training.features import Tensors
from transperceive_ros.training.muon import Muon
from transperceive_ros.training.recipes import Recipe, all_but, start_from


def simulate(cli, kind, assets, out, scenes):
    for split in ("train", "val"):
        options = ("--out", out, "--split", split, "--scenes", scenes)
        cli("simulate", "dataset", kind, "--assets", assets, *options)
    return out


def test_a_killed_run_resumes_to_the_same_weights_and_exports(
    cli, params, assets, tmp_path, monkeypatch
):
    data = simulate(cli, "walls", assets, tmp_path / "data", 6)
    train = ("train", "glassformer", data, "--epochs", 12, "--cache", tmp_path / "cache", "--out")
    cli(*train, tmp_path / "whole")

    def save_then_die(run, state, save=checkpoint.save):
        save(run, state)
        if len(state["history"]) == 5:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "save", save_then_die)
        cli(*train, tmp_path / "killed", fails=True)
    assert cli(*train, tmp_path / "killed").count("val_iou") == 7
    whole, resumed = (checkpoint.load(tmp_path / name) for name in ("whole", "killed"))
    torch.testing.assert_close(resumed["network"], whole["network"])
    assert whole["history"][-1]["loss"] < 0.8 * whole["history"][0]["loss"]
    assert "other data or options" in cli(*train, tmp_path / "whole", "--epochs", 3, fails=True)

    cli("export", tmp_path / "whole", "--out", tmp_path / "m.onnx")
    assert b"transperceive_ros/networks" not in (tmp_path / "m.onnx").read_bytes()
    options = (
        "--page",
        tmp_path / "worst.html",
        *params({"glassformer.model": tmp_path / "m.onnx"}),
    )
    scores = json.loads(cli("eval", "masks", "glassformer", data / "val", *options))
    assert scores["all"]["images_with_glass"] + scores["all"]["images_without"] == 6
    assert (tmp_path / "worst.html").read_text().count("<img") == 6


def test_features_of_another_form_of_the_backbone_are_not_reused(tmp_path):
    examples = datasets.negatives(RECORDING / "color")[:1]

    def features(precision):
        tensors = Tensors(examples, GlassFormerHead, sensor_dropout=0, augment=False)
        tensors.cache_features(tmp_path, InferenceSettings(precision=precision))
        return tensors[0]["features"]

    assert not features("int8").equal(features("fp32"))
    assert features("int8").shape == (11, 16, 1536)
    assert len(list(tmp_path.rglob("*.npy"))) == 2


def test_a_network_trained_without_priors_is_not_upset_by_one(cli, assets, tmp_path):
    data = simulate(cli, "walls", assets, tmp_path / "data", 2)
    cli("train", "glassformer", data, "--epochs", 2, "--no-sensors", "--out", tmp_path / "run")
    cli("export", tmp_path / "run", "--out", tmp_path / "m.onnx")
    network = GlassFormer(NetworkSettings(model=str(tmp_path / "m.onnx")), InferenceSettings())
    colour = datasets.labelled(data / "val")[0].colour()
    np.testing.assert_array_equal(*network.with_each_prior(colour, [None, colour[..., 0]]))


@pytest.mark.parametrize("shape", [(16, 4, 3, 3), (36, 16)])
def test_muon_steps_as_far_in_faint_directions_as_in_strong_ones(shape):
    torch.manual_seed(0)
    weights, bias = torch.zeros(shape, requires_grad=True), torch.zeros(3, requires_grad=True)
    left, _, right = torch.linalg.svd(torch.randn(shape).flatten(1), full_matrices=False)
    weights.grad = (left * torch.logspace(0, -2, 16) @ right).reshape(shape)
    bias.grad = torch.ones(3)
    Muon([weights, bias], 0.1).step()
    steps = -(left.T @ weights.detach().flatten(1) @ right.T).diag()
    assert 0.5 * steps.max() < steps.min()
    torch.testing.assert_close(bias.detach(), torch.full((3,), -0.1))


def test_tabletop_scenes_have_glassware_with_depth_and_train_modest(cli, assets, tmp_path):
    cli("simulate", "dataset", "tabletop", "--assets", assets, "--out", tmp_path, "--scenes", 1)
    (tmp_path / "val").symlink_to("train")
    for example in datasets.labelled(tmp_path / "train"):
        glass = example.labels((392, 252)) == 255
        assert 0.1 < np.median(example.depth_m()[glass]) < 1.6
        assert 0 < np.median(example.height_m()[glass]) < 0.3
        np.testing.assert_array_equal(example.instances() > 0, glass)
        entry_m, exit_m = (each[glass] - example.depth_m()[glass] for each in example.envelope_m())
        assert np.nanpercentile(entry_m, 90) < 0.005 < np.nanmedian(exit_m) < 0.2
        layout, rays = example.layout(), example.camera().rays
        for number, box in enumerate(layout.boxes, start=1):
            own = example.instances() == number
            points = rays[own] * example.depth_m()[own, None]
            in_box = poses.apply(poses.invert(box.pose) @ layout.world_from_optical, points)
            assert (abs(in_box) < box.size_m / 2 + 0.005).all()
    cli("simulate", "dataset", "rooms", "--assets", assets, "--out", tmp_path, "--scenes", 1)
    room = datasets.labelled(tmp_path / "train")[0]
    assert np.isfinite(room.sensor_depth_m()).any()
    assert not room.labels((8, 8)).any()
    cli("train", "modest", tmp_path, "--epochs", 8, "--views", 2, "--out", tmp_path / "run")
    state = checkpoint.load(tmp_path / "run")
    assert state["history"][-1]["loss"] < 0.8 * state["history"][0]["loss"]


def test_unlabelled_pixels_and_invalid_depth_take_no_part_in_the_loss():
    logits = torch.randn(1, 16, 16, requires_grad=True)
    labels = torch.full((1, 16, 16), 255, dtype=torch.uint8)
    labels[:, :8], truth = images.UNLABELLED, torch.zeros(1, 16, 16)
    truth[:, :8] = torch.nan
    (losses.mask_loss(logits, labels) + losses.depth_loss(logits, truth)).backward()
    assert not logits.grad[:, :8].any()
    assert logits.grad[:, 8:].all()


def test_two_processes_share_a_run(cli, assets, tmp_path):
    data = simulate(cli, "walls", assets, tmp_path / "data", 16)
    script = tmp_path / "command.py"
    script.write_text("from transperceive_ros.cli.main import main\nmain()")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    arguments = ["train", "glassformer", data, "--epochs=2", "--views=2", "--out", tmp_path / "run"]
    subprocess.run(
        [*torchrun, script, *arguments], check=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    )
    assert checkpoint.load(tmp_path / "run")["steps"] == 2, "each took half of the two batches"
    assert (tmp_path / "run" / "curves.png").is_file()


def test_a_run_starts_from_a_models_head_and_refuses_another_kind():
    head, shipped = Recipe("modest").new_network(), load_model("modest")
    start_from(head, "modest", SHIPPED / "modest.onnx")
    for name, tensor in safetensors.torch.load(shipped.weights).items():
        assert torch.equal(head.state_dict()[name], tensor)
    with pytest.raises(UserError, match="another head"):
        start_from(
            Recipe("modest", options={"width": 8}).new_network(), "modest", SHIPPED / "modest.onnx"
        )


def test_a_modest_that_learns_only_the_shape_keeps_its_mask():
    head, shown = Recipe("modest").new_network(), torch.randint(256, (1, 308, 490, 3))
    frozen = all_but(head, ["refine.shape"])
    for name in frozen:
        head.get_submodule(name).requires_grad_(False)
    learning = {name for name, each in head.named_parameters() if each.requires_grad}
    assert learning == {f"refine.shape.{name}" for name, _ in head.refine.shape.named_parameters()}

    inputs = torch.randn(1, 1536, 22, 35), shown, torch.rand(1, 154, 245)
    before = head.eval()(*inputs)
    head.refine.shape[-1].bias.data += 1
    same = [torch.equal(*pair) for pair in zip(before, head(*inputs), strict=True)]
    assert same == [name in ("log_depth", "logits") for name in head.OUTPUTS]
    with pytest.raises(UserError, match="no such part"):
        all_but(head, ["shape"])


def test_scaling_the_logits_scales_the_whole_answer():
    head, image = GlassFormerHead().eval(), torch.randint(256, (1, 154, 224, 3))
    inputs = torch.randn(1, 1536, 11, 16), image, image[..., 0]
    before = head(*inputs)
    head.scale_logits(1.5)
    torch.testing.assert_close(head(*inputs), 1.5 * before)


def test_a_narrow_doorway_called_glass_costs_nearly_as_much_as_a_wide_one():
    narrow, wide, none = torch.zeros(3, 1, 20, 100, dtype=torch.bool)
    narrow[..., :8], wide[..., :60] = True, True
    logits = torch.full((1, 20, 100), 2.0)
    assert losses.opening_loss(logits, narrow) > 0.85 * losses.opening_loss(logits, wide) > 0
    assert losses.opening_loss(logits, none) == 0
