"""A frozen graph as an ONNX model."""

from pathlib import Path

import tensorflow as tf
import tf2onnx

_OPSET = 17


def convert(folder: Path, inputs: list[str], outputs: list[str]) -> None:
    graph_def = tf.compat.v1.GraphDef.FromString((folder / "given").read_bytes())
    tf2onnx.convert.from_graph_def(
        graph_def,
        input_names=inputs,
        output_names=outputs,
        opset=_OPSET,
        output_path=str(folder / "model.onnx"),
    )
