"""Finding layers in a flat graph: from a converter's record, or else from the name scopes."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from pytf.binding import graphdefs
from pytf.binding.protos import Message
from pytf.convert import records
from pytf.graph import flatten

Path = tuple[str, ...]

_CALL = re.compile(r"(Stateful)?PartitionedCall(_\d+)?")
_RECORDED_CALL = re.compile(rf"{re.escape(records.CALL_SCOPE)}(\d+)")
# Scopes that TensorFlow and Keras open inside a layer, and ops that are only plumbing.
_INTERNAL = re.compile(
    r"(batchnorm|moments|Tensordot|einsum|while|cond|map|TensorArray\w*|Gelu|convolution|Conv1D"
    r"|depthwise|embedding_lookup|l2_normalize|(lstm|gru|simple_rnn)_cell|Identity|Cast|NoOp)(_\d+)*"
)
_SHAPE_ONLY = {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike", "NoOp", "Assert"}
_SUFFIX = re.compile(r"_\d+$")


def _carrying_data(nodes: dict[str, Message], inputs: Sequence[str]) -> list[str]:
    """The nodes that the inputs' values flow through, each after those that feed it."""
    reached = dict.fromkeys(map(graphdefs.node_name, inputs))
    for node in map(nodes.__getitem__, graphdefs.in_running_order(nodes, data_only=True)):
        passes_on = node.op not in _SHAPE_ONLY and "NextIteration" not in node.op
        if passes_on and any(source in reached for source in graphdefs.data_sources(node)):
            reached[node.name] = None
    return list(reached)


def _is_identity(node: Message) -> bool:
    return bool(node.op == "Identity")


def _scopes(name: str) -> Path:
    return tuple(part for part in name.split("/") if not _CALL.fullmatch(part))


