"""The executables. Each imports its node late, so that a missing library is one line of advice."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import takewhile

CLASSES = {
    "radar_node": "RadarNode",
    "realsense_node": "RealSenseNode",
    "prior_node": "PriorNode",
    "glassformer_node": "GlassFormerNode",
    "modest_node": "ModestNode",
    "fusion_node": "FusionNode",
    "replay_node": "ReplayNode",
    "simulator_node": "SimulatorNode",
}


def _run(*names: str) -> None:
    # Our matrices are small, and NumPy's idle threads would spin on the networks' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        makers = [
            partial(getattr(import_module(f"transperceive_ros.nodes.{name}"), CLASSES[name]), name)
            for name in names
        ]
    except ImportError as error:
        if error.name in ("rclpy", "rcl_interfaces"):
            remedy = "source your ROS 2 distribution's setup.bash"
        elif error.name in ("cv_bridge", "std_srvs"):
            remedy = "run 'rosdep install --from-paths src' in your workspace"
        elif "numpy" in str(error).lower() and error.name != "numpy":
            remedy = "ROS was compiled for NumPy 1, so run: pip install 'numpy<2'"
        else:
            remedy = "run colcon from the environment that has the dependencies (docs/install.md)"
        sys.exit(f"{names[0]}: {sys.executable} cannot import {error.name or error}: {remedy}.")
    import_module("transperceive_ros.nodes.process").spin(makers)


def one_process() -> None:
    """Runs the nodes that its arguments name."""
    names = list(takewhile(lambda argument: argument != "--ros-args", sys.argv[1:]))
    if not names or not CLASSES.keys() >= set(names):
        sys.exit(f"one_process: name the nodes to run, from {', '.join(CLASSES)}.")
    _run(*dict.fromkeys(names))


def __getattr__(name: str) -> Callable[[], None]:
    """Each node is an executable too."""
    if name not in CLASSES:
        raise AttributeError(name)
    return partial(_run, name)
