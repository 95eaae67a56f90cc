from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from scipy.ndimage import binary_erosion

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.images import shrunk
from transperceive_ros.core.settings import InferenceSettings, NetworkSettings
from transperceive_ros.inference import backbone, cuda_graphs, sessions
from transperceive_ros.inference.model_file import load_model
from transperceive_ros.inference.predictors import Backbone, GlassFormer, Modest

COLOUR = images.read_colour(RECORDING / "color" / "04.jpg")
CPU = InferenceSettings(device="cpu")
HAS_CUDA = sessions.CUDA in onnxruntime.get_available_providers()


@pytest.mark.parametrize(
    ("precision", "fused", "least"),
    [("int8", True, 0.98), ("fp16", True, 0.999), ("fp32", False, 0.9999)],
)
def test_features_point_the_same_way_in_every_form_of_the_backbone(precision, fused, least):
    weights, size = backbone.read_weights(backbone.fetch_weights()), (224, 140)
    exact, rounded = (
        sessions.Session(backbone.build_graph(weights, size, *form), CPU)(
            {"image": shrunk(COLOUR, size)[None]}
        )["features"][0]
        for form in (("fp32", True), (precision, fused))
    )
    cosines = (
        (exact * rounded).sum(0) / np.linalg.norm(exact, axis=0) / np.linalg.norm(rounded, axis=0)
    )
    assert cosines.shape == (10, 16)
    assert cosines.mean() > least


def test_late_blocks_thin_their_keys_on_large_images_and_leave_no_patch_out():
    assert backbone.attended_to(11, 16, 22) is None
    keys = [backbone.attended_to(block, 22, 36) for block in range(12)]
    assert keys[:6] == [None] * 6
    assert [len(each) - 1 for each in keys[6:]] == [396] * 3 + [198] * 3
    assert all(each[0] == 0 for each in keys[6:])
    assert np.union1d(keys[6], keys[7]).tolist() == list(range(22 * 36 + 1))


def test_in_the_dark_glassformer_follows_the_prior():
    prior = np.zeros(COLOUR.shape[:2], np.uint8)
    prior[:250, 200:440] = 255
    dark = np.random.default_rng(0).normal(3, 6, COLOUR.shape).clip(0, 255).astype(np.uint8)
    guided, unguided = GlassFormer(NetworkSettings(), CPU).with_each_prior(dark, [prior, None])
    assert np.median(guided[prior > 0]) >= 128 > np.percentile(unguided[prior > 0], 90)
    assert np.percentile(guided[prior == 0], 90) < 128


