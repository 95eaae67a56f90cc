"""The executables. Each imports its node late, so that a missing library is one line of advice."""

from __future__ import annotations

import sys
from functools import partial
from importlib import import_module


def _run(name: str, class_name: str) -> None:
    try:
        node_class = getattr(import_module(f"transperceive_ros.nodes.{name}"), class_name)
    except ModuleNotFoundError as error:
        remedy = (
            "source your ROS 2 distribution's setup.bash"
            if error.name in ("rclpy", "rcl_interfaces")
            else "run colcon from the environment that has the dependencies (docs/install.md)"
        )
        sys.exit(f"{name}: {sys.executable} cannot import {error.name}: {remedy}.")
    import_module("transperceive_ros.nodes.base").spin(partial(node_class, name))


radar_node = partial(_run, "radar_node", "RadarNode")
realsense_node = partial(_run, "realsense_node", "RealSenseNode")
prior_node = partial(_run, "prior_node", "PriorNode")
glassformer_node = partial(_run, "glassformer_node", "GlassFormerNode")
modest_node = partial(_run, "modest_node", "ModestNode")
fusion_node = partial(_run, "fusion_node", "FusionNode")
replay_node = partial(_run, "replay_node", "ReplayNode")
