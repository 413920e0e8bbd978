"""TensorFlow's own engines: the live session, and a second one on the frozen graph."""

from pytf.graph.native import NativeGraph
from pytf.model.engines.base import SessionEngine, Variants
from pytf.model.engines.frozen_copy import FrozenCopy
from pytf.session.native import NativeSession, run_options
from pytf.session.prepared_run import PreparedRun


def _threadings(session: NativeSession, prepared: PreparedRun, name: str) -> Variants:
    return {
        "ops in turn": lambda: SessionEngine(session, prepared, run_options(in_caller=True), name),
        "ops side by side": lambda: SessionEngine(session, prepared, run_options(), name),
    }


def live_variants(copy: FrozenCopy) -> Variants:
    return _threadings(copy.live.session, copy.live.prepared, "tensorflow")


def frozen_variants(copy: FrozenCopy) -> Variants:
    """With constant weights, TensorFlow can fold and fuse more."""
    graph = NativeGraph()
    graph.import_def(copy.frozen)
    prepared = PreparedRun(graph, copy.live.flat_inputs(), copy.live.flat_outputs())
    return _threadings(NativeSession(graph, copy.config), prepared, "frozen")
