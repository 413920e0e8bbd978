"""The inputs of a TensorFlow 1 graph that a call may leave out."""

import numpy as np

from pytf.base.checks import is_empty
from pytf.binding import graphdefs, tensors
from pytf.binding.protos import Message
from pytf.formats.options import Options
from pytf.formats.signature import Field, Signature, tensors_of, usual_value
from pytf.formats.tf1 import ends
from pytf.graph.native import NativeGraph

# Keras turned dropout on and off with this input. Its meaning is certain, unlike other switches'.
_LEARNING_PHASE = "keras_learning_phase"


def _is_phase(name: str) -> bool:
    return graphdefs.node_name(name).rpartition("/")[2].rstrip("_0123456789") == _LEARNING_PHASE


def _is_switch(node: Message, nodes: dict[str, Message]) -> bool:
    """Whether it turns training on, and need not be given."""
    if node.op == "PlaceholderWithDefault" and not _is_phase(node.name):
        return bool(usual_value(node.name)) and ends.default_of(node, nodes) is not None
    return node.op.startswith("Placeholder") and _is_phase(node.name)


def _default(field: Field, nodes: dict[str, Message]) -> Message:
    if _is_phase(field.tensors[0]):
        return tensors.to_proto(np.zeros((), field.dtype.numpy), field.dtype)
    node = nodes.get(graphdefs.node_name(field.tensors[0]))
    if node and node.op == "PlaceholderWithDefault" and not field.parts:
        return ends.default_of(node, nodes)
    return field.default


def with_defaults(
    graph: NativeGraph, graph_def: Message, chosen: Signature, options: Options
) -> Signature:
    """The signature with each input's default, and with the switches that its outputs need."""
    nodes, fed = graphdefs.by_name(graph_def), tensors_of(chosen.inputs)
    switches = {name for name, node in nodes.items() if _is_switch(node, nodes)}
    needed = graphdefs.upstream(nodes, tensors_of(chosen.outputs), fed) if switches else set()
    inputs = list(chosen.inputs)
    for name in sorted(switches & needed):
        # Calls that are merged cannot each have a switch of their own.
        if is_empty(options.max_batch_size) or nodes[name].op == "Placeholder":
            endpoint = graph.endpoint(name)
            inputs.append(Field(name, (endpoint.name,), endpoint.dtype, graph.shape(endpoint)))
    for position, field in enumerate(inputs):
        is_added = position >= len(chosen.inputs)
        is_implied = is_added or (_is_phase(field.tensors[0]) and not options.input_names)
        inputs[position] = field._replace(default=_default(field, nodes), is_implied=is_implied)
    return chosen._replace(inputs=inputs)
