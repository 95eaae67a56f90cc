"""DINOv2-small (Oquab et al., 2023; Apache-2.0) as an ONNX graph, built from its published weights.

The graph is assembled at start-up, in about a second and without torch. One download thus
serves every input size, as int8 on a CPU and as fp16 on a GPU.
"""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load

from transperceive_ros.core.errors import UserError

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILE = "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"

PATCH_PX, WIDTH, HEADS = 14, 384, 6
TAPS = (3, 6, 9, 12)  # the blocks whose outputs the heads read, counted from 1
# Attention is half the work on a large image. There, late blocks attend to one patch in two or in
# four, which costs the heads next to nothing. The early ones need their neighbours.
LARGE_PATCHES, PATCHES_TO_A_KEY = 500, (1,) * 6 + (2,) * 3 + (4,) * 3
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def installed_weights(folder: str = "") -> Path | None:
    found = (
        Path(folder).expanduser() / FILE
        if folder
        else try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION)
    )
    return Path(found) if isinstance(found, str | Path) and Path(found).is_file() else None


def fetch_weights(folder: str = "") -> Path:
    """The weights' path, after downloading them to the hub's cache if no folder is named."""
    if path := installed_weights(folder):
        return path
    if folder:
        raise UserError(
            f"{folder} has no {FILE}: run 'transperceive models --to FOLDER' on a machine with a "
            "network."
        )
    try:
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    except Exception as error:  # the hub's client has its own for every way a network fails
        raise UserError(
            f"The backbone {REPOSITORY} is not installed and could not be downloaded "
            f"({type(error).__name__}): "
            "run 'transperceive models' with a network, or set inference.backbone_folder."
        ) from None


def checked_installation(folder: str = "") -> Path:
    """The path of sound weights. It downloads nothing."""
    if (path := installed_weights(folder)) is None:
        raise UserError(
            f"The backbone {REPOSITORY} is not installed: run 'transperceive models' with a "
            "network."
        )
    read_weights(path)
    return path


def read_weights(path: Path) -> dict[str, np.ndarray]:
    data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() != SHA256:
        raise UserError(
            f"{path.resolve()} is damaged or is not {REPOSITORY}: delete it and run "
            "'transperceive models'."
        )
    return load(data)


