"""Finding the inputs and outputs of a graph that does not say what they are."""

import re
from collections.abc import Sequence

from pytf.arrays import shapes
from pytf.base.errors import listed
from pytf.base.public import option
from pytf.binding import protos
from pytf.binding.protos import Message
from pytf.convert import records
from pytf.formats import signature
from pytf.graph import graphdefs, opdefs
from pytf.graph.native import NativeGraph

_NEVER_OUTPUTS = re.compile(r"(Placeholder|Assign|Save|Restore|Switch|Exit).*|.*Summary.*")
_EXTRA_OUTPUTS = ("FusedBatchNorm", "Merge")
_OPTIMIZER = re.compile(r"(Resource)?(Sparse)?Apply[A-Z]\w+")
_GRADIENT_SCOPE = re.compile(r"(^|/)gradients(_\d+)?/")
_SAVER = re.compile(r"(.*/)?save(_\d+)?/")
_WEIGHTED = re.compile(r".*(MatMul|Conv|Gather|Einsum|LSTM|GRU|RNN).*")
_LAST_OPS = ("Softmax", "LogSoftmax", "Sigmoid", "ArgMax")
_LAST_NAMES = re.compile(
    r"(?i)(.*/)?(\w*(out(put)?s?|pred\w*|prob\w*|logits?|scores?)(_\d+)?|y(_?hat)?)"
)
# A loss function makes these of the output before it brings in the labels.
_IN_LOSS = re.compile(r"Shape|Size|Rank|ZerosLike|Switch|Assert|.*Summary.*")
_MOST_SUGGESTED = 6


def inputs_for(graph_def: Message, outputs: Sequence[str]) -> list[str]:
    needed = graphdefs.needed_for(graph_def, outputs)
    required = [node for node in needed if node.op in ("Placeholder", "PlaceholderV2")]
    chosen = required or [node for node in needed if node.op == "PlaceholderWithDefault"]
    return [f"{node.name}:0" for node in chosen]


def _training_part(graph_def: Message) -> set[str]:
    """The gradients and what follows them, if an optimizer uses them."""
    if not any(_OPTIMIZER.fullmatch(node.op) for node in graph_def.node):
        return set()
    starts = (
        n.name
        for n in graph_def.node
        if _GRADIENT_SCOPE.search(n.name) or _OPTIMIZER.fullmatch(n.op)
    )
    return graphdefs.downstream(graph_def.node, starts)


def was_trained_here(graph_def: Message) -> bool:
    return bool(_training_part(graph_def))


def _forward_part(graph_def: Message) -> list[Message]:
    """What the placeholders lead to, without the training and the saving."""
    nodes, training = graph_def.node, _training_part(graph_def)
    fed = (n.name for n in nodes if n.op.startswith("Placeholder") and not _SAVER.match(n.name))
    reached = graphdefs.downstream(nodes, fed)
    return [node for node in nodes if node.name in reached and node.name not in training]


def _output_count(node: Message) -> int:
    if _NEVER_OUTPUTS.fullmatch(node.op):
        return 0
    count = (
        opdefs.registered(node.op).output_offsets(node.attr)[1]
        if opdefs.is_registered(node.op)
        else 1
    )
    return min(count, 1) if node.op.startswith(_EXTRA_OUTPUTS) else count


def unconsumed(graph_def: Message) -> list[str]:
    """The tensors that the inputs lead to, and that nothing uses."""
    forward = _forward_part(graph_def)
    consumed = {graphdefs.node_name(tensor) for node in forward for tensor in node.input}
    return [
        f"{n.name}:{k}" for n in forward if n.name not in consumed for k in range(_output_count(n))
    ]


def likely_outputs(graph_def: Message) -> list[str]:
    """The nodes at the end of the network itself, though a loss or an accuracy may use them.

    Labels are the inputs that reach no op with weights.
    """
    forward = _forward_part(graph_def)
    nodes = {node.name: node for node in forward}
    weighted = [node.name for node in forward if _WEIGHTED.fullmatch(node.op)]
    weighted = [
        name for name in weighted if not set(graphdefs.data_sources(nodes[name])) <= set(nodes)
    ]
    before, after = graphdefs.upstream(nodes, weighted), graphdefs.downstream(forward, weighted)
    labels = [n.name for n in forward if n.op == "Placeholder" and n.name not in before]
    # A switch such as keep_prob may come after the last weights, and is no label.
    labels = [name for name in labels if not signature.usual_value(name)]
    with_labels = graphdefs.downstream(forward, labels)
    last = [node for node in forward if node.name in after - with_labels]
    last = [n for n in last if n.name in weighted or n.name not in before]
    last = [node for node in last if _output_count(node) and not _IN_LOSS.fullmatch(node.op)]
    sized = graphdefs.downstream(forward, [n.name for n in forward if _IN_LOSS.fullmatch(n.op)])
    telling = [n.name for n in last if n.op in _LAST_OPS or _LAST_NAMES.fullmatch(n.name)]
    # Failing those, what a loss or nothing at all takes next
    inner = {
        source
        for node in last
        if node.name not in sized - before
        for source in graphdefs.data_sources(node)
    }
    ends = [
        node.name for node in last if node.name not in inner and node.name not in sized - before
    ]
    return (telling or ends or [node.name for node in last[-1:]])[::-1][:_MOST_SUGGESTED]


def suggestion(names: Sequence[str]) -> str:
    return f"likely outputs, to name with {option('OutputNames')}: {listed(names)}" if names else ""


def with_signature(
    graph: NativeGraph, graph_def: Message, outputs: Sequence[str], are_users: bool
) -> Message:
    """The MetaGraphDef that a SavedModel of this graph would hold."""
    meta_graph = protos.new("MetaGraphDef", graph_def=graph_def, meta_info_def={"tags": ["serve"]})
    definition = meta_graph.signature_def[signature.DEFAULT]
    outputs = [graph.endpoint(name).name for name in outputs]
    outputs = [name for name in outputs if are_users or graph.endpoint(name).dtype.storage]
    sides = ((definition.inputs, inputs_for(graph_def, outputs)), (definition.outputs, outputs))
    for infos, names in sides:
        for name in names:
            key, endpoint = name.removesuffix(":0"), graph.endpoint(name)
            infos[key].name, infos[key].dtype = name, endpoint.dtype.code
            infos[key].tensor_shape.CopyFrom(shapes.to_proto(graph.shape(endpoint)))
    # The order of the nodes says nothing of their author's, so only the user's own is recorded.
    for name in outputs if are_users else ():
        record = meta_graph.collection_def[records.OUTPUT_ORDER]
        record.bytes_list.value.append(name.removesuffix(":0").encode())
    return meta_graph


def importable(graph_def: Message, outputs: Sequence[str]) -> Message:
    """The graph without the ops that this TensorFlow lacks, unless the outputs need them."""
    functions = {function.signature.name for function in graph_def.library.function}
    unknown = (
        n.name for n in graph_def.node if not (opdefs.is_registered(n.op) or n.op in functions)
    )
    lost = graphdefs.downstream(graph_def.node, unknown)
    lost -= graphdefs.upstream(graphdefs.by_name(graph_def), outputs) if lost else set()
    return (
        graphdefs.assembled((n for n in graph_def.node if n.name not in lost), graph_def)
        if lost
        else graph_def
    )