def test_the_dark_threshold_applies_to_dark_frames_alone(tmp_path):
    shipped, path = load_model("glassformer"), tmp_path / "m.onnx"

    def answers(dark_threshold):
        replace(shipped, card=replace(shipped.card, dark_threshold=dark_threshold)).save(path)
        network = GlassFormer(NetworkSettings(model=str(path)), CPU)
        return network(COLOUR, None), network(COLOUR // 16, None)

    (lit, dark), (strict_lit, strict_dark) = answers(None), answers(0.9)
    np.testing.assert_array_equal(strict_lit, lit)
    assert strict_dark.mean() < 0.7 * dark.mean()
    with pytest.raises(UserError, match="not a sound"):
        answers(1.5)


def test_modests_depth_scales_with_the_focal_length():
    network, wide = Modest(NetworkSettings(), CPU), Camera.from_fov(640, 360, 80)
    ratio = network(COLOUR, replace(wide, fx=2 * wide.fx)).depth_m / network(COLOUR, wide).depth_m
    np.testing.assert_allclose(ratio, 2, rtol=1e-5)


def test_sensor_depth_takes_nothing_from_within_the_mask_and_leaves_monocular_depth_alone():
    network, depth_m = Modest(NetworkSettings(), CPU), images.read_depth(RECORDING / "depth/04.png")
    alone, informed = network(COLOUR, None), network(COLOUR, None, depth_m)
    np.testing.assert_array_equal(informed.depth_m, alone.depth_m)
    within = binary_erosion(alone.logits > 0, iterations=6)
    assert within.sum() > 500
    assert (informed.logits[within] > 0).all()
    assert (informed.logits - alone.logits).max() > 0.5


def test_a_window_gives_what_that_part_of_the_image_would_by_itself():
    network, window = Modest(NetworkSettings(), CPU), np.s_[100:352, 200:592]
    camera = Camera.from_fov(640, 360, 80)
    within = network(COLOUR, camera, None, window)
    alone = network(COLOUR[window], replace(camera, width=392, height=252))
    for name in ("logits", "rise", "behind", "depth_m"):
        np.testing.assert_array_equal(getattr(within, name)[window], getattr(alone, name))
    assert (within.logits[:100] < 0).all()


def test_an_odd_size_goes_through_both_networks():
    odd = np.pad(COLOUR, ((0, 119), (0, 1), (0, 0)))
    assert GlassFormer(NetworkSettings(), CPU)(odd, odd[..., 0]).shape == (479, 641)
    assert Modest(NetworkSettings(), CPU)(odd, None).logits.shape == (479, 641)


def test_networks_whose_inputs_agree_share_one_backbone_pass():
    first, second = (Backbone.shared((56, 42), CPU) for _ in range(2))
    image = shrunk(COLOUR, (56, 42))
    assert first(image) is second(image.copy())
    assert not np.array_equal(first(image).numpy(), second(255 - image).numpy())


def test_tensorrt_keeps_the_engines_of_each_model_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for model in (b"one", b"another", b"one"):
        (_, options), (rest, _) = sessions.provider_chain(sessions.TENSORRT, model)
        assert options["trt_engine_cache_path"].startswith(str(tmp_path))
        assert rest == sessions.CUDA
    assert len(list(tmp_path.glob("transperceive/*"))) == 2


def test_a_wrong_model_is_refused(tmp_path):
    shipped, path = load_model("modest"), tmp_path / "m.onnx"
    shipped.save(path)
    assert load_model("modest", str(path)).card == shipped.card
    with pytest.raises(UserError, match="is a modest model"):
        load_model("glassformer", str(path))
    replace(shipped, card=replace(shipped.card, format_version=99)).save(path)
    with pytest.raises(UserError, match="format version 99"):
        load_model("modest", str(path))
    for card in ({"data": "x" * 70_000}, {"input_size": (4096, 308)}):
        replace(shipped, card=replace(shipped.card, **card)).save(path)
        with pytest.raises(UserError, match="over"):
            load_model("modest", str(path))
    path.write_bytes(shipped.graph[:1000])
    with pytest.raises(UserError, match="not a sound"):
        load_model("modest", str(path))


@pytest.mark.parametrize("network", ["glassformer", "modest"])
def test_the_heads_give_the_same_answers_in_the_operator_set_that_cuda_gets(network):
    graph, rng = load_model(network).graph, np.random.default_rng(0)
    lowered = cuda_graphs.at_opset_18(graph)
    assert onnx.load_from_string(lowered).opset_import[0].version == 18
    inputs = {
        each.name: rng.uniform(0, 3, each.shape).astype("u1" if "uint8" in each.type else "f4")
        for each in onnxruntime.InferenceSession(graph).get_inputs()
    }
    expected, got = (sessions.Session(each, CPU)(inputs) for each in (graph, lowered))
    for name in expected:
        np.testing.assert_allclose(got[name], expected[name], atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("network", [GlassFormer, Modest])
def test_the_heads_give_the_same_masks_with_the_half_precision_weights_that_cuda_gets(
    network, tmp_path
):
    model = load_model(network.NAME)
    half = cuda_graphs.at_opset_18(cuda_graphs.in_fp16(model.graph))
    assert len(half) < 0.65 * len(model.graph)
    replace(model, graph=half).save(tmp_path / "half.onnx")
    answers = (
        network(NetworkSettings(model=x), CPU)(COLOUR, None)
        for x in ("", str(tmp_path / "half.onnx"))
    )
    full, halved = (x.logits > 0 if network is Modest else x >= 128 for x in answers)
    assert (full & halved).sum() > 0.99 * (full | halved).sum()


@pytest.mark.skipif(HAS_CUDA, reason="needs a runtime without CUDA")
def test_cuda_is_never_silently_replaced():
    with pytest.raises(UserError, match="cannot use it"):
        sessions.choose_provider("cuda")
    assert sessions.choose_provider("auto") == sessions.CPU


@pytest.mark.skipif(not HAS_CUDA, reason="needs CUDA")
def test_cuda_gives_the_processors_mask():
    masks = [
        GlassFormer(NetworkSettings(), InferenceSettings(device=device))(COLOUR, None) >= 128
        for device in ("cpu", "cuda")
    ]
    assert (masks[0] == masks[1]).mean() > 0.97
