"""Frozen GraphDefs, which do not say what their inputs and outputs are."""

from collections.abc import Sequence
from pathlib import Path

from pytf.arrays import shapes
from pytf.base.errors import DataLossError, FailedPreconditionError, InvalidArgumentError
from pytf.base.public import option
from pytf.binding import protos
from pytf.binding.capi import tf
from pytf.binding.protos import Message
from pytf.formats import ordering, signature
from pytf.graph import graphdefs
from pytf.graph.native import GraphCore

_NEVER_OUTPUTS = ("Placeholder", "Assign", "Save", "Restore", "Switch", "Exit")
_EXTRA_OUTPUTS = ("FusedBatchNorm", "Merge")


def read(path: Path) -> Message:
    graph_def = protos.parse(
        "GraphDef", path.read_bytes(), "it", text=path.suffix.lower() == ".pbtxt"
    )
    if not graph_def.node or not all(node.op for node in graph_def.node):
        raise DataLossError("it holds no GraphDef: is it damaged, cut short, or of another kind?")
    return graph_def


def inputs_for(graph_def: Message, outputs: Sequence[str]) -> list[str]:
    needed = graphdefs.needed_for(graph_def, outputs)
    required = [node for node in needed if node.op in ("Placeholder", "PlaceholderV2")]
    chosen = required or [node for node in needed if node.op == "PlaceholderWithDefault"]
    return [f"{node.name}:0" for node in chosen]


def _outputs(graph: GraphCore, graph_def: Message) -> list[str]:
    """What nothing consumes, and the inputs lead to."""
    nodes = graph_def.node
    consumed = {graphdefs.node_name(tensor) for node in nodes for tensor in node.input}
    live = graphdefs.downstream(nodes, (n.name for n in nodes if n.op.startswith("Placeholder")))
    names = []
    for node in nodes:
        is_end = node.name in live and node.name not in consumed
        if is_end and not node.op.startswith(_NEVER_OUTPUTS) and "Summary" not in node.op:
            count = tf.OperationNumOutputs(graph.operation(node.name))
            count = min(count, 1) if node.op.startswith(_EXTRA_OUTPUTS) else count
            names += [f"{node.name}:{index}" for index in range(count)]
    return [name for name in names if graph.endpoint(name).dtype.storage]


def as_meta_graph(graph: GraphCore, graph_def: Message, outputs: Sequence[str]) -> Message:
    """The graph with a signature, as a SavedModel would hold it."""
    chosen = [graph.endpoint(name).name for name in outputs]
    outputs = chosen or _outputs(graph, graph_def)
    if not outputs:
        raise InvalidArgumentError(f"no output was found in it; give {option('OutputNames')}")
    for node in graphdefs.needed_for(graph_def, outputs):
        if node.op in graphdefs.VARIABLE_OPS:
            raise FailedPreconditionError(
                f"it is not frozen: it has the variable '{node.name}', but not its value; "
                "ask for a SavedModel or a frozen graph"
            )
    meta_graph = protos.new("MetaGraphDef", graph_def=graph_def, meta_info_def={"tags": ["serve"]})
    definition = meta_graph.signature_def[signature.DEFAULT]
    sides = ((definition.inputs, inputs_for(graph_def, outputs)), (definition.outputs, outputs))
    for infos, names in sides:
        for name in names:
            key, endpoint = name.removesuffix(":0"), graph.endpoint(name)
            infos[key].name, infos[key].dtype = name, endpoint.dtype.code
            infos[key].tensor_shape.CopyFrom(shapes.to_proto(graph.shape(endpoint)))
    # The order of the nodes says nothing of their author's, so only the user's own is recorded.
    for name in chosen:
        record = meta_graph.collection_def[ordering.OUTPUT_ORDER]
        record.bytes_list.value.append(name.removesuffix(":0").encode())
    if graph.find("init_all_tables"):
        meta_graph.collection_def["saved_model_main_op"].node_list.value.append("init_all_tables")
    return meta_graph
