"""The inputs of a TensorFlow 1 graph that a call may leave out."""

import numpy as np

from pytf.base.checks import is_empty
from pytf.binding import tensors
from pytf.binding.protos import Message
from pytf.formats.options import Options
from pytf.formats.signature import Field, Signature, tensors_of
from pytf.graph import graphdefs
from pytf.graph.native import NativeGraph

# Keras turned dropout on and off with this input. Its meaning is certain, unlike other switches'.
_LEARNING_PHASE = "keras_learning_phase"


def _is_phase(name: str) -> bool:
    return graphdefs.node_name(name).rpartition("/")[2].rstrip("_0123456789") == _LEARNING_PHASE


def _default(field: Field, nodes: dict[str, Message]) -> Message:
    if _is_phase(field.tensors[0]):
        return tensors.to_proto(np.zeros((), field.dtype.numpy), field.dtype)
    node = nodes.get(graphdefs.node_name(field.tensors[0]))
    if node and node.op == "PlaceholderWithDefault" and not field.parts:
        source = nodes[graphdefs.node_name(node.input[0])]
        return source.attr["value"].tensor if source.op == "Const" else None
    return field.default


def with_defaults(
    graph: NativeGraph, graph_def: Message, chosen: Signature, options: Options
) -> Signature:
    """The signature with each input's default, and with Keras's switch if its outputs need that."""
    nodes, fed = graphdefs.by_name(graph_def), tensors_of(chosen.inputs)
    phases = {
        name
        for name, node in nodes.items()
        if node.op.startswith("Placeholder") and _is_phase(name)
    }
    needed = graphdefs.upstream(nodes, tensors_of(chosen.outputs), fed) if phases else set()
    inputs = list(chosen.inputs)
    for name in sorted(phases & needed):
        # Calls that are merged cannot each have a switch of their own.
        if is_empty(options.max_batch_size) or nodes[name].op == "Placeholder":
            endpoint = graph.endpoint(name)
            inputs.append(Field(name, (endpoint.name,), endpoint.dtype, graph.shape(endpoint)))
    for position, field in enumerate(inputs):
        is_named = bool(options.input_names) and position < len(chosen.inputs)
        is_implied = _is_phase(field.tensors[0]) and not is_named
        inputs[position] = field._replace(default=_default(field, nodes), is_implied=is_implied)
    return chosen._replace(inputs=inputs)
