"""Reading a model's inner layers by name."""

import re
from collections import defaultdict

from pytf.base.errors import InvalidArgumentError, listed, not_found
from pytf.binding.tensors import Array
from pytf.graph import graphdefs
from pytf.model.calculus.layer_scopes import Path, Scopes
from pytf.model.calculus.read_only_graph import Spliced
from pytf.model.live_signature import Subject
from pytf.session.prepared_run import Plan


def _unnumbered(name: str) -> str:
    return re.sub(r"#\d+(?=/|$)", "", name)


class Layers:
    """`listed` has the names to show. Others can be read too: whole paths, and single ops."""

    def __init__(self, subject: Subject) -> None:
        flat = subject.flat_graph()
        scopes = Scopes(flat, subject.flat_inputs(), subject.meta_graph)
        self._tensors = {"/".join(path): f"{name}:0" for name, path in scopes.paths.items()}
        self._spliced = Spliced(
            subject, flat, flat, [*self._tensors.values(), *scopes.recorded.values()]
        )
        # The names that a shorter or unclear name could stand for
        self._meanings: dict[str, list[str]] = defaultdict(list)
        found = self._clear_exits(scopes)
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
        self._plans: dict[tuple[str, ...], Plan] = {}

    def _clear_exits(self, scopes: Scopes) -> dict[Path, str]:
        """Each scope's result, where only one of the tensors that leave it can be that."""
        exits = scopes.exits()
        clear = {}
        for scope, tensors in exits.items():
            # A mask travels beside the values that it belongs to.
            left = [t for t in tensors if self._spliced.type_of(t).name != "bool"] or tensors
            results = [tensor for tensor in left if not scopes.is_loop_state(tensor)]
            # The state of a layer within this one may well be this one's first result.
            depths = {len(scopes.paths[graphdefs.node_name(t)]) for t in left if t not in results}
            if len(results) == 1 and depths <= {len(scope) + 1}:
                clear[scope] = results[0]
            elif not scopes.recorded:
                ops = [self._op_name(scopes, tensor) for tensor in tensors]
                self._tensors |= dict(zip(ops, tensors, strict=True))
                for name in {"/".join(scope), scope[-1]}:
                    self._meanings[name] += ops
        return clear

    @staticmethod
    def _op_name(scopes: Scopes, tensor: str) -> str:
        node, index = graphdefs.split_name(tensor)
        return f"{'/'.join(scopes.paths[node])}:{index}"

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
        if names not in self._plans:
            self._plans[names] = self._spliced.plan(list(map(self._tensor, names)))
        return self._spliced.run(self._plans[names], arrays)
