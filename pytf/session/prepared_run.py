"""The feeds, fetches and targets of a run, looked up and checked once."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from pytf.arrays.specs import Slot
from pytf.base.errors import InvalidArgumentError, UnimplementedError, listed
from pytf.base.tables import counted
from pytf.binding.run_buffers import Lane
from pytf.binding.tensors import Array
from pytf.graph import effects, graphdefs
from pytf.graph.native import GraphCore, operation_name


class Plan:
    """Valid as long as its graph is; it keeps nothing alive."""

    def __init__(
        self,
        graph: GraphCore,
        feeds: Sequence[Any],
        fetches: Sequence[Any],
        targets: Sequence[Any] = (),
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
        self.slots = [
            Slot(f"input '{e.name.removesuffix(':0')}'", e.dtype, graph.shape(e)) for e in fed
        ]
        distinct = {endpoint.name: endpoint for endpoint in fed}
        self.has_repeats = len(distinct) < len(fed)
        # TensorFlow will not fetch the very tensor that is fed.
        fetched = [graph.echo(e) if e.name in distinct else e for e in fetched]
        sides = [[(e.output, e.dtype) for e in side] for side in (distinct.values(), fetched)]
        self.new_lane = functools.partial(Lane, sides[0], sides[1], operations)
        self.idle_lanes: list[Lane] = []
        self.does_nothing = not (fetched or operations)
        self._changes_state: bool | None = None

    def check_count(self, values: Sequence[Any]) -> None:
        if len(values) != len(self.slots):
            raise InvalidArgumentError(
                f"got {counted(len(values), 'value')} for {counted(len(self.slots), 'input')} "
                f"({listed(self.feeds)}); give one for each"
            )

    def take(self, values: Sequence[Any]) -> list[Array]:
        """The users' values, each fitted to its feed."""
        self.check_count(values)
        return list(map(Slot.take, self.slots, values))

    def without_repeats(self, arrays: Sequence[Array]) -> list[Array]:
        """Rule 7: a tensor fed twice with equal values counts once."""
        distinct: dict[str, Array] = {}
        for name, array in zip(self.feeds, arrays, strict=True):
            first = distinct.setdefault(name, array)
            if not np.array_equal(first, array, equal_nan=not array.dtype.hasobject):
                raise InvalidArgumentError(f"'{name}' is fed twice, with different values")
        return list(distinct.values())

    def ends(self) -> list[str]:
        return [*self.fetches, *(f"^{target}" for target in self.targets)]

    def changes_state(self, graph: GraphCore) -> bool:
        if self._changes_state is None:
            graph_def = graph.graph_def()
            nodes = graphdefs.needed_for(graph_def, self.ends(), self.feeds)
            found = effects.of_nodes(nodes, graph_def.library)
            self._changes_state = bool(found.on_state or found.outside)
        return self._changes_state
