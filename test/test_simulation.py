from dataclasses import replace

import numpy as np
import pytest

from transperceive_ros.core import images
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.inputs.frames import frames_of
from transperceive_ros.core.settings import Settings
from transperceive_ros.evaluation import datasets
from transperceive_ros.recordings.opening import open_recording
from transperceive_ros.simulation import site
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.building import Bay, Builder
from transperceive_ros.simulation.compositor import render
from transperceive_ros.simulation.radar_sensor import RadarSensor, sheet_reflection


def scene_with(kind, assets):
    builder = Builder(np.random.default_rng(0), Assets(assets, held_out=True), 6, np.zeros(2))
    builder.partition([Bay(kind, -3, 3)], post_m=0, walled=False)
    return builder.scene


def test_the_radar_model_echoes_from_the_foot_and_fades_with_angle_and_range(assets):
    def peak(x, yaw_deg):
        pose = poses.from_rpy((x, 0, 1.2), (0, 0, yaw_deg))
        scene = scene_with("mirror", assets)
        scene.panels = [replace(scene.panels[0], corner=scene.panels[0].corner + [0, 0, 0.1])]
        profile = RadarSensor().measure(scene, pose, 0, np.random.default_rng(0))
        return profile.range_m[5:][profile.amplitude[5:].argmax()], 20 * np.log10(
            profile.amplitude[5:].max()
        )

    (near_m, near_db), (far_m, far_db), (turned_m, turned_db) = (
        peak(-1.5, 0),
        peak(-3, 0),
        peak(-1.5, 32.5),
    )
    assert (near_m, far_m, turned_m) == pytest.approx((1.5, 3, 1.5), abs=0.03)
    assert (far_db - near_db, turned_db - near_db) == pytest.approx((-6, -6), abs=1.2)
    sheets = [sheet_reflection(thickness_m) for thickness_m in np.linspace(0.004, 0.005, 20)]
    assert max(sheets) > 3 * min(sheets)


def test_stereo_sees_through_a_pane_and_into_a_mirror(assets):
    pose = poses.from_rpy((-2, 0, 1)) @ poses.BODY_FROM_OPTICAL
    for kind in ("clear", "mirror"):
        scene = scene_with(kind, assets)
        picture = render(scene, Camera.from_fov(64, 48, 60), pose)
        behind_m = scene.room.high[0] if kind == "clear" else -scene.room.low[0]
        assert picture.glass[22, 32]
        assert (picture.true_depth_m[22, 32], picture.optical_depth_m[22, 32]) == pytest.approx(
            (2, 2 + behind_m), abs=1e-3
        )


def test_scenes_depend_on_their_split_and_number_alone(cli, assets, tmp_path):
    def last_image(out, split, *options):
        options += ("--out", tmp_path / out, "--split", split)
        cli("simulate", "dataset", "walls", "--assets", assets, *options)
        return images.files_in(tmp_path / out / split / "images")[-1].read_bytes()

    shard = last_image("shard", "train", "--first", 2, "--scenes", 1)
    assert shard == last_image("all", "train", "--scenes", 3)
    assert shard != last_image("all", "val", "--scenes", 3)


@pytest.mark.parametrize("kind", ["windows", "doorways"])
def test_scenes_come_with_and_without_glass(cli, assets, tmp_path, kind):
    cli("simulate", "dataset", kind, "--assets", assets, "--out", tmp_path, "--scenes", 12)
    examples = datasets.labelled(tmp_path / "train")
    assert {(each.labels((64, 48)) == 255).any() for each in examples} == {True, False}
    assert any(each.prior().any() for each in examples)


def test_a_site_has_a_drive_to_adapt_on_and_views_with_priors_to_score_on(
    cli, assets, tmp_path, monkeypatch
):
    monkeypatch.setattr(site, "FRAMES", 4)
    monkeypatch.setattr(site, "TEST_VIEWS", 4)
    cli("simulate", "site", "--assets", assets, "--out", tmp_path)
    recording = open_recording(tmp_path / "recording", Settings())
    frames = list(frames_of(recording.readings(), Settings()))
    assert len(frames) == 4
    assert all(each.radar and each.odom_from_optical is not None for each in frames)
    views = datasets.labelled(tmp_path / "test")
    glass = np.array([each.labels(site.CAMERA.size) == 255 for each in views])
    priors = np.array([each.prior() for each in views])
    assert priors[glass].mean() > 2 * priors[~glass].mean()
