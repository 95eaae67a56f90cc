"""ONNX Runtime sessions on the device that the user asked for."""

from __future__ import annotations

import sys
from functools import cache

import onnxruntime as ort
from onnx import TensorProto, helper

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import InferenceSettings

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


def choose_provider(device: str) -> str:
    if device != "cpu" and _cuda_works():
        return CUDA
    if device == "cuda":
        raise UserError(
            f"inference.device is 'cuda', but ONNX Runtime under {sys.executable} cannot use CUDA: "
            "run 'make gpu' (see docs/install.md), or set it to 'auto'."
        )
    return CPU


def open_session(model: bytes, settings: InferenceSettings) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = settings.threads
    # Waiting threads would otherwise burn the cores that the other nodes need.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = ort.InferenceSession(model, options, providers=[choose_provider(settings.device)])
    session.disable_fallback()
    return session


@cache
def _cuda_works() -> bool:
    """A GPU build lists CUDA even when its libraries are missing, so try it."""
    if CUDA not in ort.get_available_providers():
        return False
    ort.preload_dlls()
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "probe", [x], [y])
    probe = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return (
        CUDA
        in ort.InferenceSession(probe.SerializeToString(), providers=[CUDA, CPU]).get_providers()
    )
