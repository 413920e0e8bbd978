"""Frozen GraphDefs, which do not say what their inputs and outputs are."""

from collections.abc import Sequence
from pathlib import Path

from pytf.arrays import shapes
from pytf.base.errors import DataLossError, FailedPreconditionError, InvalidArgumentError
from pytf.base.public import option
from pytf.binding import protos
from pytf.binding.capi import tf
from pytf.binding.protos import Message
from pytf.convert import records
from pytf.formats import signature
from pytf.formats.description import Description, of_meta_graph
from pytf.formats.options import Options
from pytf.graph import graphdefs
from pytf.graph.native import NativeGraph
from pytf.session import restoring
from pytf.session.native import session_config

NAME = "frozen graph"
SUFFIXES = [".pb", ".pbtxt"]
_NEVER_OUTPUTS = ("Placeholder", "Assign", "Save", "Restore", "Switch", "Exit")
_EXTRA_OUTPUTS = ("FusedBatchNorm", "Merge")


def inputs_for(graph_def: Message, outputs: Sequence[str]) -> list[str]:
    needed = graphdefs.needed_for(graph_def, outputs)
    required = [node for node in needed if node.op in ("Placeholder", "PlaceholderV2")]
    chosen = required or [node for node in needed if node.op == "PlaceholderWithDefault"]
    return [f"{node.name}:0" for node in chosen]


def _outputs(graph: NativeGraph, graph_def: Message) -> list[str]:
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


def _imported(path: Path, outputs: Sequence[str]) -> tuple[NativeGraph, Message]:
    """The file's graph, and the same with a signature, as a SavedModel would hold it."""
    is_text = path.suffix.lower() == ".pbtxt"
    graph_def = protos.parse("GraphDef", path.read_bytes(), "it", text=is_text)
    if not graph_def.node or not all(node.op for node in graph_def.node):
        raise DataLossError("it holds no GraphDef: is it damaged, cut short, or of another kind?")
    graph = NativeGraph()
    graph.import_def(graph_def)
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
        record = meta_graph.collection_def[records.OUTPUT_ORDER]
        record.bytes_list.value.append(name.removesuffix(":0").encode())
    if graph.find("init_all_tables"):
        meta_graph.collection_def["saved_model_main_op"].node_list.value.append("init_all_tables")
    return graph, meta_graph


def recognize(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def describe(path: Path, options: Options) -> list[Description]:
    return [of_meta_graph(_imported(path, options.output_names)[1])]


def open(path: Path, options: Options) -> restoring.LoadedModel:
    graph, meta_graph = _imported(path, options.output_names)
    restoring.select([meta_graph], options.tags)
    config = session_config(options.threads, options.config)
    return restoring.start(graph, meta_graph, None, config, options.target)
