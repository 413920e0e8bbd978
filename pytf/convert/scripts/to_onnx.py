"""A frozen graph as an ONNX model."""

from pathlib import Path
from typing import Any

import tensorflow as tf
import tf2onnx

_OPSET = 17


def _as_where(graph: Any, node: Any, name: str, arguments: list[Any]) -> None:
    """tf2onnx would multiply by 0 and 1, and so pass on a NaN that was not selected."""
    node.type = "Where"


def convert(folder: Path, inputs: list[str], outputs: list[str]) -> None:
    graph_def = tf.compat.v1.GraphDef.FromString((folder / "given").read_bytes())
    for node in graph_def.node:
        # TensorFlow's constant folding makes the invalid name "^x:0" of the input "x:0".
        node.input[:] = [tensor.removesuffix(":0") for tensor in node.input]
    tf2onnx.convert.from_graph_def(
        graph_def,
        input_names=inputs,
        output_names=outputs,
        opset=_OPSET,
        custom_op_handlers={"SelectV2": (_as_where, [])},
        output_path=str(folder / "model.onnx"),
    )
