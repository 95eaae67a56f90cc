import re

import numpy as np
import pytest
import torch

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.settings import InferenceSettings, NetworkSettings
from transperceive_ros.inference.predictors import Modest
from transperceive_ros.networks import foreign, variants
from transperceive_ros.networks.paper_modest import DOMAINS, PaperModest
from transperceive_ros.training.paper_modest_loss import hybrid_loss

AUTHORS_NAMES = (
    (r"^encoder", "transformer_encoders"),
    (r"^reassemble(\.\d)\.conv", r"fusions\1.res_conv1.conv"),
    (r"^reassemble(\.\d)\.read", r"reassembles\1.read.project.0"),
    (r"^reassemble(\.\d)\.resample", r"reassembles\1.resample.conv2"),
    (r"^reassemble(\.\d)\.project", r"reassembles\1.resample.conv1"),
    (r"gates\.(\w+)\.recall", r"gate_conv_\1.conv"),
    (r"gates\.(\w+)\.weigh", r"gate_\1.gate_conv"),
    (r"gates\.(\w+)\.out", r"gate_\1.out_conv"),
    (r"attention\.(\w+)\.mlp", r"ca_\1.fc"),
    (r"attention\.(\w+)\.conv", r"sa_\1.conv1"),
    (r"^heads\.", "head_multiscale.head_"),
)


def test_an_imported_checkpoint_runs_as_published(cli, tmp_path):
    torch.manual_seed(0)
    network, saved = PaperModest(iterations=2, domain="syntodd").eval(), {}
    for name, tensor in network.state_dict().items():
        for pattern, replacement in AUTHORS_NAMES:
            name = re.sub(pattern, replacement, name)
        saved[name] = tensor
    for unused in ("fusions.0.res_conv2_seg.1.bias", "transformer_encoders.head.bias"):
        saved[unused] = torch.zeros(3)
    torch.save({"model_state_dict": saved, "optimizer_scratch_state_dict": {}}, tmp_path / "best.p")
    said = cli("import", tmp_path / "best.p", "--out", tmp_path / "m.onnx", "--iterations", 2)
    assert "background, desk, transparent" in said

    image = np.random.default_rng(0).integers(40, 200, (384, 384, 3), np.uint8)
    camera = Camera(384, 384, 613.96 * 0.6, 613.96 * 0.8, 192, 192)
    maps = Modest(NetworkSettings(model=str(tmp_path / "m.onnx")), InferenceSettings())(
        image, camera
    )
    with torch.no_grad():
        last = network.as_published(torch.from_numpy(image[None]))[-1][0]
    np.testing.assert_allclose(maps.depth_m, 3 * last["depth"][0, 0], atol=1e-4)
    scores = last["seg"][0]
    np.testing.assert_allclose(maps.logits, scores[2] - scores[:2].amax(0), atol=1e-4)

    del saved["fusions.2.sa_seg.conv1.weight"]
    with pytest.raises(UserError, match="1 tensors are missing"):
        foreign.authors_modest(saved, 3)


@pytest.mark.parametrize(
    "options",
    [{}, {"iterations": 1}, {"fusion": False}, {"tasks": ("depth",)}, {"tasks": ("seg",)}],
)
def test_every_ablation_predicts_at_four_scales_and_uses_all_its_weights(options):
    with torch.device("meta"):  # shapes and gradients' paths, with no arithmetic
        network = variants.create("modest", "paper", **options).train()
        predictions = network(torch.zeros(1, 384, 384, 3, dtype=torch.uint8))
    assert len(predictions) == options.get("iterations", 3)
    outputs = [x for scales in predictions for scale in scales for x in scale.values()]
    assert {x.shape[-1] for x in outputs} == {48, 96, 192, 384}
    sum(x.sum() for x in outputs).backward()
    assert all(parameter.grad is not None for parameter in network.parameters())
    assert [x.shape for x in network.answer(predictions[-1][0])] == [(1, 384, 384)] * 3


def test_the_hybrid_loss_masks_invalid_depth_and_weights_later_iterations_more():
    domain, classes = DOMAINS["clearpose"], torch.zeros(1, 16, 16, dtype=torch.uint8)
    log_depth = torch.full((1, 16, 16), np.log(1.65 / domain.focal_share))
    log_depth[:, :4], log_depth[:, 4:8] = torch.nan, 3
    shares = torch.full((2, 1, 1, 16, 16), 0.6, requires_grad=True)
    loss = hybrid_loss([[{"depth": share}] for share in shares], log_depth, classes, domain)
    assert loss.item() == pytest.approx(1.5 * 0.1**2, abs=1e-4)
    loss.backward()
    assert not shares.grad[..., :8, :].any()
    assert shares.grad[1].sum() == pytest.approx(2 * shares.grad[0].sum().item(), rel=0.01)


def test_an_option_that_a_variant_lacks_is_named():
    with pytest.raises(UserError, match="has no 'iterations'"):
        variants.create("glassformer", "default", iterations=2)