def build_graph(
    weights: dict[str, np.ndarray], size: tuple[int, int], precision: str, fused: bool = True
) -> bytes:
    """`image` (1, height, width, 3) uint8 RGB to `features` (1, taps * 384, rows, columns).

    Unless `fused`, it does without ONNX Runtime's own operators, which TensorRT lacks.
    """
    columns, rows = (side // PATCH_PX for side in size)
    graph = _Graph(weights, precision, fused)
    tokens = graph.embedding(rows, columns)
    taps = []
    for block in range(TAPS[-1]):
        tokens = graph.block(tokens, f"encoder.layer.{block}.", attended_to(block, rows, columns))
        if block + 1 in TAPS:
            taps.append(graph.norm(tokens, "layernorm"))
    patches = graph.op(
        "Slice",
        graph.op("Concat", *taps, axis=2),
        np.array([1]),
        np.array([rows * columns + 1]),
        np.array([1]),
    )
    shape = [1, len(TAPS) * WIDTH, rows, columns]
    planes = graph.op("Reshape", graph.op("Transpose", patches, perm=[0, 2, 1]), np.array(shape))
    graph.op("Cast", planes, to=TensorProto.FLOAT)
    graph.nodes[-1].output[0] = "features"

    inputs = [helper.make_tensor_value_info("image", TensorProto.UINT8, [1, size[1], size[0], 3])]
    outputs = [helper.make_tensor_value_info("features", TensorProto.FLOAT, shape)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "dinov2_small", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
    )
    return bytes(model.SerializeToString())


def attended_to(block: int, rows: int, columns: int) -> np.ndarray | None:
    """The class token and a lattice of patches that shifts from block to block; None for all."""
    every = PATCHES_TO_A_KEY[block]
    if every == 1 or rows * columns < LARGE_PATCHES:
        return None
    row, column = np.indices((rows, columns))
    return np.r_[0, 1 + np.flatnonzero((column + every // 2 * row + block) % every == 0)]


class _Graph:
    def __init__(self, weights: dict[str, np.ndarray], precision: str, fused: bool) -> None:
        self._weights, self._int8, self._fused = weights, precision == "int8", fused
        self._float = np.dtype(np.float16 if precision == "fp16" else np.float32)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def embedding(self, rows: int, columns: int) -> str:
        kernel, bias = self._pair("embeddings.patch_embeddings.projection")
        # The input's normalisation is linear, so it folds into the first convolution.
        kernel = kernel / DEVIATION[:, None, None]
        bias = bias - (kernel * MEAN[:, None, None]).sum((1, 2, 3))
        image = self.op("Cast", "image", to=helper.np_dtype_to_tensor_dtype(self._float))
        image = self.op("Transpose", image, perm=[0, 3, 1, 2])
        patches = self.op("Conv", image, kernel / 255, bias, strides=[PATCH_PX] * 2)
        patches = self.op(
            "Transpose", self.op("Reshape", patches, np.array([1, WIDTH, -1])), perm=[0, 2, 1]
        )

        learned = self._weights["embeddings.position_embeddings"][0]
        side = int(np.sqrt(len(learned) - 1))
        planes = learned[1:].T.reshape(WIDTH, side, side)
        resized = np.array(
            [cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC) for plane in planes]
        )
        positions = np.vstack([learned[:1], resized.reshape(WIDTH, -1).T])
        return self.op(
            "Add",
            self.op("Concat", self._weights["embeddings.cls_token"], patches, axis=1),
            positions,
        )

    def block(self, tokens: str, name: str, keys: np.ndarray | None) -> str:
        normed = self.norm(tokens, name + "norm1")
        thinned = normed if keys is None else self.op("Gather", normed, keys, axis=1)
        parts = [
            self._linear(source, f"{name}attention.attention.{part}")
            for part, source in (("query", normed), ("key", thinned), ("value", thinned))
        ]
        attended = self._attention(*parts)
        tokens = self.op(
            "Add",
            tokens,
            self._linear(attended, name + "attention.output.dense", name + "layer_scale1"),
        )
        hidden = self._gelu(self._linear(self.norm(tokens, name + "norm2"), name + "mlp.fc1"))
        return self.op("Add", tokens, self._linear(hidden, name + "mlp.fc2", name + "layer_scale2"))

    def norm(self, tokens: str, name: str) -> str:
        return self.op("LayerNormalization", tokens, *self._pair(name), epsilon=1e-6)

    def _attention(self, *parts: str) -> str:
        if self._fused:
            return self.op("MultiHeadAttention", *parts, num_heads=HEADS, domain="com.microsoft")
        by_head = np.array([1, -1, HEADS, WIDTH // HEADS])
        query, key, value = (
            self.op("Transpose", self.op("Reshape", part, by_head), perm=order)
            for part, order in zip(parts, ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]), strict=True)
        )
        scores = self.op("MatMul", self.op("Mul", query, np.array(by_head[3] ** -0.5)), key)
        mixed = self.op("MatMul", self.op("Softmax", scores), value)
        mixed = self.op("Transpose", mixed, perm=[0, 2, 1, 3])
        return self.op("Reshape", mixed, np.array([1, -1, WIDTH]))

    def _gelu(self, x: str) -> str:
        if self._fused:
            return self.op("Gelu", x, domain="com.microsoft")
        gate = self.op("Add", self.op("Erf", self.op("Div", x, np.array(2**0.5))), np.array(1.0))
        return self.op("Mul", self.op("Mul", x, gate), np.array(0.5))

    def _linear(self, tokens: str, name: str, layer_scale: str | None = None) -> str:
        weight, bias = self._pair(name)
        scale = self._weights[layer_scale + ".lambda1"] if layer_scale else 1
        weight, bias = weight.T * scale, bias * scale
        if not self._int8:
            return self.op("Add", self.op("MatMul", tokens, weight), bias)
        # Seven bits, since with eight the sums saturate on x86 CPUs that lack VNNI.
        step = np.maximum(abs(weight).max(0), 1e-12) / 63
        return self.op(
            "DynamicQuantizeMatMul",
            tokens,
            np.rint(weight / step).astype(np.int8),
            step,
            "",
            bias,
            domain="com.microsoft",
        )

    def _pair(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self._weights[name + ".weight"], self._weights[name + ".bias"]

    def _constant(self, value: np.ndarray) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(
            numpy_helper.from_array(
                value.astype(self._float) if value.dtype.kind == "f" else value, name
            )
        )
        return name
