"""An ONNX model with 8-bit weights and activations, calibrated on the rows in "rows.npz"."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from pytf.base.errors import UnimplementedError

# Between two ops that are not among these, values would go back to floats.
_OPS = ["Conv", "Add", "Relu", "Clip", "MaxPool", "Pad", "Concat", "Transpose"]


class _Batches(quantization.CalibrationDataReader):
    """The calibration's inputs, one batch at a time."""

    def __init__(self, batches: list[dict[str, Any]]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, Any] | None:
        return next(self._batches, None)


def _others(graph: Any, needed: set[str]) -> list[str]:
    """The nodes that these tensors do not come from, such as the checks, which must stay exact."""
    for node in reversed(graph.node):
        needed.update(node.input if needed.intersection(node.output) else ())
    return [node.name for node in graph.node if needed.isdisjoint(node.output)]


def convert(folder: Path, source: str, inputs: list[str], count: int, results: list[str]) -> None:
    # Folding each batch normalization into its convolution lets that be one 8-bit op.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = folded = str(folder / "folded.onnx")
    used = {each.name for each in onnxruntime.InferenceSession(source, options).get_inputs()}
    # A dense layer finds its range at each call, so it never clips a value.
    quantization.quantize_dynamic(
        folded, target := folder / "model.onnx", ["MatMul", "Gemm"], per_channel=True,
        nodes_to_exclude=_others(onnx.load(folded).graph, set(results)),
    )  # fmt: skip
    graph = onnx.load(target).graph
    checks = _others(graph, set(results))
    convolutions = [n for n in graph.node if n.op_type == "Conv" and n.name not in checks]
    if convolutions:
        with np.load(folder / "rows.npz") as rows:
            batches = [
                {name: rows[f"{batch}.{k}"] for k, name in enumerate(inputs) if name in used}
                for batch in range(count)
            ]
        quantization.quantize_static(
            target.replace(folded), target, _Batches(batches), per_channel=True,
            op_types_to_quantize=_OPS, activation_type=quantization.QuantType.QUInt8,
            nodes_to_exclude=_others(graph, {node.output[0] for node in convolutions}),
        )  # fmt: skip
    if not any("QuantizeLinear" in node.op_type for node in onnx.load(target).graph.node):
        raise UnimplementedError(
            "int8 is for convolutions and dense layers in single precision, and the model has none"
        )
    for name in ("folded.onnx", "rows.npz"):
        (folder / name).unlink()
