"""A flat graph with its variables made constants. Each comes with its value, as NAME/pytf.value."""

from pathlib import Path

import tensorflow as tf


def convert(folder: Path, variables: list[str], outputs: list[str]) -> None:
    graph_def = tf.compat.v1.GraphDef.FromString((folder / "given").read_bytes())
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        tf.graph_util.import_graph_def(graph_def, name="")
        assignments = []
        for name in variables:
            variable, value = (
                graph.get_tensor_by_name(f"{name}{end}:0") for end in ("", "/pytf.value")
            )
            if variable.dtype == tf.resource:
                # The name under which convert_variables_to_constants reads it.
                tf.raw_ops.ReadVariableOp(
                    resource=variable, dtype=value.dtype, name=f"{name}/Read/ReadVariableOp"
                )
                assignments.append(tf.raw_ops.AssignVariableOp(resource=variable, value=value))
            else:
                assignments.append(tf.raw_ops.Assign(ref=variable, value=value).op)
        session.run(assignments)
        frozen = tf.compat.v1.graph_util.convert_variables_to_constants(session, graph_def, outputs)
    (folder / "graph.pb").write_bytes(frozen.SerializeToString())
