import re

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from scenes import CAMERA

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.glass.prior import paper_window
from transperceive_ros.core.images import shrunk
from transperceive_ros.core.settings import InferenceSettings, NetworkSettings
from transperceive_ros.inference.predictors import GlassFormer
from transperceive_ros.networks import foreign
from transperceive_ros.networks.paper_glassformer import PaperGlassFormer
from transperceive_ros.training import checkpoint

# A block's layers as `transformers` 4 and 5 name them.
LAYERS = {
    "query": ("attention.self.query", "attention.q_proj"),
    "key": ("attention.self.key", "attention.k_proj"),
    "value": ("attention.self.value", "attention.v_proj"),
    "out": ("attention.output.dense", "attention.o_proj"),
    "reduce": ("attention.self.sr", "attention.sequence_reduction.sequence_reduction"),
    "reduce_norm": ("attention.self.layer_norm", "attention.sequence_reduction.layer_norm"),
    "attention_norm": ("layer_norm_1", "layernorm_before"),
    "mlp_norm": ("layer_norm_2", "layernorm_after"),
    "expand": ("mlp.dense1", "mlp.fc1"),
    "contract": ("mlp.dense2", "mlp.fc2"),
    "mix": ("mlp.dwconv.dwconv", "mlp.dwconv.dwconv"),
}
STAGE_PARTS = {
    "embed": ("encoder.patch_embeddings.{}.proj", "stages.{}.patch_embeddings.proj"),
    "embed_norm": (
        "encoder.patch_embeddings.{}.layer_norm",
        "stages.{}.patch_embeddings.layer_norm",
    ),
    "norm": ("encoder.layer_norm.{}", "stages.{}.layer_norm"),
    "blocks": ("encoder.block.{}", "stages.{}.blocks"),
}


def as_saved(network, version, prefix="encoder."):
    def rename(name):
        if not (
            parts := re.fullmatch(r"encoder\.stages\.(\d)\.(\w+)(?:\.(\d)\.(\w+))?\.(\w+)", name)
        ):
            return name
        stage, part, block, layer, tensor = parts.groups()
        inner = f".{block}.{LAYERS[layer][version - 4]}" if block else ""
        return f"{prefix}{STAGE_PARTS[part][version - 4].format(stage)}{inner}.{tensor}"

    return {rename(name): tensor for name, tensor in network.state_dict().items()}


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    made = PaperGlassFormer(bgr=True, normalise=False).eval()
    made.head.weight.data *= 30
    return made


@pytest.mark.parametrize("version", [4, 5])
def test_both_generations_of_key_names_load(network, tmp_path, version):
    torch.save(as_saved(network, version), tmp_path / "best.pth")
    loaded = foreign.authors_glassformer(foreign.read_tensors(tmp_path / "best.pth"), False, True)
    torch.testing.assert_close(loaded.state_dict(), network.state_dict())


def test_an_imported_checkpoint_runs_on_the_radars_window_with_the_papers_prior(
    cli, params, network, tmp_path
):
    torch.save(as_saved(network, 4), tmp_path / "best.pth")
    cli("import", tmp_path / "best.pth", "--out", tmp_path / "paper.onnx")
    colour, window = (
        images.read_colour(RECORDING / "color" / "20.jpg")[::2, ::2],
        paper_window(CAMERA),
    )
    probability = GlassFormer(
        NetworkSettings(model=str(tmp_path / "paper.onnx")), InferenceSettings()
    )(colour, None, CAMERA)
    with torch.no_grad():
        logits = network(
            torch.tensor(shrunk(colour[window], (402, 402)))[None], torch.zeros(1, 402, 402)
        )
    expected = shrunk(255 * logits[0].sigmoid().numpy(), probability[window].shape)
    assert abs(probability[window] - expected).mean() < 0.1 * expected.std()
    assert np.unique(probability[:, : window[1].start]) == [127]

    paper = params({"glassformer.model": tmp_path / "paper.onnx"})
    arguments = ("run", RECORDING, "--out", tmp_path / "out", "--model", "glassformer", *paper)
    assert "set prior.method to 'paper'" in cli(*arguments, fails=True)


def test_other_files_are_refused_and_no_pickle_runs(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").mkdir, ()

    torch.save({"weight": Trap()}, tmp_path / "trap.pth")
    torch.save({"weight": torch.zeros(1)}, tmp_path / "other.pth")
    for name, cause in (
        ("trap.pth", "plain tensors"),
        ("other.pth", "not a checkpoint of the authors'"),
    ):
        with pytest.raises(UserError, match=cause):
            foreign.authors_glassformer(foreign.read_tensors(tmp_path / name), False, True)
    assert not (tmp_path / "ran").exists()


def test_it_trains_from_a_segformer_on_plain_folders(cli, network, tmp_path):
    save_file(as_saved(network, 4, prefix="segformer."), tmp_path / "model.safetensors")
    for name in "ab":
        images.write(
            tmp_path / "image" / f"{name}.jpg", images.read_colour(RECORDING / "color" / "20.jpg")
        )
        images.write(tmp_path / "mask" / f"{name}.png", np.tri(360, 640, dtype=np.uint8))
    options = ("--variant", "paper", "--encoder", tmp_path, "--epochs", 1)
    cli("train", "glassformer", tmp_path, *options, "--out", tmp_path / "run")
    name = "encoder.stages.2.blocks.4.query.weight"
    moved = checkpoint.load(tmp_path / "run")["network"][name] - network.state_dict()[name]
    assert 0 < moved.abs().max() < 2e-4, "one step of 1e-4 from where it started"


def test_the_folded_decoder_gives_the_published_logits():
    torch.manual_seed(0)
    network = PaperGlassFormer().eval()
    image, prior = (torch.randint(256, (1, 66, 98, *x), dtype=torch.uint8) for x in ([3], []))
    with torch.no_grad():
        torch.testing.assert_close(network(image, prior), network.as_published(image, prior))
