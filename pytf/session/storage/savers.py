"""The ops that restore a graph's variables from a checkpoint, and save them to one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pytf.base.errors import FailedPreconditionError
from pytf.binding import dtypes, graphdefs, protos, tensors
from pytf.binding.protos import Message

_SCOPE = "pytf.saver"
# A variable's name in a checkpoint, and which slice of that it is ("" for the whole)
Stored = tuple[bytes, bytes]


def _strings(node: Message) -> list[bytes]:
    return list(tensors.to_array(tensors.from_proto(node.attr["value"].tensor)).flat)


def stored_names(meta_graph: Message) -> dict[str, Stored] | None:
    """What its own saver reads for each variable, or None if it has no saver.

    That need not be the variable's name: a saver may read moving averages, for example.
    """
    if not meta_graph.saver_def.restore_op_name:
        return None
    needed = graphdefs.needed_for(meta_graph.graph_def, [meta_graph.saver_def.restore_op_name])
    nodes, found = {node.name: node for node in needed}, {}
    for node in (each for each in needed if each.op in ("Assign", "AssignVariableOp")):
        tensor = node.input[1]
        while (source := nodes[graphdefs.node_name(tensor)]).op in ("Identity", "Reshape"):
            tensor = source.input[0]
        if source.op.startswith("Restore"):
            index = graphdefs.split_name(tensor)[1]
            texts = [_strings(nodes[name])[index] for name in graphdefs.data_sources(source)[1:]]
            found[graphdefs.node_name(node.input[0])] = texts[0], b"".join(texts[1:])
    return found


def add_saver(graph_def: Message, stored: Mapping[str, Stored] | None) -> dict[str, str]:
    """Add the ops, and return their SaverDef's fields. By default, variables keep their names."""
    variables = [node for node in graph_def.node if node.op in graphdefs.VARIABLE_OPS]
    if not variables:
        return {}
    if stored is None:
        stored = {node.name: (node.name.encode(), b"") for node in variables}
    for node in (each for each in variables if each.name not in stored):
        raise FailedPreconditionError(
            f"its outputs need the variable '{node.name}', whose value was not saved; name other "
            "outputs, or ask for a checkpoint of all the variables"
        )

    def add(op: str, *inputs: str, **attrs: dict[str, Any]) -> str:
        fields = {name: protos.new("AttrValue", **value) for name, value in attrs.items()}
        name = f"{_SCOPE}/{op}_{len(graph_def.node)}"
        return graph_def.node.add(name=name, op=op, input=inputs, attr=fields).name

    def constant(value: object) -> str:
        proto = tensors.to_proto(np.array(value, object), dtypes.STRING)
        return add("Const", dtype={"type": dtypes.STRING.code}, value={"tensor": proto})

    file = constant(b"")
    places = [constant([stored[node.name][part] for node in variables]) for part in (0, 1)]
    types = {"list": {"type": [node.attr["dtype"].type for node in variables]}}
    restored, writes, reads = add("RestoreV2", file, *places, dtypes=types), [], []
    for index, node in enumerate(variables):
        dtype, pair = {"type": node.attr["dtype"].type}, (node.name, f"{restored}:{index}")
        is_resource = node.op == "VarHandleOp"
        writes.append(
            add("AssignVariableOp", *pair, dtype=dtype)
            if is_resource
            else add("Assign", *pair, T=dtype)
        )
        reads.append(add("ReadVariableOp", node.name, dtype=dtype) if is_resource else node.name)
    saved = add("SaveV2", file, *places, *reads, dtypes=types)
    return {
        "filename_tensor_name": f"{file}:0",
        "restore_op_name": add("NoOp", *(f"^{write}" for write in writes)),
        "save_tensor_name": add("Identity", file, f"^{saved}", T={"type": dtypes.STRING.code})
        + ":0",
    }
