import numpy as np
import pytest

from transperceive_ros.core.geometry import poses
from transperceive_ros.evaluation.driving import make_drive
from transperceive_ros.evaluation.driving_judge import NO_POINTS, Answer, judge
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.onboard import stamp_of


def test_the_benchmark_runs_resumes_and_will_not_mix_setups(cli, assets, tmp_path):
    drives = ("--approaches", 1, "--passages", 1, "--doors", 1, "--faults", 1)
    arguments = ("eval", "driving", "--assets", assets, "--out", tmp_path, *drives)
    summary = cli(*arguments)
    assert "| Glass-free passages blocked | 1 |" in summary
    assert (tmp_path / "by_angle.png").stat().st_size > 10_000
    assert cli(*arguments) == summary
    assert "other settings" in cli(*arguments, "--no-network", fails=True)


@pytest.mark.parametrize(("x_m", "right"), [(-0.02, True), (0.6, False)])
def test_the_judge_tells_a_true_answer_from_one_behind_the_glass(assets, x_m, right):
    drive, onboard = make_drive("door", 100_000, Assets(assets, held_out=True))
    sheet = np.array([(x_m, drive.aim_m + y, 0.3) for y in np.arange(-0.6, 0.6, 0.04)])
    points = poses.apply(poses.invert(onboard.world_from_optical(0)), sheet)
    answer = Answer(stamp_of(0), points, NO_POINTS, free=points)
    outcome = judge([(0, None), (0, answer)], drive, onboard)
    assert outcome.blind == [True, False]
    assert outcome.pane_marked == [False, right]
    assert (outcome.free_through_glass[1] == 0) == right
    assert outcome.phantom_m > 1 or right
