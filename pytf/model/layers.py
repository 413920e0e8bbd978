"""A model's inner layers, found from the name scopes in its flat graph."""

import graphlib
import re
from collections import Counter
from collections.abc import Sequence

from pytf.base.errors import not_found
from pytf.binding.protos import Message
from pytf.binding.tensors import Array
from pytf.model import flatten
from pytf.model.subject import Subject
from pytf.runtime import graphdefs
from pytf.runtime.plan import Plan

Path = tuple[str, ...]

_CALL = re.compile(r"(Stateful)?PartitionedCall(_\d+)?")
# Scopes that TensorFlow and Keras open inside a layer, and ops that are only plumbing.
_INTERNAL = re.compile(
    r"(batchnorm|moments|Tensordot|einsum|while|cond|map|TensorArray\w*|Gelu|convolution|Conv1D"
    r"|depthwise|embedding_lookup|l2_normalize|(lstm|gru|simple_rnn)_cell|Identity|Cast|NoOp)(_\d+)*"
)
_SHAPE_ONLY = {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike", "NoOp", "Assert"}
_SUFFIX = re.compile(r"_\d+$")


def _carrying_data(flat: Message, inputs: Sequence[str]) -> list[Message]:
    """The nodes that the inputs' values flow through, each after those that feed it."""
    nodes = graphdefs.by_name(flat)
    sources = {
        name: [graphdefs.node_name(t) for t in node.input if not t.startswith("^")]
        for name, node in nodes.items()
        if "NextIteration" not in node.op
    }
    reached = dict.fromkeys(map(graphdefs.node_name, inputs))
    for name in graphlib.TopologicalSorter(sources).static_order():
        if nodes[name].op not in _SHAPE_ONLY and any(s in reached for s in sources.get(name, ())):
            reached[name] = None
    return [nodes[name] for name in reached]


def _paths(nodes: Sequence[Message], variables: Sequence[str]) -> dict[str, Path]:
    """Each node's scopes and name, as the model's author knows them."""
    paths = {
        node.name: tuple(part for part in node.name.split("/") if not _CALL.fullmatch(part))
        for node in nodes
        if flatten.ARGUMENT_MARK not in node.attr and not node.name.startswith("pytf.")
    }
    scopes = {part for path in paths.values() for part in path[:-1]}
    known = {part for name in variables for part in name.split("/")[:-1]}
    # Some Keras 3 releases put a counter after every scope, though not in the weights' names.
    if len({_SUFFIX.sub("", s) for s in scopes} & known) > len(scopes & known):
        paths = {n: (*(_SUFFIX.sub("", s) for s in p[:-1]), p[-1]) for n, p in paths.items()}
    named = [path for path in paths.values() if not _INTERNAL.fullmatch(path[0])]
    in_model = len({path[0] for path in named}) == 1 and any(len(path) > 2 for path in named)
    return {name: path[1:] or path if in_model else path for name, path in paths.items()}


def _find(flat: Message, inputs: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The layers to list, and all the names that can be read, each with its tensor."""
    nodes = _carrying_data(flat, inputs)
    paths = _paths(nodes, [node.name for node in flat.node if node.op in graphdefs.VARIABLE_OPS])
    place = {node.name: position for position, node in enumerate(nodes)}
    by_name = {node.name: node for node in nodes}
    exits: dict[Path, tuple[int, str]] = {}
    for consumer in nodes:
        if flatten.ARGUMENT_MARK in consumer.attr:
            continue
        for tensor in consumer.input:
            while (
                source := by_name.get(graphdefs.node_name(tensor))
            ) and flatten.ARGUMENT_MARK in source.attr:
                tensor = source.input[0]
            path = None if tensor.startswith("^") else paths.get(graphdefs.node_name(tensor))
            for depth in range(1, max(len(path), 2) if path else 0):
                assert path and source
                if _INTERNAL.fullmatch(path[depth - 1]):
                    break
                # A layer's result is the last tensor that leaves its scope.
                if paths.get(consumer.name, ())[:depth] != path[:depth]:
                    found = (place[source.name], graphdefs.canonical(tensor))
                    exits[path[:depth]] = max(
                        exits.get(path[:depth], found), found, key=lambda e: e[0]
                    )
    leaves = Counter(path[-1] for path in exits)
    ordered = sorted(exits, key=lambda path: (exits[path][0], -len(path)))
    layers = {p[-1] if leaves[p[-1]] == 1 else "/".join(p): exits[p][1] for p in ordered}
    readable = {"/".join(path): f"{name}:0" for name, path in paths.items()}
    return layers, readable | {"/".join(path): exits[path][1] for path in exits} | layers


class Layers:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._flat = subject.flat_graph()
        self.listed, self._readable = _find(self._flat, subject.flat_inputs())
        self._prefix = ""
        self._plans: dict[tuple[str, ...], Plan] = {}

    def read(self, arrays: list[Array], names: tuple[str, ...]) -> list[Array]:
        subject = self._subject
        if names not in self._plans:
            for name in names:
                if name not in self._readable:
                    raise not_found("layer", name, self.listed)
            if not self._prefix:
                ends = list(self._readable.values())
                suffix = subject.graph.fresh_name("_layers")
                self._prefix = flatten.splice(subject.graph, self._flat, ends, len(arrays), suffix)
                self._flat = None
            fetches = [self._prefix + self._readable[name] for name in names]
            self._plans[names] = Plan(subject.graph, subject.flat_inputs(self._prefix), fetches)
        return subject.session._core.run(self._plans[names], arrays)
