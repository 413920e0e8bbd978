"""Questions about, and small rewrites of, GraphDef messages."""

import graphlib
from collections.abc import Collection, Iterable, Iterator

from pytf.binding import protos
from pytf.binding.protos import Message

VARIABLE_OPS = {"VarHandleOp", "VariableV2", "Variable"}
CALL_OPS = {"PartitionedCall", "StatefulPartitionedCall"}


def split_name(tensor: str) -> tuple[str, int]:
    """The node and output index in "node:1" or "node". A control input's index is -1."""
    if tensor.startswith("^"):
        return tensor[1:], -1
    node, _, index = tensor.partition(":")
    return node, int(index) if index.isdecimal() else 0


def node_name(tensor: str) -> str:
    return tensor.lstrip("^").partition(":")[0]


def canonical(tensor: str) -> str:
    """The name with its output index, as in "node:0"."""
    return tensor if ":" in tensor or tensor.startswith("^") else f"{tensor}:0"


def by_name(graph_def: Message) -> dict[str, Message]:
    return {node.name: node for node in graph_def.node}


def data_sources(node: Message) -> list[str]:
    """The nodes whose values a node takes, as opposed to those that it only waits for."""
    return [node_name(tensor) for tensor in node.input if not tensor.startswith("^")]


def upstream(
    nodes: dict[str, Message],
    ends: Iterable[str],
    fed: Collection[str] = (),
    data_only: bool = False,
) -> set[str]:
    """The nodes that must run to give `ends`, when the tensors in `fed` are supplied."""
    stops = {canonical(tensor) for tensor in fed}
    needed: set[str] = set()
    pending = list(ends)
    while pending:
        tensor = pending.pop()
        name = node_name(tensor)
        if name not in needed and name in nodes and canonical(tensor) not in stops:
            needed.add(name)
            pending.extend(data_sources(nodes[name]) if data_only else nodes[name].input)
    return needed


def downstream(
    nodes: Iterable[Message], starts: Iterable[str], data_only: bool = False
) -> set[str]:
    """The nodes named in `starts`, and all that depend on them."""
    consumers: dict[str, list[str]] = {}
    for node in nodes:
        for tensor in data_sources(node) if data_only else node.input:
            consumers.setdefault(node_name(tensor), []).append(node.name)
    reached: set[str] = set()
    pending = list(starts)
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending.extend(consumers.get(name, ()))
    return reached


def in_running_order(nodes: dict[str, Message], data_only: bool = False) -> list[str]:
    """Each node after those that feed it. Raises graphlib.CycleError if there is no such order."""
    # A loop of TensorFlow 1 closes through NextIteration, and is no fault.
    sources = {
        name: data_sources(node) if data_only else list(map(node_name, node.input))
        for name, node in nodes.items()
        if "NextIteration" not in node.op
    }
    return list(graphlib.TopologicalSorter(sources).static_order())


def _function_references(node: Message) -> Iterator[Message]:
    for value in node.attr.values():
        if value.HasField("func"):
            yield value.func
        yield from value.list.func


def function_names(node: Message) -> list[str]:
    """What it may call. Its own op is among them, as that can be a function."""
    return [node.op, *(reference.name for reference in _function_references(node))]


def reachable_functions(nodes: Iterable[Message], library: Message) -> dict[str, Message]:
    known = {function.signature.name: function for function in library.function}
    found: dict[str, Message] = {}
    pending = list(nodes) if known else []
    while pending:
        node = pending.pop()
        for name in function_names(node):
            if name in known and name not in found:
                found[name] = known[name]
                pending.extend(known[name].node_def)
    return found


def with_bodies(nodes: Iterable[Message], library: Message) -> list[Message]:
    """The nodes, and the nodes of every function that they use."""
    nodes = list(nodes)
    functions = reachable_functions(nodes, library).values()
    return nodes + [node for function in functions for node in function.node_def]


def assembled(nodes: Iterable[Message], source: Message) -> Message:
    """A GraphDef of copies of `nodes`, with the functions from `source` that they use."""
    result = protos.new("GraphDef", node=nodes, versions=source.versions)
    functions = reachable_functions(result.node, source.library)
    result.library.function.extend(functions[name] for name in sorted(functions))
    return result


def needed_for(graph_def: Message, ends: Iterable[str], fed: Collection[str] = ()) -> list[Message]:
    needed = upstream(by_name(graph_def), ends, fed)
    return [node for node in graph_def.node if node.name in needed]


def rename_functions(graph_def: Message, suffix: str) -> None:
    """Give every function a name that cannot clash with another graph's."""
    names = {function.signature.name for function in graph_def.library.function}
    bodies = (node for function in graph_def.library.function for node in function.node_def)
    for node in (*graph_def.node, *bodies):
        if node.op in names:
            node.op += suffix
        for reference in _function_references(node):
            if reference.name in names:
                reference.name += suffix
    for function in graph_def.library.function:
        function.signature.name += suffix


def drop_attrs(node: Message, *names: str) -> None:
    for name in names:
        if name in node.attr:
            del node.attr[name]
