"""Making an old graph one that today's TensorFlow imports, without changing what it computes."""

import re
from collections.abc import Sequence

from pytf.binding import dtypes, graphdefs
from pytf.binding.protos import Message
from pytf.graph import opdefs

_PASSING_ON = re.compile(r"(Ref)?(Identity|Switch|Enter)")
_PIPELINES = re.compile(r"IteratorGetNext(Sync)?|QueueDequeue(Many|UpTo)(V2)?")
# What an op that was made for a variable comes to, once that is a constant
_ON_CONSTANTS = {"AssignAdd": "Add", "AssignSub": "Sub", "ReadVariableOp": "Identity"}
_ON_CONSTANTS |= {"ResourceGather": "Gather", "VariableShape": "Shape"}


def _wants_variable(node: Message) -> bool:
    """Whether its first input is a variable, as a reference or as a resource."""
    first = opdefs.registered(node.op).inputs[:1] if opdefs.is_registered(node.op) else []
    code = node.attr["T"].type if _PASSING_ON.fullmatch(node.op) and "T" in node.attr else 0
    return any(arg.is_ref or dtypes.RESOURCE.code in (arg.type, code) for arg in first)


def _become(node: Message, op: str, data: list[str], type_code: int) -> None:
    node.input[:] = [*data, *(tensor for tensor in node.input if tensor.startswith("^"))]
    node.op, known = op, opdefs.registered(op).attrs
    graphdefs.drop_attrs(node, *(name for name in list(node.attr) if name not in known))
    for name in {"T", "Tparams"} & set(known):
        node.attr[name].type = type_code


def _mend_uses_of_frozen_variables(nodes: dict[str, Message]) -> None:
    """Freezing made the variables constants, but left the ops that update or pass them on."""
    for node in nodes.values():
        data = [tensor for tensor in node.input if not tensor.startswith("^")]
        origin = nodes.get(graphdefs.node_name(data[0])) if data else None
        while origin and origin.input and _PASSING_ON.fullmatch(origin.op) and origin is not node:
            origin = nodes.get(graphdefs.node_name(origin.input[0]))
        if not (origin and origin.op == "Const" and _wants_variable(node)):
            continue
        code = origin.attr["dtype"].type
        if op := _ON_CONSTANTS.get(node.op) or (_PASSING_ON.fullmatch(node.op) and node.op):
            _become(node, op.removeprefix("Ref"), data, code)
        elif opdefs.registered(node.op).definition.output_arg:
            _become(node, "Identity", [data[node.op == "Assign"]], code)
        else:
            _become(node, "NoOp", [], code)


def feed_in_place_of_pipelines(graph_def: Message, named_inputs: Sequence[str]) -> None:
    """Training read its data by way of an iterator or a queue. Make each part of that an input."""
    nodes, named = graphdefs.by_name(graph_def), set(map(graphdefs.node_name, named_inputs))
    sources = {n for n, node in nodes.items() if _PIPELINES.fullmatch(node.op)} - named
    for node in list(nodes.values()) if sources else ():
        for position, (name, index) in enumerate(map(graphdefs.split_name, node.input)):
            if name in sources and index >= 0:
                node.input[position] = part = f"{name}.{index}"
                if part not in nodes:
                    nodes[part] = graph_def.node.add(name=part, op="Placeholder")
                    _describe_part(nodes[part], nodes[name], index)


def _describe_part(placeholder: Message, source: Message, index: int) -> None:
    def listed(*names: str) -> Message:
        return next((source.attr[name].list for name in names if name in source.attr), None)

    placeholder.attr["dtype"].type = listed("output_types", "component_types").type[index]
    if sizes := listed("output_shapes", "_output_shapes"):
        placeholder.attr["shape"].shape.CopyFrom(sizes.shape[index])


def repair(graph_def: Message) -> None:
    for node in graph_def.node:
        # These were for the machine and the TensorFlow that trained it, and may contradict today's.
        node.device = ""
        graphdefs.drop_attrs(node, "_class")
        if not node.op.startswith("Placeholder"):
            graphdefs.drop_attrs(node, "_output_shapes")
    _mend_uses_of_frozen_variables(graphdefs.by_name(graph_def))
