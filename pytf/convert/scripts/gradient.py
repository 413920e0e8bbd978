"""A flat graph, with the gradient of one output with respect to one input added."""

import re
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.ops.handle_data_util import copy_handle_data

from pytf.base.errors import UnimplementedError


def _register(name: str, uses: dict[str, Any], graph: Any) -> None:
    """Bring back a tf.custom_gradient from the function that was saved for it."""

    @tf.RegisterGradient(name)
    def saved_gradient(op: Any, *slopes: Any) -> list[Any]:
        use = uses.get(op.name) if op.graph is graph else None
        if use is None:
            raise UnimplementedError(f"the custom gradient of '{op.name}' cannot be rebuilt")
        given = [
            tf.zeros_like(y) if s is None else s for s, y in zip(slopes, op.outputs, strict=True)
        ]
        captured = [graph.get_tensor_by_name(tensor) for tensor in use["captures"]]
        results = iter(
            tf.raw_ops.StatefulPartitionedCall(
                args=given + captured,
                Tout=[tf.as_dtype(code) for code in use["types"]],
                f=use["function"],
            )
        )
        return [next(results) if present else None for present in use["present"]]


def _describe_loop_outputs(graph: Any) -> None:
    """Importing a loop loses what its variables hold, which its gradient needs to know."""
    for op in graph.get_operations():
        if op.type in ("While", "StatelessWhile"):
            for source, result in zip(op.inputs, op.outputs, strict=True):
                copy_handle_data(source, result)


def _blocker(x: Any, y: Any) -> str:
    """The op nearest to the output, on the way from x, that lets no gradient through."""
    after_x, pending = set(), list(x.consumers())
    while pending:
        if (op := pending.pop()) not in after_x:
            after_x.add(op)
            pending += [consumer for output in op.outputs for consumer in output.consumers()]
    tensor = y
    while tensor.op in after_x:
        sources = [t for t in tensor.op.inputs if t is x or t.op in after_x]
        tensor, op = next((t for t in sources if t.dtype.is_floating), sources[0]), tensor.op
        if op.type != "Cast" and tf.gradients(y, tensor)[0] is None and op.type != "Identity":
            return f"the op {op.type} ('{op.name}') has no gradient"
    return "the output does not depend smoothly on that input"


def convert(folder: Path, source: str, result: str, custom: dict[str, Any]) -> None:
    graph_def = tf.compat.v1.GraphDef.FromString((folder / "given").read_bytes())
    with tf.Graph().as_default() as graph:
        tf.graph_util.import_graph_def(graph_def, name="")
        _describe_loop_outputs(graph)
        for name, uses in custom.items():
            _register(name, uses, graph)
        x, y = graph.get_tensor_by_name(source), graph.get_tensor_by_name(result)
        weights = tf.compat.v1.placeholder_with_default(tf.ones_like(y), y.shape, "pytf.weights")
        try:
            (slope,) = tf.gradients(y, x, weights)
        except LookupError as problem:
            found = re.search(r"operation\s*'([^']+)' \(op type: (\w+)", str(problem))
            culprit = f"{found[2]} ('{found[1]}')" if found else str(problem)[:200]
            raise UnimplementedError(f"the op {culprit} has no gradient") from None
        except AttributeError:
            if not any(op.type == "Enter" for op in graph.get_operations()):
                raise
            raise UnimplementedError(
                "the op Enter, of a TensorFlow 1 loop, has no gradient"
            ) from None
        if slope is None:
            raise UnimplementedError(_blocker(x, y))
        tf.identity(tf.convert_to_tensor(slope), "pytf.gradient")
    (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
