"""What release 0.1.0 stored. The values here are those that its own code gives."""

import hashlib

import numpy as np
import pytest
import torch

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import InferenceSettings, NetworkSettings
from transperceive_ros.inference.predictors import GlassFormer
from transperceive_ros.networks.glassformer_v1 import GlassFormerHeadV1
from transperceive_ros.networks.modest import ModestHeadV1
from transperceive_ros.training import checkpoint, recipes


def fingerprint(head):
    """Its tensors' names and order, and its answer with set weights to a set input."""
    rng, names = np.random.default_rng(0), " ".join(head.state_dict())
    for weights in head.parameters():
        weights.data = torch.tensor(rng.normal(0, 0.12, weights.shape), dtype=torch.float32)
    features = torch.tensor(rng.normal(0, 10, (1, 1536, 16, 22)), dtype=torch.float32)
    image, prior = torch.tensor(rng.integers(256, size=(1, 224, 308, 4))).split(3, 3)
    logits = head.eval()(features, image, prior[..., 0])
    return hashlib.sha1(names.encode()).hexdigest()[:8], logits[0, ::50, 70].tolist()


def test_the_first_head_computes_what_it_did():
    names, logits = fingerprint(GlassFormerHeadV1())
    assert names == "83f09a5a"
    assert logits == pytest.approx([0.2515, 0.0243, 0.1259], abs=1e-4)


def test_the_first_modest_head_computes_what_it_did():
    head, rng = ModestHeadV1().eval(), np.random.default_rng(0)
    for weights in head.parameters():
        weights.data = torch.tensor(rng.normal(0, 0.12, weights.shape), dtype=torch.float32)
    shapes = (1, 1536, 22, 35), (1, 308, 490, 3), (1, 154, 245)
    inputs = (torch.tensor(rng.uniform(0, 9, shape), dtype=torch.float32) for shape in shapes)
    maps = {name: x[0, 50, 70].item() for name, x in zip(head.OUTPUTS, head(*inputs), strict=True)}
    assert hashlib.sha1(" ".join(head.state_dict()).encode()).hexdigest()[:8] == "d4f83c27"
    assert maps == pytest.approx(
        {"logits": 1.4478, "seams": 1.8707, "log_depth": -0.0152, "rise": 0.0072}, abs=1e-4
    )


def test_a_run_of_format_version_1_resumes_and_exports(cli, assets, tmp_path, monkeypatch):
    cli("simulate", "dataset", "walls", "--assets", assets, "--out", tmp_path, "--scenes", 3)
    train = "train", "glassformer", tmp_path, "--epochs", 2, "--out", tmp_path / "run"

    def save_as_then_and_die(run, state):
        state["recipe"] |= {"variant": "default"}
        del state["recipe"]["views"]
        torch.save({"format_version": 1, **state}, run / checkpoint.FILE)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setitem(recipes.DEFAULT_RECIPES, "glassformer", recipes.Recipe("glassformer", "v1"))
        patch.setattr(checkpoint, "save", save_as_then_and_die)
        cli(*train, fails=True)
    assert cli(*train).count("val_iou") == 1

    cli("export", tmp_path / "run", "--out", tmp_path / "m.onnx")
    network = GlassFormer(NetworkSettings(model=str(tmp_path / "m.onnx")), InferenceSettings())
    assert network.card.input_size == (308, 224)
    assert network(images.read_colour(RECORDING / "color" / "04.jpg"), None).shape == (360, 640)


def test_a_checkpoint_of_a_later_format_is_refused(tmp_path):
    torch.save({"format_version": checkpoint.FORMAT_VERSION + 1}, tmp_path / checkpoint.FILE)
    with pytest.raises(UserError, match="upgrade"):
        checkpoint.load(tmp_path)
