"""The published layouts, with made-up content."""

import json
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import OpenEXR
import pytest
import zstandard

from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError
from transperceive_ros.evaluation import datasets
from transperceive_ros.evaluation.objects import depth_scores

COLOUR = np.full((480, 640, 3), (200, 100, 20), np.uint8)
GLASS = np.zeros((480, 640), np.uint8)
GLASS[100:200, 300:350] = 1
DEPTH_M = np.where(GLASS, 0.5, 0.75).astype(np.float32)
DEPTH_M[:10] = 0


def write_exr(path, depth_m):
    path.parent.mkdir(parents=True, exist_ok=True)
    OpenEXR.File({}, {"R": depth_m}).write(str(path))


def clearpose(folder, scene="set1/scene1"):
    millimetres = images.depth_to_millimetres(DEPTH_M)
    parts = {
        "color": COLOUR,
        "label": 37 * GLASS,
        "depth": millimetres,
        "depth_true": millimetres,
    }
    for name, image in parts.items():
        images.write(folder / scene / f"000000-{name}.png", image)


def cleargrasp_real(folder):
    folder = folder / "real-val" / "d435"
    images.write(folder / "000000001-transparent-rgb-img.jpg", COLOUR)
    images.write(folder / "000000001-mask.png", 255 * GLASS)
    write_exr(folder / "000000001-opaque-depth-img.exr", DEPTH_M)
    lens = "xres: 640\nyres: 480\nfx: 600\nfy: 600\ncx: 320\ncy: 240"
    (folder / "camera_intrinsics.yaml").write_text(lens)


def cleargrasp_renders(folder):
    folder = folder / "cup-with-waves-train"
    images.write(folder / "rgb-imgs" / "000000001-rgb.jpg", COLOUR)
    images.write(folder / "segmentation-masks" / "000000001-segmentation-mask.png", 255 * GLASS)
    write_exr(folder / "depth-imgs-rectified" / "000000001-depth-rectified.exr", DEPTH_M)
    (folder / "json-files").mkdir()
    stated = {"camera": {"field_of_view": {"x_axis_rads": 0.98}}}
    (folder / "json-files" / "000000001-masks.json").write_text(json.dumps(stated))


def syntodd(folder, protocol=5, extra=None):
    view = SimpleNamespace(
        stereo=SimpleNamespace(left_color=images.encode(COLOUR, ".jpg")),
        depth=np.asfortranarray(DEPTH_M, np.float16),
        segmentation=1.0 + GLASS,
        extra=extra,
    )
    for name in ("7", "8"):
        (folder / f"{name}.pickle.zstd").write_bytes(
            zstandard.compress(pickle.dumps(view, protocol))
        )
    pairs = {"data": [["/elsewhere/7.pickle.zstd", "/elsewhere/8.pickle.zstd"]]}
    (folder / "2_43.json").write_text(json.dumps(pairs))


@pytest.mark.parametrize(
    "write", [clearpose, cleargrasp_real, cleargrasp_renders, syntodd, lambda x: syntodd(x, 4)]
)
def test_every_layout_gives_the_same_example(tmp_path, write):
    write(tmp_path)
    (example,) = datasets.labelled(tmp_path)
    np.testing.assert_allclose(example.colour(), COLOUR, atol=3)
    np.testing.assert_array_equal(example.labels((640, 480)), 255 * GLASS)
    np.testing.assert_allclose(example.depth_m(), np.where(DEPTH_M, DEPTH_M, np.nan), rtol=1e-6)
    assert example.camera().fx == pytest.approx(605, abs=10)


def test_clearpose_is_split_as_in_its_paper(tmp_path):
    for scene in ("set1/scene1", "set1/scene5", "set2/scene1", "set4/scene5"):
        clearpose(tmp_path, scene)
    training, validation = (
        [str(each.image.parent.relative_to(tmp_path)) for each in part]
        for part in datasets.training_and_validation(tmp_path)
    )
    assert (training, validation) == (["set1/scene1", "set4/scene5"], ["set1/scene5"])


def test_nothing_in_a_syntodd_pickle_is_run_and_damage_is_named(tmp_path):
    class Trap:
        def __reduce__(self):
            return sys.exit, (1,)

    syntodd(tmp_path, extra=Trap())
    assert datasets.labelled(tmp_path)[0].classes((640, 480)).max() == 2
    whole, rng = (
        zstandard.decompress((tmp_path / "7.pickle.zstd").read_bytes()),
        np.random.default_rng(0),
    )
    (tmp_path / "2_43.json").unlink()
    for number, length in enumerate(rng.integers(len(whole) - 1, size=10)):
        (path := tmp_path / f"cut{number}.pickle.zstd").write_bytes(
            zstandard.compress(whole[:length])
        )
        with pytest.raises(UserError, match="not a view of Syn-TODD"):
            next(x for x in datasets.labelled(tmp_path) if x.image == path).colour()


def test_depth_scores_follow_their_definitions_and_a_hole_gains_nothing():
    scores = depth_scores(np.array([1.0, 1.08, 0.9, np.nan]), np.ones(4))
    assert scores["rmse_m"] == pytest.approx(np.sqrt((0.08**2 + 0.1**2 + 1) / 4))
    assert scores["mae_m"] == scores["rel"] == pytest.approx(1.18 / 4)
    assert [scores[f"delta_{x}"] for x in ("1.05", "1.10", "1.25")] == [0.25, 0.5, 0.75]
    assert scores["holes"] == 0.25


def test_real_glassware_gets_depth_to_grasp_with(cli, data):
    scores = json.loads(cli("eval", "objects", data / "cleargrasp"))
    assert scores["images"] == 4
    assert scores["object_iou"] >= 0.7
    assert scores["anchored"]["objects"]["rmse_m"] <= 0.05
    assert scores["sensor"]["objects"]["rmse_m"] > 0.3
