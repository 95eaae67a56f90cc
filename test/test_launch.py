"""`colcon build`, then `ros2 launch`. Runs wherever those are installed."""

import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import psutil
import pytest
from bags import demo_messages, pixels, write_bag
from fake_camera import FakeCamera
from fake_radar import FakeRadar

pytestmark = pytest.mark.skipif(
    not (shutil.which("ros2") and shutil.which("colcon")),
    reason="needs a ROS distribution's ros2 and colcon",
)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    ignored = shutil.ignore_patterns(".*", "build", "demo_output", "*.egg-info", "__pycache__")
    shutil.copytree(
        Path(__file__).parents[1],
        folder / "src" / "transperceive_ros",
        symlinks=True,
        ignore=ignored,
    )
    subprocess.run(["colcon", "build"], cwd=folder, check=True)
    return folder


@pytest.fixture
def launch(ros, workspace):
    def start(name, *arguments):
        command = shlex.join(
            ["ros2", "launch", "transperceive_ros", f"{name}.launch.py", *arguments]
        )
        ros.spawn("launch", ["bash", "-c", f". {workspace}/install/setup.bash && exec {command}"])

    yield start
    assert ros.interrupt()["launch"] == 0
    assert "Traceback" not in ros.log("launch")


@pytest.mark.parametrize("one_process", [False, True])
def test_replay(ros, launch, tmp_path, one_process):
    bag = write_bag(tmp_path / "a drive: 1", demo_messages(6))
    ros.listen("glass/obstacles", "glass/mask", "objects/mask", "depth/image", namespace="/robot/")
    launch(
        "replay",
        f"bag:={bag}",
        "namespace:=robot",
        "loop:=true",
        "rate:=0.3",
        f"one_process:={one_process}",
    )
    ros.wait(
        lambda: (
            ros.heard["depth/image"] and any(cloud.width for cloud in ros.heard["glass/obstacles"])
        )
    )
    for topic in ("glass/mask", "objects/mask"):
        assert pixels(ros.wait(lambda topic=topic: ros.heard[topic])[0]).any()


def test_perception_and_a_killed_node_comes_back(ros, launch, tmp_path):
    ros.listen("glass/obstacles", "glass/mask", "objects/mask")
    launch("perception", "use_sim_time:=true", "modest:=false", "one_process:=false")
    ros.start(
        "replay_node", bag=write_bag(tmp_path / "drive", demo_messages(10)), loop=True, listeners=3
    )
    ros.wait(lambda: ros.heard["glass/mask"] and ros.heard["glass/obstacles"])
    (fusion,) = (
        child
        for child in psutil.Process(ros.processes["launch"].pid).children()
        if "fusion_node" in " ".join(child.cmdline())
    )
    os.kill(fusion.pid, signal.SIGKILL)
    ros.pause(1)
    ros.heard["glass/obstacles"].clear()
    ros.wait(lambda: any(cloud.width for cloud in ros.heard["glass/obstacles"]))
    assert not ros.heard["objects/mask"]


def test_simulation_and_a_parameter_file_that_switches_a_network_off(ros, launch, params):
    ros.listen("glass/obstacles", "scan", namespace="/robot/")
    _, file = params({"glassformer.enabled": False})
    launch("simulation", "namespace:=robot", f"params_file:={file}")
    ros.wait(lambda: ros.heard["glass/obstacles"] and ros.heard["scan"])
    assert "glassformer_node" not in ros.node.get_node_names()


def test_robot(ros, launch, params, tmp_path, monkeypatch):
    monkeypatch.setattr("fake_camera.POST_COLUMNS", slice(20, 40))  # it would hide the pane's foot
    radar = FakeRadar(tmp_path / "tty", range_m=2.0)
    FakeCamera().record(tmp_path / "clip.db3", 60)
    _, file = params({"radar.serial_port": radar.port, "camera.recording": tmp_path / "clip.db3"})
    ros.listen("glass/prior", "glass/mask", "objects/depth", "depth/image", "glass/scan")
    launch("robot", f"params_file:={file}")
    ros.wait(
        lambda: all(
            ros.heard[topic]
            for topic in ("glass/prior", "glass/mask", "objects/depth", "depth/image")
        )
    )
    ros.wait(
        lambda: any(
            np.nanmin([9, *scan.ranges]) == pytest.approx(2, abs=0.03)
            for scan in ros.heard["glass/scan"]
        )
    )
    radar.unplug()
