"""The frozen graph compiled by XLA, once for each input shape."""

from collections.abc import Sequence

from pytf.base.errors import ResourceExhaustedError
from pytf.binding.tensors import Array
from pytf.graph import function
from pytf.graph.native import NativeGraph
from pytf.model.engines import safeguards
from pytf.model.engines.base import Variants
from pytf.model.engines.frozen_copy import FrozenCopy
from pytf.session.native import NativeSession
from pytf.session.prepared_run import PreparedRun

# Each compilation takes seconds, and its memory is never given back.
_MOST_SHAPES = 8


class XlaEngine:
    """Runs the frozen graph with XLA. It raises if TensorFlow should take the input instead."""

    name = "xla"

    def __init__(self, copy: FrozenCopy) -> None:
        graph = NativeGraph()
        graph.import_def(copy.safeguarded("xla"))
        feeds = copy.live.flat_inputs()
        outputs = [*copy.live.flat_outputs(), safeguards.IS_SAFE]
        results = function.add_call(
            graph, "StatefulPartitionedCall", [feeds], outputs, _XlaMustCompile={"b": True}
        )
        self._prepared = PreparedRun(graph, feeds, results)
        self._session = NativeSession(graph, copy.config)
        self._compiled: set[tuple[tuple[int, ...], ...]] = set()

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        sizes = tuple([array.shape for array in arrays])
        if sizes not in self._compiled and len(self._compiled) == _MOST_SHAPES:
            raise ResourceExhaustedError(f"XLA has already compiled {_MOST_SHAPES} shapes")
        self._compiled.add(sizes)
        return safeguards.checked(self._session.run(self._prepared, arrays))


def variants(copy: FrozenCopy) -> Variants:
    return {"": lambda: XlaEngine(copy)}
