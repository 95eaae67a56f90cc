"""A model file's graph, as a GPU runs it best. The file itself suits every processor."""

from __future__ import annotations

import onnx
from onnx import helper


def at_opset_18(model: bytes) -> bytes:
    """The same graph, in the last operator set for whose Resize older CUDA providers have a kernel.

    Of what our networks use, the next two sets only add types, and Gelu, which the runtime has too.
    """
    parsed = onnx.load_from_string(model)
    standard = next(each for each in parsed.opset_import if not each.domain)
    if standard.version != 20:
        return model
    standard.version = 18
    parsed.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    for node in (each for each in parsed.graph.node if each.op_type == "Gelu"):
        tanh = any(each.s == b"tanh" for each in node.attribute)
        node.domain, node.op_type = "com.microsoft", "FastGelu" if tanh else "Gelu"
        node.ClearField("attribute")
    return bytes(parsed.SerializeToString())


def in_fp16(model: bytes) -> bytes:
    """The same graph in half precision. Its inputs and outputs keep their types."""
    from onnxruntime.transformers.float16 import convert_float_to_float16  # slow to import

    half = convert_float_to_float16(onnx.load_from_string(model), keep_io_types=True)
    return bytes(half.SerializeToString())
