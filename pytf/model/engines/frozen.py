"""A second session, on the frozen graph. With constant weights, TensorFlow can fold and fuse."""

from pytf.graph.native import GraphCore
from pytf.model.engines.base import Variants
from pytf.model.engines.frozen_copy import Source
from pytf.model.engines.tensorflow import threadings
from pytf.session.native import SessionCore
from pytf.session.prepared_run import Plan


def variants(source: Source) -> Variants:
    graph = GraphCore()
    graph.import_def(source.frozen)
    plan = Plan(graph, source.subject.flat_inputs(), source.subject.flat_outputs())
    return threadings(SessionCore(graph, source.config), plan, "frozen")
