def test_the_benchmark_runs_resumes_and_will_not_mix_setups(cli, assets, tmp_path):
    drives = ("--approaches", 1, "--passages", 1, "--doors", 1, "--first-seed", 100_000)
    arguments = ("eval", "driving", "--assets", assets, "--out", tmp_path, *drives)
    summary = cli(*arguments)
    door = next(line for line in summary.splitlines() if "Opened doors" in line).split(" | ")
    assert (door[2], door[4]) == ("0.0%", "100.0%"), (
        "raw depth never sees the door; radar sees it open"
    )
    assert (tmp_path / "by_angle.png").stat().st_size > 10_000
    (params := tmp_path / "params.yaml").write_text(
        "/**: {ros__parameters: {prior.method: physical}}"
    )
    assert cli(*arguments, "--params", params) == summary, "the radar stays calibrated"
    assert "other settings" in cli(*arguments, "--no-network", fails=True)
