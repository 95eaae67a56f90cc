from dataclasses import replace

import numpy as np
import pytest
from scenes import frame, pose, wall

from transperceive_ros.core import parameter_file
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.scene.calibration import calibrate
from transperceive_ros.core.settings import Settings

RADAR_M, OFFSET_M = np.array([0.10, -0.07, 0.0]), 0.04


def drive(weave_deg):
    rng = np.random.default_rng(1)
    for number, x in enumerate(np.linspace(0, 1.8, 150)):
        at = pose(x, yaw_deg=weave_deg * np.sin(number / 6))
        radar_x = poses.apply(at @ poses.OPTICAL_FROM_BODY, RADAR_M)[0]
        range_m = 2.6 - radar_x + OFFSET_M
        made = frame([wall(2.6)], [(range_m, 34 - 20 * np.log10(range_m))], at, 1 + number / 10)
        yield replace(
            made,
            depth_m=made.depth_m
            + rng.normal(0, 0.004, made.depth_m.shape).astype("f4") * made.depth_m**2,
        )


def test_a_weaving_drive_gives_the_offset_and_the_position(tmp_path):
    result = calibrate(drive(32), Settings())
    (tmp_path / "mount.yaml").write_text(parameter_file.dump(result.parameters))
    mount = parameter_file.load(tmp_path / "mount.yaml").mount
    assert mount.radar_xyz_m == pytest.approx(RADAR_M, abs=0.02)
    assert mount.range_offset_m == pytest.approx(OFFSET_M, abs=0.02)
    assert "up is as it was given" in result.remarks[3]


def test_a_straight_drive_gives_their_sum_and_says_what_it_cannot_tell():
    result = calibrate(drive(0), Settings())
    assert result.parameters["mount.radar_xyz_m"] == [0, 0, 0]
    assert result.parameters["mount.range_offset_m"] == pytest.approx(
        OFFSET_M - RADAR_M[0], abs=0.01
    )
    assert sum("does not determine" in remark for remark in result.remarks) == 3


def test_a_drive_without_a_wall_is_refused():
    with pytest.raises(UserError, match="Only 0 frames"):
        calibrate([frame([], [(2, 30)])] * 20, Settings())
