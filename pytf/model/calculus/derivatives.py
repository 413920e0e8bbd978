"""The derivatives of one tensor of a model, as runs of its live session."""

import functools
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pytf.arrays import shapes
from pytf.arrays.specs import ArraySpec
from pytf.base.errors import UnimplementedError
from pytf.binding import graphdefs, protos
from pytf.binding.tensors import Array
from pytf.convert import records, runner
from pytf.convert.cache import Entry
from pytf.graph import effects
from pytf.model.calculus import custom_gradients
from pytf.model.calculus.ends import End
from pytf.model.calculus.read_only_graph import ReadOnlyGraph
from pytf.model.live_signature import LiveSignature

# From the model's inputs and any further arrays, to the results
Run = Callable[[Sequence[Array]], list[Array]]
# In a graph of this size, the second order costs little more than the first, and comes with it.
_SMALL_GRAPH_NODES = 400


class Derivative:
    """The derivatives of `result` with respect to each of `sources`."""

    def __init__(self, live: LiveSignature, sources: Sequence[End], result: End) -> None:
        self.live, self.sources, self.result = live, sources, result
        self._flat = flat = live.graph_to_differentiate()
        for source in (each for each in sources if each.kind != "variable"):
            if variable := effects.relaying_variable(flat, source.tensor, result.tensor):
                raise UnimplementedError(
                    f"the input reaches the output through the variable '{variable}', and "
                    "TensorFlow has no gradient for storing a value"
                )
        self.has_loops = any("While" in node.op for node in flat.node)
        is_small = len(flat.node) < _SMALL_GRAPH_NODES and not self.has_loops
        self._saved_gradients = custom_gradients.bind(flat, live)
        self._graphs: dict[int, tuple[ReadOnlyGraph, str]] = {}
        self._first_order = 1 + (is_small and all(each.kind != "variable" for each in sources))
        slopes = [f"{records.SLOPE}{k}" for k in range(len(sources))]
        graph = self._graph(self._first_order)[0]
        self.output = graph.runner([result.tensor])
        self._summed = graph.runner([*slopes, result.tensor])
        # It takes the weights after the inputs, and gives the slopes and then the output.
        self.weighted = graph.runner([*slopes, result.tensor], [records.WEIGHTS])

    def _derived(self, order: int) -> Path:
        sources = [[source.name, source.tensor] for source in self.sources]
        settings = {
            "sources": sources,
            "result": self.result.tensor,
            "saved_gradients": self._saved_gradients,
        }
        given = self._flat.SerializeToString(deterministic=True)

        def derive(folder: Path) -> None:
            runner.announce(f"deriving the gradient of '{self.result.name}'")
            runner.run("gradient", folder, given, order=order, **settings)

        return Entry("gradient", [given, json.dumps([order, settings])]).get(derive)

    def _graph(self, order: int) -> tuple[ReadOnlyGraph, str]:
        """With the reason why it lacks the second order, if it does."""
        if order not in self._graphs:
            folder = self._derived(order)
            derived = protos.parse("GraphDef", (folder / "graph.pb").read_bytes())
            kinds = (records.SLOPE, records.DIRECTION, records.CHANGE, records.CURVATURE)
            ends = [node.name for node in derived.node if node.name.startswith(kinds)]
            ends += [self.result.tensor, records.WEIGHTS]
            self.live.check_kernels(graphdefs.needed_for(derived, ends), derived.library)
            reason = "".join(f.read_text("utf-8") for f in folder.glob(records.NO_SECOND_ORDER))
            self._graphs[order] = ReadOnlyGraph(self.live, self._flat, derived, ends), reason
        return self._graphs[order]

    @functools.cached_property
    def ends(self) -> Run:
        """It gives the value of each source, and then the output."""
        tensors = [end.tensor for end in (*self.sources, self.result)]
        return self._graph(self._first_order)[0].runner(tensors)

    def _second_order(self, kind: str, feeds: list[str]) -> list[Run]:
        graph, reason = self._graph(2)
        if reason:
            raise UnimplementedError(f"it has no second derivative: {reason}")
        return [
            graph.runner([f"{kind}{k}"], [*feeds, f"{records.DIRECTION}{k}"])
            for k in range(len(self.sources))
        ]

    @functools.cached_property
    def changes(self) -> list[Run]:
        """For each source: from a direction, to the output's derivative along that."""
        return self._second_order(records.CHANGE, [])

    @functools.cached_property
    def curvatures(self) -> list[Run]:
        """For each source: from weights and a direction, to the slope's derivative along that."""
        return self._second_order(records.CURVATURE, [records.WEIGHTS])

    def gradient(self, arrays: list[Array], weights: Any = None) -> list[Array]:
        """The gradient for each source, and then the output."""
        if weights is None:
            return self._summed(arrays)
        # Weights of another shape would be broadcast, or would abort TensorFlow.
        return self.weighted([*arrays, self.fitted(weights, self.output(arrays)[0].shape)])

    def fitted(self, weights: Any, shape: tuple[int, ...]) -> Array:
        spec = ArraySpec("Weights", self.result.dtype, shapes.Shape(shape))
        return spec.fit(weights, or_sample=True)