class Scopes:
    """The name scopes of a graph. `paths` has the author's name for each op on the inputs' way."""

    def __init__(self, flat: Message, inputs: Sequence[str], meta_graph: Message) -> None:
        self._nodes = graphdefs.by_name(flat)
        self._place = {name: k for k, name in enumerate(_carrying_data(self._nodes, inputs))}
        named = {
            name: _scopes(name)
            for name in self._place
            if flatten.ARGUMENT_MARK not in self._nodes[name].attr and not name.startswith("pytf.")
        }
        # The tensor of each layer, if a converter recorded them
        self.recorded: dict[Path, str] = {}
        if collection := meta_graph.collection_def.get(records.LAYERS):
            self.paths = self._from_record(named, json.loads(collection.bytes_list.value[0]))
        else:
            self.paths = _without_model(self._with_authors_names(named))

    def _from_record(self, named: dict[str, Path], calls: list[list[str]]) -> dict[str, Path]:
        def authors(path: Path) -> Path:
            for depth in reversed(range(len(path))):
                if call := _RECORDED_CALL.fullmatch(path[depth]):
                    # Within the converter's scope comes Keras's own for the layer.
                    layer = calls[int(call[1])]
                    return (*layer, *path[depth + 2 + layer[-1].count("/") :])
            return path[1:] or path

        results = [name for name in self._nodes if name.endswith(f"/{records.RESULT}")]
        self.recorded = {authors(_scopes(name)): f"{name}:0" for name in results}
        return {n: authors(path) for n, path in named.items() if path[-1] != records.RESULT}

    def _origin(self, tensor: str, passes_on: Callable[[Message], bool]) -> str:
        while passes_on(node := self._nodes[graphdefs.node_name(tensor)]):
            tensor = node.input[0]
        return graphdefs.canonical(tensor)

    def _weights_by_scope(self) -> dict[Path, set[str]]:
        """For each scope, the parts of the names of the variables that are read within it."""
        found: dict[Path, set[str]] = defaultdict(set)
        for name, node in self._nodes.items():
            for source in graphdefs.data_sources(node) if node.op != "Identity" else ():
                origin = graphdefs.node_name(self._origin(source, _is_identity))
                if self._nodes[origin].op in graphdefs.VARIABLE_OPS:
                    path = _scopes(name)
                    for depth in range(1, len(path)):
                        found[path[:depth]] |= set(origin.split("/")[:-1])
        return found

    def _with_authors_names(self, named: dict[str, Path]) -> dict[str, Path]:
        """TensorFlow numbers a repeated scope, so `dense_1` may be a second call of `dense`.

        The names of a layer's weights tell. Where it has none, a doubtful scope gets a number, as
        the calls of one layer do, so that its bare name is refused.
        """
        weights = self._weights_by_scope()
        scopes = dict.fromkeys(p[:depth] for p in named.values() for depth in range(1, len(p)))
        known = set().union(*weights.values())
        leaves = {scope[-1] for scope in scopes}
        # Some Keras 3 releases put a counter after every scope, though not in the weights' names.
        all_counted = len({_SUFFIX.sub("", s) for s in leaves} & known) > len(leaves & known)
        twins = defaultdict(list)
        for scope in scopes:
            stems = [scope[-1]]
            while _SUFFIX.search(stems[-1]):
                stems.append(_SUFFIX.sub("", stems[-1]))
            usual = stems[:2][-1] if all_counted else stems[0]
            owner = next((stem for stem in stems if stem in weights.get(scope, ())), None)
            twins[(*scope[:-1], owner or usual)].append(scope)
            # With `act`, `act_1` and `act_1_1`, either of the last two may be the layer `act_1`.
            if not (owner or all_counted) and len(stems) > 2:
                earlier = [(*scope[:-1], stem) for stem in stems[1:3]]
                if all(each in scopes for each in earlier):
                    twins[earlier[0]].append(twins.pop(scope)[0])
        new_leaf = {
            scope: f"{name[-1]}#{number}" if len(calls) > 1 else name[-1]
            for name, calls in twins.items()
            for number, scope in enumerate(calls, 1)
        }
        return {
            name: (*(new_leaf[path[:depth]] for depth in range(1, len(path))), path[-1])
            for name, path in named.items()
        }

    def carries_data(self, name: str) -> bool:
        return name in self._place

    def exits(self) -> dict[Path, list[str]]:
        """The tensors that leave each scope, from the first scope to the last."""
        found: dict[Path, dict[str, None]] = defaultdict(dict)
        for consumer in map(self._nodes.__getitem__, self._place):
            if flatten.ARGUMENT_MARK in consumer.attr:
                continue
            for given in (tensor for tensor in consumer.input if not tensor.startswith("^")):
                tensor = self._origin(given, lambda node: flatten.ARGUMENT_MARK in node.attr)
                path = self.paths.get(graphdefs.node_name(tensor), ())
                for depth in range(1, max(len(path), 2) if path else 0):
                    if _INTERNAL.fullmatch(path[depth - 1]):
                        break
                    if self.paths.get(consumer.name, ())[:depth] != path[:depth]:
                        found[path[:depth]][tensor] = None

        def rank(scope: Path) -> tuple[int, int]:
            return max(self._place[graphdefs.node_name(t)] for t in found[scope]), -len(scope)

        return {scope: list(found[scope]) for scope in sorted(found, key=rank)}

    def is_loop_state(self, tensor: str) -> bool:
        """Whether it is the last state of a recurrent layer, which is not its first result."""
        node = self._nodes[graphdefs.node_name(self._origin(tensor, _is_identity))]
        return node.op in ("While", "StatelessWhile", "Exit")


def _without_model(paths: dict[str, Path]) -> dict[str, Path]:
    """The paths without the scope of the whole model, if there is one."""
    named = [path for path in paths.values() if not _INTERNAL.fullmatch(path[0])]
    in_model = len({path[0] for path in named}) == 1 and any(len(path) > 2 for path in named)
    return {name: path[1:] or path if in_model else path for name, path in paths.items()}
