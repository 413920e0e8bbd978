"""The frozen graph compiled by XLA, once for each input shape."""

from collections.abc import Sequence

from pytf.base.errors import ResourceExhaustedError
from pytf.binding.tensors import Array
from pytf.graph import function
from pytf.graph.native import GraphCore
from pytf.model.engines import safeguards
from pytf.model.engines.base import Variants
from pytf.model.engines.frozen_copy import Source
from pytf.session.native import SessionCore
from pytf.session.prepared_run import Plan

# Each compilation takes seconds, and its memory is never given back.
_MOST_SHAPES = 8


class XlaEngine:
    name = "xla"

    def __init__(self, source: Source) -> None:
        graph = GraphCore()
        graph.import_def(source.safeguarded("xla"))
        feeds = source.subject.flat_inputs()
        inputs = [graph.endpoint(name) for name in feeds]
        outputs = list(map(graph.endpoint, [*source.subject.flat_outputs(), safeguards.IS_SAFE]))
        definition = function.extract(graph, "compiled", inputs, outputs)
        definition.holder.library.function[-1].attr["_XlaMustCompile"].b = True
        graph.import_def(definition.holder)
        call = graph.add_helper(
            "StatefulPartitionedCall",
            [inputs],
            f={"func": {"name": definition.name}},
            Tout={"list": {"type": [output.dtype.code for output in outputs]}},
            _XlaMustCompile={"b": True},
        )
        self._plan = Plan(graph, feeds, [f"{call}:{index}" for index in range(len(outputs))])
        self._core = SessionCore(graph, source.config)
        self._compiled: set[tuple[tuple[int, ...], ...]] = set()

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        sizes = tuple([array.shape for array in arrays])
        if sizes not in self._compiled and len(self._compiled) == _MOST_SHAPES:
            raise ResourceExhaustedError(f"XLA has already compiled {_MOST_SHAPES} shapes")
        self._compiled.add(sizes)
        return safeguards.checked(self._core.run(self._plan, arrays))


def variants(source: Source) -> Variants:
    return {"": lambda: XlaEngine(source)}
