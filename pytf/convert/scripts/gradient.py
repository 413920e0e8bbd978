"""A flat graph with the derivatives of one tensor added. `records` has the names of their ends."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from pytf.base.errors import UnimplementedError
from pytf.convert import records
from pytf.convert.scripts.differentiating import blocker, gradients, imported


def _named(slope: Any, like: Any, name: str) -> Any:
    return tf.identity(tf.zeros_like(like) if slope is None else tf.convert_to_tensor(slope), name)


def _add_second_order(x: Any, slope: Any, weights: Any, position: int) -> None:
    """The slope is linear in the weights, so its gradient for those is a derivative of y itself."""
    direction = tf.compat.v1.placeholder(x.dtype, x.shape, f"{records.DIRECTION}{position}")
    curvature, change = gradients(slope, [x, weights], direction)
    _named(curvature, x, f"{records.CURVATURE}{position}")
    _named(change, weights, f"{records.CHANGE}{position}")


def convert(
    folder: Path, sources: list[list[str]], result: str, saved_gradients: dict[str, Any], order: int
) -> None:
    """Each source is its name for the user, and its tensor."""
    with tf.Graph().as_default() as graph:
        find = imported((folder / "given").read_bytes(), saved_gradients, {})
        y, xs = find(result), [find(tensor) for _, tensor in sources]
        weights = tf.compat.v1.placeholder_with_default(tf.ones_like(y), y.shape, records.WEIGHTS)
        slopes = gradients(y, xs, weights)
        for position, ((name, _), x) in enumerate(zip(sources, xs, strict=True)):
            if slopes[position] is None:
                cause = blocker(x, y) or f"the output does not depend smoothly on '{name}'"
                raise UnimplementedError(cause)
            slopes[position] = _named(slopes[position], x, f"{records.SLOPE}{position}")
        derived = graph.as_graph_def()
        if order == 2:
            try:
                for position, (x, slope) in enumerate(zip(xs, slopes, strict=True)):
                    _add_second_order(x, slope, weights, position)
                derived = graph.as_graph_def()
            except Exception as problem:
                # The first order is of use without it.
                reason = getattr(problem, "reason", "TensorFlow cannot differentiate its gradient")
                (folder / records.NO_SECOND_ORDER).write_text(reason, "utf-8")
    (folder / "graph.pb").write_bytes(derived.SerializeToString())
