import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from transperceive_ros.core import images
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.scene.checks import is_dark
from transperceive_ros.evaluation import datasets
from transperceive_ros.simulation import compositor, materials, room_tracer
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.interior import Interior
from transperceive_ros.simulation.materials import Material
from transperceive_ros.simulation.scene import Finish, Glazing, Scene

CAMERA = Camera.from_fov(96, 64, 70)
POSE = poses.from_rpy((-2, 0, 1)) @ poses.BODY_FROM_OPTICAL
WHITE = Material(np.full((4, 4, 3), 0.8, np.float32))
RED = Material(np.full((4, 4, 3), (0.8, 0.03, 0.03), np.float32))
MIDDLE = np.s_[28:36, 44:52]


@pytest.fixture
def photograph(assets):
    room = Interior(np.random.default_rng(0), Assets(assets, False), POSE[:3, 3]).scene.room

    def photograph(panels, render=room_tracer.render):
        return render(Scene(replace(room, far_brightness=1.0), panels), CAMERA, POSE)

    return photograph


def test_both_renderers_agree_on_glass_and_depth(photograph):
    glazing = Glazing(np.full(3, 0.9), 0.08, np.zeros((4, 4, 3), np.float32), depth_holes=0.3)
    pane = replace(WHITE.sheet(0, (-0.5, 0.7), (0.4, 1.6)), glazing=glazing, texture=None)
    panels = [WHITE.sheet(1, (-5, 5), (0, 5)), RED.sheet(-0.5, (0.2, 0.4), (0, 2)), pane]
    panels.append(WHITE.slab((-5, 5), (-5, 5), 0))
    traced, composed = photograph(panels), photograph(panels, compositor.render)
    assert 0.1 < traced.glass.mean() < 0.5
    for name in ("glass", "true_depth_m", "optical_depth_m", "stereo_failure"):
        np.testing.assert_allclose(getattr(traced, name), getattr(composed, name), atol=1e-3)


def test_a_closed_room_is_lit_by_its_lamp_alone(photograph):
    room = WHITE.block((-3, 1), (-2, 2), (0, 2.5))
    lamp = materials.lamp(np.random.default_rng(0), 10).slab((-1, 0), (-0.5, 0.5), 2.4)
    assert photograph(room).radiance.max() == 0
    wall = photograph([*room, lamp]).radiance[MIDDLE][..., 0]
    assert wall.mean() > 0.1
    assert wall.std() < 0.1 * wall.mean(), "a network must not see the paths' speckle"


def test_steel_shows_what_is_behind_the_camera(photograph):
    steel = replace(WHITE, finish=Finish(0.9, (0.01, 0.05), metal=True))
    behind = RED.sheet(-3, (-1, 1), (0, 2))
    matte, shining = (
        photograph([each.sheet(0, (-1, 1), (0, 2)), behind]).radiance[MIDDLE].mean((0, 1))
        for each in (WHITE, steel)
    )
    assert matte[0] < 1.3 * matte[1]
    assert shining[0] > 3 * shining[1]


@pytest.mark.parametrize("kind", ["entrances", "lifts"])
def test_each_scene_is_shown_open_and_closed(cli, assets, tmp_path, kind):
    cli("simulate", "dataset", kind, "--assets", assets, "--out", tmp_path, "--scenes", 4)
    examples, size = datasets.labelled(tmp_path / "train"), (160, 120)
    glazed = []
    for opened, closed in zip(examples[::2], examples[1::2], strict=True):
        opening = opened.opening(size)
        assert closed.opening(size) is None
        assert opened.camera() == closed.camera()
        assert not opened.labels(size)[opening].any()
        glazed.append((closed.labels(size)[opening] == 255).mean())
    assert max(glazed) > 0.7 if kind == "entrances" else max(glazed) == 0
    assert (
        json.loads(cli("eval", "masks", "glassformer", tmp_path / "train"))["all"]["openings"] == 4
    )


def test_displays_are_lit_close_ups_of_glass(cli, assets, tmp_path):
    cli("simulate", "dataset", "displays", "--assets", assets, "--out", tmp_path, "--scenes", 6)
    examples = datasets.labelled(tmp_path / "train")
    assert 0.2 < np.mean([each.labels((64, 48)) == 255 for each in examples]) < 0.8
    assert not any(is_dark(each.colour()) for each in examples)


def test_photos_serve_training_alone(assets, tmp_path):
    folder = shutil.copytree(assets, tmp_path / "assets")
    images.write(folder / "photos" / "red.png", np.full((8, 8, 3), (255, 0, 0), np.uint8))
    for held_out in (False, True):
        rng, source = np.random.default_rng(0), Assets(folder, held_out)
        shown = [not source.photograph(rng)[..., 1:].any() for _ in range(10)]
        assert any(shown) != held_out
