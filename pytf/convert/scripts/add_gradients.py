"""A flat graph, with the gradients of its first outputs for the tensors behind its others."""

from pathlib import Path

import tensorflow as tf

from pytf.base.errors import InvalidArgumentError
from pytf.convert import records
from pytf.convert.scripts.differentiating import blocker, gradients, imported


def convert(folder: Path, y_count: int, names: list[str]) -> None:
    with tf.Graph().as_default() as graph:
        find = imported((folder / "given").read_bytes(), {}, {})
        count = y_count + len(names)
        ends = [find(f"{records.FLAT_OUTPUT}{k}:0").op.inputs[0] for k in range(count)]
        ys, xs = ends[:y_count], ends[y_count:]
        slopes = gradients(ys, xs, [tf.ones_like(y) for y in ys])
        for position, (name, x, slope) in enumerate(zip(names, xs, slopes, strict=True)):
            if slope is None:
                causes = [f"no gradient flows from ys back to '{name}'", blocker(x, ys[0])]
                raise InvalidArgumentError(": ".join(filter(None, causes)))
            tf.identity(tf.convert_to_tensor(slope), f"{records.SLOPE}{position}")
    (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
