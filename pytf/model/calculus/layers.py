"""Reading a model's inner layers by name."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from pytf.base.errors import InvalidArgumentError, listed, not_found
from pytf.binding import dtypes, graphdefs
from pytf.binding.dtypes import DataType
from pytf.binding.tensors import Array
from pytf.convert import records
from pytf.formats.signature import Field
from pytf.model.calculus.layer_scopes import Path, Scopes
from pytf.model.calculus.read_only_graph import ReadOnlyGraph
from pytf.model.live_signature import LiveSignature


def _unnumbered(name: str) -> str:
    return re.sub(r"#\d+(?=/|$)", "", name)


class Layers:
    """A model's layers. `listed` has their names; whole paths and single ops can be read too."""

    def __init__(self, live: LiveSignature) -> None:
        flat = live.flat_graph()
        self._scopes = scopes = Scopes(flat, live.flat_inputs(), live.meta_graph)
        self._nodes = graphdefs.by_name(flat)
        self._variables = [node.name for node in flat.node if node.op in graphdefs.VARIABLE_OPS]
        self._tensors = {"/".join(path): f"{name}:0" for name, path in scopes.paths.items()}
        readable = [*self._tensors.values(), *scopes.recorded.values()]
        self._graph = ReadOnlyGraph(live, flat, flat, readable)
        # The names that a shorter or unclear name could stand for
        self._meanings: dict[str, list[str]] = defaultdict(list)
        found = self._unambiguous_results(scopes)
        layers = scopes.recorded or found
        self._tensors |= {"/".join(path): tensor for path, tensor in (found | layers).items()}
        for path in layers:
            whole = "/".join(path)
            for name in {whole, path[-1], _unnumbered(whole), _unnumbered(path[-1])}:
                self._meanings[name].append(whole)
        self._layers = {"/".join(path) for path in layers}
        self.listed = [
            path[-1] if self._meanings[path[-1]] == ["/".join(path)] else "/".join(path)
            for path in layers
        ]
        self._readers: dict[tuple[str, ...], Callable[[Sequence[Array]], list[Array]]] = {}

    def _unambiguous_results(self, scopes: Scopes) -> dict[Path, str]:
        """Each scope's result, where only one of the tensors that leave it can be that."""
        exits = scopes.exits()
        clear = {}
        for scope, tensors in exits.items():
            # A mask travels beside the values that it belongs to.
            left = [t for t in tensors if self._graph.type_of(t).name != "bool"] or tensors
            results = [tensor for tensor in left if not scopes.is_loop_state(tensor)]
            # The state of a layer within this one may well be this one's first result.
            depths = {len(scopes.paths[graphdefs.node_name(t)]) for t in left if t not in results}
            if len(results) == 1 and depths <= {len(scope) + 1}:
                clear[scope] = results[0]
            elif not scopes.recorded:
                parts = map(graphdefs.split_name, tensors)
                ops = [f"{'/'.join(scopes.paths[node])}:{index}" for node, index in parts]
                self._tensors |= dict(zip(ops, tensors, strict=True))
                for name in {"/".join(scope), scope[-1]}:
                    self._meanings[name] += ops
        return clear

    def _tensor(self, name: str) -> str:
        meanings = [name] if name in self._layers else self._meanings.get(name, [name])
        if meanings == [name] or (len(meanings) == 1 and meanings[0] in self._layers):
            if meanings[0] not in self._tensors:
                raise not_found("layer", name, self.listed)
            return self._tensors[meanings[0]]
        raise InvalidArgumentError(
            f"the name '{name}' is ambiguous in this file: it does not say which tensor is meant; "
            f"choose from {listed(meanings)}"
        )

    def reader(self, names: tuple[str, ...]) -> Callable[[Sequence[Array]], list[Array]]:
        if names not in self._readers:
            self._readers[names] = self._graph.runner(list(map(self._tensor, names)))
        return self._readers[names]

    def field(self, name: str) -> Field:
        return Field(name, (tensor := self._tensor(name),), self.type_of(tensor), None)

    def type_of(self, tensor: str) -> DataType:
        """That of a layer's tensor, or of a variable's values."""
        if tensor in self._variables:
            return dtypes.from_code(self._nodes[tensor].attr["dtype"].type)
        return self._graph.type_of(tensor)

    def on_the_way(self, name: str) -> str:
        """The layer's tensor that the next layers take. A converter's mark only branches off."""
        tensor = self._tensor(name)
        if tensor.endswith(f"/{records.RESULT}:0"):
            return graphdefs.canonical(self._nodes[graphdefs.node_name(tensor)].input[0])
        return tensor

    def variable(self, name: str) -> str:
        """The variable with this name, or whose name ends so, as in "dense/kernel"; or ""."""
        name = name.removesuffix(":0")
        found = [each for each in self._variables if f"/{each}".endswith(f"/{name}")]
        # In what Keras 3.9 exports, each name has a number added.
        numbered = re.compile(rf"(.*/)?{re.escape(name)}_\d+")
        found = found or list(filter(numbered.fullmatch, self._variables))
        if name not in found and len(found) > 1:
            raise InvalidArgumentError(f"the name '{name}' could mean {listed(found)}")
        return name if name in found else "".join(found)

    def variables_of(self, name: str) -> set[str]:
        """Those that a layer reads, in any of its calls."""
        wholes = [name] if name in self._layers else self._meanings.get(name, [])
        paths = {op: "/".join(path) + "/" for op, path in self._scopes.paths.items()}
        scopes = tuple(
            f"{whole.rpartition('/')[0] if ':' in whole else whole}/" for whole in wholes
        )
        if not scopes:
            raise not_found("layer", name, self.listed)
        ops = [self._nodes[op] for op, path in paths.items() if path.startswith(scopes)]
        beside = {n: node for n, node in self._nodes.items() if not self._scopes.carries_data(n)}
        sources = [source for node in ops for source in graphdefs.data_sources(node)]
        return graphdefs.upstream(beside, sources, data_only=True) & set(self._variables)
