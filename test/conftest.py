import os
from pathlib import Path

import pytest

# Before anything imports rclpy: DDS stays on this machine, in a domain of this test run's own.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 60)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("TRANSPERCEIVE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real recordings are not here: set TRANSPERCEIVE_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def assets(tmp_path_factory):
    """Made-up panoramas and textures, so that the simulator's tests need no outside data."""
    import cv2
    import numpy as np

    folder, rng = tmp_path_factory.mktemp("assets"), np.random.default_rng(0)
    for name in ("hdri/any.hdr", "hdri/lobby.hdr", *(f"textures/{n}.jpg" for n in range(3))):
        (folder / name).parent.mkdir(exist_ok=True)
        picture = cv2.resize(rng.random((16, 32, 3), np.float32), (256, 128))
        cv2.imwrite(str(folder / name), picture if "hdri" in name else (picture * 255).astype("u1"))
    return folder


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command, and gives its output, or its error message if `fails`."""
    from transperceive_ros.cli.main import main

    def run(*arguments, fails=False):
        monkeypatch.setattr("sys.argv", ["transperceive", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        assert bool(stop.value.code) == fails, stop.value.code
        printed = capsys.readouterr().out
        return stop.value.code if fails else printed

    return run


@pytest.fixture
def params(tmp_path):
    """Writes a parameter file, and gives the options that name it."""
    from transperceive_ros.core import parameter_file

    def write(values):
        plain = {name: str(x) if isinstance(x, Path) else x for name, x in values.items()}
        (tmp_path / "params.yaml").write_text(parameter_file.dump(plain))
        return "--params", tmp_path / "params.yaml"

    return write


@pytest.fixture
def ros(tmp_path):
    from ros_helpers import Ros

    session = Ros(tmp_path)
    yield session
    session.close()
