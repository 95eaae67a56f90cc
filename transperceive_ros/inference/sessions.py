"""ONNX Runtime sessions on the device that the user asked for."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime as ort
from onnx import TensorProto, helper

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import InferenceSettings
from transperceive_ros.inference.cuda_graphs import at_opset_18

CPU, CUDA, TENSORRT = "CPUExecutionProvider", "CUDAExecutionProvider", "TensorrtExecutionProvider"
GPU_PROVIDERS = {"cuda": CUDA, "tensorrt": TENSORRT}


def choose_provider(device: str) -> str:
    """`auto` never takes TensorRT, whose first start spends minutes on building engines."""
    if device == "auto":
        return CUDA if _works(CUDA) else CPU
    if device != "cpu" and not _works(GPU_PROVIDERS[device]):
        raise UserError(
            f"inference.device is '{device}', but ONNX Runtime under {sys.executable} cannot use "
            "it: run 'make gpu' (see docs/install.md), or set it to 'auto'."
        )
    return GPU_PROVIDERS.get(device, CPU)


def choose_precision(settings: InferenceSettings) -> str:
    if settings.precision != "auto":
        return settings.precision
    return "int8" if choose_provider(settings.device) == CPU else "fp16"


def provider_chain(provider: str, model: bytes) -> list[tuple[str, dict[str, str]]]:
    """Providers with their options. CUDA takes the operators that TensorRT lacks."""
    if provider != TENSORRT:
        return [(provider, {})]
    # Engines are filed by the graph's layout, which two sets of weights may share.
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = home / "transperceive" / f"{ort.__version__}-{hashlib.sha256(model).hexdigest()[:16]}"
    folder.mkdir(parents=True, exist_ok=True)
    options = {
        "trt_fp16_enable": "True",
        "trt_layer_norm_fp32_fallback": "True",
        "trt_engine_cache_enable": "True",
        "trt_engine_cache_path": str(folder),
    }
    return [(TENSORRT, options), (CUDA, {})]


class Session:
    def __init__(self, model: bytes, settings: InferenceSettings) -> None:
        options = ort.SessionOptions()
        options.intra_op_num_threads = settings.threads
        # Threads stay awake from one operator to the next, and sleep between frames.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.intra_op.spin_duration_us", "50")
        options.enable_mem_pattern = False  # it would double the room for intermediate results
        self.provider = choose_provider(settings.device)
        model = at_opset_18(model) if self.provider == CUDA else model
        self._session = ort.InferenceSession(
            model, options, providers=provider_chain(self.provider, model)
        )
        self._session.disable_fallback()
        self._session._model_bytes = None  # a second copy of the weights, kept for that fallback
        if self.provider not in self._session.get_providers():
            raise UserError(f"{self.provider} failed to start: see ONNX Runtime's message above.")
        self._outputs = [each.name for each in self._session.get_outputs()]
        if self.provider != CPU:
            self.warm_up()

    def warm_up(self) -> None:
        """A GPU picks its kernels on the first run, which would otherwise delay a frame."""
        self(
            {
                each.name: np.zeros(each.shape, np.uint8 if "uint8" in each.type else np.float32)
                for each in self._session.get_inputs()
            }
        )

    def __call__(self, inputs: Mapping[str, np.ndarray | ort.OrtValue]) -> dict[str, np.ndarray]:
        return {name: value.numpy() for name, value in self.on_device(inputs).items()}

    def on_device(self, inputs: Mapping[str, np.ndarray | ort.OrtValue]) -> dict[str, ort.OrtValue]:
        """Outputs stay where they were computed, so that the next session takes them uncopied."""
        binding = self._session.io_binding()
        for name, value in inputs.items():
            if isinstance(value, np.ndarray):
                binding.bind_cpu_input(name, value)
            else:
                binding.bind_ortvalue_input(name, value)
        for name in self._outputs:
            binding.bind_output(name, "cpu" if self.provider == CPU else "cuda")
        self._session.run_with_iobinding(binding)
        return dict(zip(self._outputs, binding.get_outputs(), strict=True))


@cache
def _works(provider: str) -> bool:
    """A GPU build lists its providers even when their libraries are missing, so try."""
    if provider not in ort.get_available_providers():
        return False
    ort.preload_dlls()
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "probe", [x], [y])
    probe = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    session = ort.InferenceSession(probe.SerializeToString(), providers=[provider, CPU])
    return provider in session.get_providers()
