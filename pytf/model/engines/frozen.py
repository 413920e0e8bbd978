"""A second session, on the frozen graph. With constant weights, TensorFlow can fold and fuse."""

from pytf.model.engines.base import Variants
from pytf.model.engines.source import Source
from pytf.model.engines.tensorflow import threadings
from pytf.runtime.graph_core import GraphCore
from pytf.runtime.plan import Plan
from pytf.runtime.session_core import SessionCore


def variants(source: Source) -> Variants:
    graph = GraphCore()
    graph.import_def(source.frozen)
    plan = Plan(graph, source.subject.flat_inputs(), source.subject.flat_outputs())
    return threadings(SessionCore(graph, source.config), plan, "frozen")
