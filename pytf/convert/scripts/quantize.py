"""An ONNX model with 8-bit weights and activations, calibrated on the rows in "rows.npz"."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from pytf.base.errors import UnimplementedError

# Between two ops that are not among these, values would go back to floats.
_OPS = ["Conv", "MatMul", "Gemm", "Add", "Relu", "Clip", "MaxPool", "Pad", "Concat", "Transpose"]


class _Batches(quantization.CalibrationDataReader):
    """The calibration's inputs, one batch at a time."""

    def __init__(self, batches: list[dict[str, Any]]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, Any] | None:
        return next(self._batches, None)


def convert(folder: Path, source: str, inputs: list[str], count: int, results: list[str]) -> None:
    # Folding each batch normalization into its convolution lets that be one 8-bit op.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = folded = str(folder / "folded.onnx")
    used = {each.name for each in onnxruntime.InferenceSession(source, options).get_inputs()}
    graph = onnx.load(folded).graph
    if not any(node.op_type in _OPS[:3] for node in graph.node):
        raise UnimplementedError("it has no convolutions or matrix products, which int8 is for")
    # The checks that keep the engine right must stay exact.
    needed = set(results)
    for node in reversed(graph.node):
        needed.update(node.input if needed.intersection(node.output) else ())
    with np.load(folder / "rows.npz") as rows:
        batches = [
            {name: rows[f"{batch}.{k}"] for k, name in enumerate(inputs) if name in used}
            for batch in range(count)
        ]
    quantization.quantize_static(
        folded, folder / "model.onnx", _Batches(batches), per_channel=True,
        op_types_to_quantize=_OPS, activation_type=quantization.QuantType.QUInt8,
        nodes_to_exclude=[node.name for node in graph.node if needed.isdisjoint(node.output)],
    )  # fmt: skip
    for name in ("folded.onnx", "rows.npz"):
        (folder / name).unlink()
