"""Finding the inputs and outputs of a graph that does not say what they are."""

import re
from collections.abc import Sequence

from pytf.arrays import shapes
from pytf.base.errors import InvalidArgumentError, listed
from pytf.base.public import option
from pytf.binding import graphdefs, protos, tensors
from pytf.binding.protos import Message
from pytf.convert import records
from pytf.formats import signature
from pytf.graph import opdefs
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
# A loss function reshapes the output by way of these, before it brings in the labels.
_OF_SIZES = re.compile(r"Shape|Size|Rank|ZerosLike|Assert")
_STARTS_OF_LOSSES = ("Log", "Neg", "Maximum", "ClipByValue")
_MOST_SUGGESTED = 6


def default_of(node: Message, nodes: dict[str, Message]) -> Message:
    """The TensorProto for a placeholder that is not fed, unless that would turn training on."""
    source = nodes[graphdefs.node_name(node.input[0])]
    return None if source.op != "Const" or _trains(node, source) else source.attr["value"].tensor


def _trains(placeholder: Message, default: Message) -> bool:
    if default.op != "Const" or not (usual := signature.usual_value(placeholder.name)):
        return False
    value = tensors.to_array(tensors.from_proto(default.attr["value"].tensor))
    at_inference = {"false": [0], "1": [1]}.get(usual, [0, 1])
    return value.size == 1 and value.dtype.kind in "bf" and value.item() not in at_inference


def inputs_for(graph_def: Message, outputs: Sequence[str]) -> list[str]:
    nodes = {node.name: node for node in graphdefs.needed_for(graph_def, outputs)}
    optional = [node for node in nodes.values() if node.op == "PlaceholderWithDefault"]
    required = [node for node in nodes.values() if node.op in ("Placeholder", "PlaceholderV2")]
    switches = [n for n in optional if _trains(n, nodes[graphdefs.node_name(n.input[0])])]
    return [f"{node.name}:0" for node in ([*required, *switches] if required else optional)]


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


def _unconsumed(graph_def: Message) -> list[str]:
    """The tensors that depend on an input, and that no node uses."""
    forward = _forward_part(graph_def)
    consumed = {graphdefs.node_name(tensor) for node in forward for tensor in node.input}
    return [
        f"{n.name}:{k}" for n in forward if n.name not in consumed for k in range(_output_count(n))
    ]


def _operands(node: Message) -> list[str]:
    """Those that could be weights. A Gather's others are indices and an axis."""
    return graphdefs.data_sources(node)[: 1 if "Gather" in node.op else None]


def _after_last_weights(forward: list[Message]) -> list[Message]:
    """The end of the network, up to where labels come in. Those reach no op with weights."""
    nodes = {node.name: node for node in forward}
    weighted = [
        node
        for node in forward
        if _WEIGHTED.fullmatch(node.op) and not set(_operands(node)) <= set(nodes)
    ]
    before = graphdefs.upstream(nodes, [tensor for node in weighted for tensor in node.input])
    labels = [node.name for node in forward if node.op == "Placeholder" and node.name not in before]
    # A switch such as keep_prob may come after the last weights, and is no label.
    labels = [name for name in labels if not signature.usual_value(name)]
    after = graphdefs.downstream(forward, [node.name for node in weighted]) - before
    after -= graphdefs.downstream(forward, labels)
    return [node for node in forward if node.name in after and _output_count(node)]


def likely_outputs(graph_def: Message) -> list[str]:
    """The nodes at the end of the network itself, though a loss or an accuracy may use them."""
    last = _after_last_weights(_forward_part(graph_def))
    of_sizes = graphdefs.downstream(
        last, [node.name for node in last if _OF_SIZES.fullmatch(node.op)]
    )
    found = [node for node in last if node.op in _LAST_OPS or _LAST_NAMES.fullmatch(node.name)]
    # A sigmoid may be only a step on the way to the result.
    plain = [node for node in last if node.name not in of_sizes and node.op != "ArgMax"]
    used = {source for node in plain for source in graphdefs.data_sources(node)}
    found = [*reversed(found), *(n for n in plain if n.name not in used and n not in found)]
    found.sort(key=lambda node: node.op == "ArgMax")
    return [node.name for node in found[:_MOST_SUGGESTED]]


def outputs_of(graph_def: Message, must_be_clear: bool) -> tuple[list[str], str]:
    """The outputs, and a note on others. Without training, they are the unused tensors."""
    unused, likely = _unconsumed(graph_def), likely_outputs(graph_def)
    others = [name for name in likely if f"{name}:0" not in unused]
    is_unclear = _training_part(graph_def) or (must_be_clear and others)
    if unused and not is_unclear:
        return unused, suggestion(others)
    if len(likely) == 1 and graphdefs.by_name(graph_def)[likely[0]].op not in _STARTS_OF_LOSSES:
        return likely, ""
    advice = suggestion(likely or unused) or f"give {option('OutputNames')}"
    raise InvalidArgumentError(f"it does not say which tensors are its outputs; {advice}")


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
