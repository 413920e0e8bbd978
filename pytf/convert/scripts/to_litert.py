"""A frozen graph as a .tflite model, whose inputs and outputs are keyed by their positions."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from pytf.base.errors import UnimplementedError
from pytf.binding import graphdefs
from pytf.convert import records


def convert(folder: Path, inputs: list[str], outputs: list[str]) -> None:
    graph_def = tf.compat.v1.GraphDef.FromString((folder / "given").read_bytes())
    for node in graph_def.node:
        # TensorFlow would fail to save such a gradient, and then leave the signature out.
        graphdefs.drop_attrs(node, records.CUSTOM_GRADIENT)
    fed = {f"{node.name}:0": node.attr for node in graph_def.node}
    specs = [
        tf.TensorSpec(fed[name]["shape"].shape, fed[name]["dtype"].type, f"x{position}")
        for position, name in enumerate(inputs)
    ]

    def call(*given: Any) -> dict[str, Any]:
        results = tf.graph_util.import_graph_def(
            graph_def, dict(zip(inputs, given, strict=True)), outputs
        )
        return {f"y{position}": result for position, result in enumerate(results)}

    trace = tf.function(call, autograph=False).get_concrete_function(*specs)
    try:
        content = tf.lite.TFLiteConverter.from_concrete_functions([trace], tf.Module()).convert()
    except Exception:
        raise UnimplementedError("TensorFlow cannot convert it to LiteRT's own ops") from None
    (folder / "model.tflite").write_bytes(content)
