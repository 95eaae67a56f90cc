"""The model cache, `doctor`, `bench`, and what a node says when its environment is wrong."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from fake_camera import FakeCamera
from fake_radar import FakeRadar

from transperceive_ros.inference import backbone

FETCH = "from transperceive_ros.inference import backbone as b; b.read_weights(b.fetch_weights())"


def test_a_killed_download_and_two_nodes_starting_together_leave_a_sound_cache(tmp_path):
    weights = backbone.fetch_weights().read_bytes()
    half_sent, killed = threading.Event(), threading.Event()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("X-Repo-Commit", backbone.REVISION)
            self.send_header("ETag", backbone.SHA256)
            self.send_header("Content-Length", str(len(weights)))
            self.end_headers()

        def do_GET(self):
            if self.path.endswith(backbone.FILE):
                start = int(self.headers.get("Range", "=0-").split("=")[1].split("-")[0])
                self.send_response(206 if start else 200)
                self.send_header("Content-Length", str(len(weights) - start))
                self.end_headers()
                self.wfile.write(weights[start : None if killed.is_set() else len(weights) // 2])
                half_sent.set()
                killed.wait()
            else:
                self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {key: value for key, value in os.environ.items() if "HF_" not in key} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "NO_PROXY": "127.0.0.1",
        }
        first = subprocess.Popen([sys.executable, "-c", FETCH], env=environment)
        assert half_sent.wait(60)
        first.kill()
        first.wait()
        killed.set()
        assert not list(tmp_path.rglob(backbone.FILE))
        pair = [subprocess.Popen([sys.executable, "-c", FETCH], env=environment) for _ in "ab"]
        assert [each.wait(120) for each in pair] == [0, 0]
        server.shutdown()
    assert next(tmp_path.rglob(backbone.FILE)).read_bytes() == weights


def test_doctor_tries_the_sensors_and_gives_each_fault_its_fix(cli, params, tmp_path):
    radar = FakeRadar(tmp_path / "tty")
    FakeCamera().uncovered().record(tmp_path / "clip.db3", 10)
    values = {"radar.serial_port": radar.port, "camera.recording": tmp_path / "clip.db3"}
    lines = [line.split()[:2] for line in cli("doctor", *params(values)).splitlines()]
    for subject in ("provider", "glassformer", "modest", "backbone", "radar", "camera"):
        assert ["ok", subject] in lines

    radar.deaf = True
    FakeCamera().record(tmp_path / "blank.db3", 10)
    findings = cli("doctor", *params(values | {"camera.recording": tmp_path / "blank.db3"}))
    assert "hears neither an echo nor its own transmitter" in findings
    assert "overexposed or shows nothing" in findings

    radar.unplug()
    assert "correct radar.serial_port" in cli("doctor", *params(values))
    assert cli("doctor", *params(values | {"inference.backbone_folder": tmp_path}), fails=True) == 1


def test_bench_reports_every_stage_that_runs(cli, params):
    off = {"glassformer.enabled": False, "modest.enabled": False}
    report = json.loads(cli("bench", "--json", "--passes", 1, *params(off)))
    assert report["stages"].keys() == {"prior", "panes", "repair", "geometry"}
    assert all(0 < each["median_ms"] <= each["p95_ms"] for each in report["stages"].values())


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [
        ("ModuleNotFoundError('gone', name='onnxruntime')", "run colcon from the environment"),
        ("ImportError('numpy.core.multiarray failed to import')", "pip install 'numpy<2'"),
    ],
)
def test_a_node_in_the_wrong_environment_names_its_interpreter_and_the_fix(
    tmp_path, failure, remedy
):
    (tmp_path / "onnxruntime.py").write_text(f"raise {failure}")
    program = "from transperceive_ros.nodes import entry; entry.glassformer_node()"
    node = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    (line,) = node.stderr.splitlines()
    assert sys.executable in line
    assert remedy in line
