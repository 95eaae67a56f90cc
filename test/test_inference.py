from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.core import images
from transperceive_ros.core.camera import Camera
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import InferenceSettings, NetworkSettings
from transperceive_ros.inference import backbone, sessions
from transperceive_ros.inference.model_file import load_model
from transperceive_ros.inference.predictors import GlassFormer, Modest, network_input

COLOUR = images.read_colour(RECORDING / "color" / "04.jpg")
CPU = InferenceSettings(device="cpu")
HAS_CUDA = sessions.CUDA in onnxruntime.get_available_providers()


def test_int8_features_point_the_same_way_as_float_ones():
    weights, size = backbone.read_weights(backbone.fetch_weights()), (224, 140)
    exact, rounded = (
        sessions.open_session(backbone.build_graph(weights, size, int8), CPU).run(
            None, {"image": network_input(COLOUR, size)[None]}
        )[0][0]
        for int8 in (False, True)
    )
    cosines = (
        (exact * rounded).sum(0) / np.linalg.norm(exact, axis=0) / np.linalg.norm(rounded, axis=0)
    )
    assert cosines.shape == (10, 16)
    assert cosines.mean() > 0.98


def test_in_the_dark_glassformer_follows_the_prior():
    prior = np.zeros(COLOUR.shape[:2], np.uint8)
    prior[:250, 200:440] = 255
    dark = np.random.default_rng(0).normal(3, 6, COLOUR.shape).clip(0, 255).astype(np.uint8)
    guided = GlassFormer(NetworkSettings(), CPU)(dark, prior) >= 128
    assert guided[prior > 0].mean() > 0.8
    assert guided[prior == 0].mean() < 0.4


def test_modests_depth_scales_with_the_focal_length():
    network, wide = Modest(NetworkSettings(), CPU), Camera.from_fov(640, 360, 80)
    ratio = network(COLOUR, replace(wide, fx=2 * wide.fx)).depth_m / network(COLOUR, wide).depth_m
    np.testing.assert_allclose(ratio, 2, rtol=1e-5)


def test_a_wrong_model_is_refused(tmp_path):
    shipped, path = load_model("modest"), tmp_path / "m.onnx"
    shipped.save(path)
    assert load_model("modest", str(path)).card == shipped.card
    with pytest.raises(UserError, match="is a modest model"):
        load_model("glassformer", str(path))
    replace(shipped, card=replace(shipped.card, format_version=99)).save(path)
    with pytest.raises(UserError, match="format version 99"):
        load_model("modest", str(path))
    path.write_bytes(shipped.graph[:1000])
    with pytest.raises(UserError, match="not a sound"):
        load_model("modest", str(path))


def test_cuda_is_used_if_asked_for_and_never_silently_replaced():
    if not HAS_CUDA:
        with pytest.raises(UserError, match="cannot use CUDA"):
            sessions.choose_provider("cuda")
        assert sessions.choose_provider("auto") == sessions.CPU
        return
    masks = [
        GlassFormer(NetworkSettings(), InferenceSettings(device=device))(COLOUR, None) >= 128
        for device in ("cpu", "cuda")
    ]
    assert (masks[0] == masks[1]).mean() > 0.97
