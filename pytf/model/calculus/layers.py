"""Reading a model's inner layers by name."""

import re
from collections import defaultdict

from pytf.base.errors import InvalidArgumentError, listed, not_found
from pytf.binding.tensors import Array
from pytf.graph import graphdefs
from pytf.model.calculus.layer_scopes import Path, Scopes
from pytf.model.calculus.read_only_graph import ReadOnlyGraph
from pytf.model.live_signature import LiveSignature
from pytf.session.prepared_run import PreparedRun


def _unnumbered(name: str) -> str:
    return re.sub(r"#\d+(?=/|$)", "", name)


class Layers:
    """A model's layers. `listed` has their names; whole paths and single ops can be read too."""

    def __init__(self, live: LiveSignature) -> None:
        flat = live.flat_graph()
        scopes = Scopes(flat, live.flat_inputs(), live.meta_graph)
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
        self._prepared_runs: dict[tuple[str, ...], PreparedRun] = {}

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

    def read(self, arrays: list[Array], names: tuple[str, ...]) -> list[Array]:
        if names not in self._prepared_runs:
            self._prepared_runs[names] = self._graph.prepare(list(map(self._tensor, names)))
        return self._graph.run(self._prepared_runs[names], arrays)
