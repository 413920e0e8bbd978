"""The feeds, fetches and targets of a run, looked up and checked once."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from pytf.arrays.specs import ArraySpec
from pytf.base.errors import InvalidArgumentError, UnimplementedError, listed
from pytf.base.tables import counted
from pytf.binding.run_buffers import RunBuffers
from pytf.binding.tensors import Array
from pytf.graph import effects
from pytf.graph.native import NativeGraph, operation_name


class PreparedRun:
    """What a session needs for one kind of run. It does not keep its graph alive."""

    def __init__(
        self,
        graph: NativeGraph,
        feeds: Sequence[Any],
        fetches: Sequence[Any],
        targets: Sequence[Any] = (),
        *,
        changes_state: bool | None = None,
    ) -> None:
        fed = [graph.endpoint(name) for name in feeds]
        fetched = [graph.endpoint(name) for name in fetches]
        for endpoint in (*fed, *fetched):
            if endpoint.dtype.storage is None:
                raise UnimplementedError(
                    f"'{endpoint.name}' is of type {endpoint.dtype.name}, which has no form as an "
                    "array; to read or write a variable, use getVariable or setVariable"
                )
        operations = [graph.operation(name) for name in targets]
        self.feeds = [endpoint.name for endpoint in fed]
        self.fetches = [endpoint.name for endpoint in fetched]
        self.targets = [operation_name(operation) for operation in operations]
        self.specs = [
            ArraySpec(f"input '{e.name.removesuffix(':0')}'", e.dtype, graph.shape(e)) for e in fed
        ]
        distinct = {endpoint.name: endpoint for endpoint in fed}
        self.has_repeats = len(distinct) < len(fed)
        # TensorFlow will not fetch the very tensor that is fed.
        fetched = [graph.echo(e) if e.name in distinct else e for e in fetched]
        sides = [[(e.output, e.dtype) for e in side] for side in (distinct.values(), fetched)]
        self.new_buffers = functools.partial(RunBuffers, sides[0], sides[1], operations)
        self.spare_buffers: list[RunBuffers] = []
        self.does_nothing = not (fetched or operations)
        self._changes_state = changes_state

    def check_count(self, values: Sequence[Any]) -> None:
        if len(values) != len(self.specs):
            raise InvalidArgumentError(
                f"got {counted(len(values), 'value')} for {counted(len(self.specs), 'input')} "
                f"({listed(self.feeds)}); give one for each"
            )

    def fit(self, values: Sequence[Any]) -> list[Array]:
        """The users' values, each fitted to its feed."""
        self.check_count(values)
        return list(map(ArraySpec.fit, self.specs, values))

    def without_repeats(self, arrays: Sequence[Array]) -> list[Array]:
        """One array for each tensor. A tensor may be fed twice, if the values are equal."""
        distinct: dict[str, Array] = {}
        for name, array in zip(self.feeds, arrays, strict=True):
            first = distinct.setdefault(name, array)
            if not np.array_equal(first, array, equal_nan=not array.dtype.hasobject):
                raise InvalidArgumentError(f"'{name}' is fed twice, with different values")
        return list(distinct.values())

    def ends(self) -> list[str]:
        return [*self.fetches, *(f"^{target}" for target in self.targets)]

    def changes_state(self, graph: NativeGraph) -> bool:
        if self._changes_state is None:
            found = effects.of_run(graph.graph_def(), self.ends(), self.feeds)
            self._changes_state = bool(found.on_state or found.outside)
        return self._changes_state
