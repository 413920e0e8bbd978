"""Tensor connections: one tensor standing in for another, for a single callable.

The operations that come after a replaced tensor are copied and wired to its stand-in. All the
others, variables among them, are shared, and the originals of the copies are not run.
"""

import graphlib
from collections.abc import Callable, Mapping, Sequence

from pytf.base.errors import InvalidArgumentError
from pytf.binding import graphdefs
from pytf.binding.protos import Message
from pytf.graph.native import NativeGraph


def _refuse_cycles(nodes: dict[str, Message]) -> None:
    try:
        graphdefs.in_running_order(nodes)
    except graphlib.CycleError as cycle:
        path = " -> ".join(cycle.args[1][:8])
        raise InvalidArgumentError(f"the tensor connections make a cycle: {path}") from None


def connect(
    graph: NativeGraph, stand_ins: Mapping[str, str], ends: Sequence[str]
) -> Callable[[str], str]:
    """Replace each key of `stand_ins` by its value on the way to `ends`.

    Returns the function that gives the name to use for each tensor or operation.
    """
    graph_def = graph.graph_def()
    nodes = graphdefs.by_name(graph_def)
    # Like TensorFlow, go through an Identity, so that a replaced tensor can still be fetched.
    joints = {tensor: f"connection.{index}" for index, tensor in enumerate(stand_ins)}
    for tensor, joint in joints.items():
        nodes[joint] = graph_def.node.add(name=joint, op="Identity", input=[stand_ins[tensor]])
        nodes[joint].attr["T"].type = graph.endpoint(tensor).dtype.code
    for node in graph_def.node:
        node.input[:] = [joints.get(graphdefs.canonical(name), name) for name in node.input]
    _refuse_cycles(nodes)
    needed = graphdefs.needed_for(graph_def, [joints.get(end, end) for end in ends])
    copied = graphdefs.downstream(needed, joints.values()) & {node.name for node in needed}
    copies = graphdefs.assembled((node for node in needed if node.name in copied), graph_def)
    prefix = graph.splice(copies)

    def renamed(name: str) -> str:
        name = joints.get(name, name)
        return prefix + name if graphdefs.node_name(name) in copied else name

    return renamed
