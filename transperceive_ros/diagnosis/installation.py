"""Checks of this machine: its Python, the models, the provider and the sensors."""

from __future__ import annotations

import os
import platform
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from itertools import islice

import numpy as np

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.scene import checks
from transperceive_ros.core.scene.echoes import Hearing
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import RangeProfile
from transperceive_ros.diagnosis.findings import Finding, attempt
from transperceive_ros.inference import backbone
from transperceive_ros.inference.model_file import load_model
from transperceive_ros.inference.sessions import choose_provider
from transperceive_ros.messages.encode import OK, WARN

SETTLING_FRAMES = 30  # until auto-exposure has done its work


def check_installation(settings: Settings) -> Iterator[Finding]:
    yield Finding(OK, "python", f"{platform.python_version()} at {sys.executable}")
    yield attempt("ros", _ros, WARN)
    yield attempt("provider", partial(_provider, settings))
    networks = {"glassformer": settings.glassformer, "modest": settings.modest}
    for name, network in networks.items():
        if network.enabled:
            yield attempt(name, partial(_model, name, network.model))
    if any(network.enabled for network in networks.values()):
        yield attempt("backbone", partial(_backbone, settings))
    # Recordings need neither sensor, so a missing one is a warning.
    if settings.radar.enabled:
        yield attempt("radar", partial(_radar, settings), WARN)
    yield attempt("camera", partial(_camera, settings), WARN)


def _ros() -> str:
    if find_spec("rclpy") is None:
        raise UserError("No rclpy, so nodes cannot run: source your distribution's setup.bash.")
    distribution = os.environ.get("ROS_DISTRO")
    if distribution in ("humble", "jazzy", "kilted") and not np.__version__.startswith("1."):
        raise UserError(f"NumPy is {np.__version__}, and ROS needs 1: run pip install 'numpy<2'.")
    if find_spec("tf2_msgs") is None:
        raise UserError(
            "No tf2_msgs, so nodes ignore TF: source a ROS distribution, or give the mounts as "
            "parameters."
        )
    if find_spec("vision_msgs") is None:
        raise UserError("No vision_msgs, so there is no objects/detections: run rosdep install.")
    return f"{distribution or 'rclpy'}, with NumPy {np.__version__}"


def _provider(settings: Settings) -> str:
    if len(set(packages_distributions().get("onnxruntime", ()))) > 1:
        raise UserError(
            "onnxruntime and onnxruntime-gpu overwrite each other: uninstall both, then install "
            "one."
        )
    return choose_provider(settings.inference.device)


def _model(name: str, path: str) -> str:
    card = load_model(name, path).card
    return f"{path or 'shipped'}, {card.variant} variant"


def _backbone(settings: Settings) -> str:
    return str(backbone.checked_installation(settings.inference.backbone_folder))


def _radar(settings: Settings) -> str:
    from transperceive_ros.sensors import acconeer  # an extra

    with closing(acconeer.stream(settings.radar, acconeer.chosen_config(settings))) as stream:
        frames = list(islice(stream, 3))
    check = checks.RadarCheck(settings)
    for frame in frames:
        if not isinstance(frame, RangeProfile):
            raise UserError(frame.reason)
        if fault := check.fault_by_itself(frame, Hearing(frame, settings.echoes)):
            raise UserError(fault.text)
    return "streams"


def _camera(settings: Settings) -> str:
    from transperceive_ros.sensors import realsense  # an extra

    with closing(realsense.stream(settings.camera)) as stream:
        shots = deque(islice(stream, SETTLING_FRAMES), maxlen=1)
    if not shots:
        raise UserError("The camera's recording holds no frames: correct camera.recording.")
    (shot,) = shots
    depth_m = np.zeros(1) if shot.depth_m is None else shot.depth_m
    limits = settings.depth.with_stereo(shot.stereo)
    if fault := checks.depth_fault(depth_m, limits) or checks.colour_fault(shot.colour):
        raise UserError(fault.text)
    return f"streams {shot.camera.width}x{shot.camera.height}"
