"""Concurrent calls merged into one run by TensorFlow's BatchFunction."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from pytf.base.errors import Error, InvalidArgumentError, listed
from pytf.binding.tensors import Array
from pytf.graph import function, graphdefs
from pytf.graph.native import Endpoint
from pytf.model.batches.independence import RowCheck
from pytf.model.live_signature import Subject
from pytf.session.prepared_run import Plan

_MOST_WAITING_BATCHES = 1000
_MOST_PROBE_ROWS = 256


def _captured(subject: Subject) -> list[Endpoint]:
    """The weights and tables, which a function must be handed."""
    graph, plan = subject.graph, subject.plan
    needed = graphdefs.needed_for(graph.graph_def(), plan.fetches, plan.feeds)
    # A function cannot take a TensorFlow 1 variable, but it can take the value read from one.
    old_style = {node.name for node in needed if node.op in ("VariableV2", "Variable")}
    return [
        graph.endpoint(node.name)
        for node in needed
        if node.op == "VarHandleOp"
        or (not node.input and "Table" in node.op)
        or (node.op == "Identity" and graphdefs.node_name(node.input[0]) in old_style)
    ]


class BatchingEngine:
    name = "tensorflow"

    def __init__(self, subject: Subject, most_rows: int, seconds: float) -> None:
        if stateful := subject.effects.all:
            raise InvalidArgumentError(
                f"MaxBatchSize needs a model without state or randomness, not {listed(stateful)}"
            )
        ports = (*subject.signature.inputs, *subject.signature.outputs)
        for port in ports:
            if port.parts or port.shape == () or (port.shape and port.shape[0] is not None):
                raise InvalidArgumentError(f"MaxBatchSize needs a free batch axis on '{port.key}'")
        self._subject, self._most_rows = subject, most_rows
        self._check = RowCheck("MaxBatchSize", subject.signature.outputs, subject.traits)
        self._proved_revision: int | None = None
        self._earlier: Sequence[Array] = ()
        graph, direct = subject.graph, subject.plan
        self._run_alone = functools.partial(subject.core.run, direct)
        inputs = [graph.endpoint(name) for name in dict.fromkeys(direct.feeds)]
        outputs = [graph.endpoint(name) for name in direct.fetches]
        captured = _captured(subject)
        definition = function.extract(graph, "pytf_batched", inputs + captured, outputs)
        graph.import_def(definition.holder)
        call = graph.add_helper(
            "BatchFunction",
            [inputs, captured],
            f={"func": {"name": definition.name}},
            num_batch_threads={"i": 1},
            max_batch_size={"i": most_rows},
            batch_timeout_micros={"i": round(seconds * 1e6)},
            max_enqueued_batches={"i": _MOST_WAITING_BATCHES},
            Tout={"list": {"type": [output.dtype.code for output in outputs]}},
        )
        self._plan = Plan(graph, direct.feeds, [f"{call}:{index}" for index in range(len(outputs))])
        self._probe_early()

    def _probe_early(self) -> None:
        """Where the signature is enough to make up an input, a refusal need not wait for a call."""
        slots = self._subject.slots
        shapes: list[Any] = [(1, *slot.shape[1:]) if slot.shape else (None,) for slot in slots]
        if all(slot.dtype.is_float for slot in slots) and not any(None in s for s in shapes):
            self._is_proved([np.ones(s, t.dtype.numpy) for s, t in zip(shapes, slots, strict=True)])

    def _is_proved(self, arrays: Sequence[Array]) -> bool:
        """Whether each row's result is known to be its own. Raises if it is known not to be."""
        subject = self._subject
        if self._proved_revision != (revision := subject.revision()):
            # A call may have only one row, and no other to vary it with but the last call's.
            earlier, self._earlier = self._earlier, [np.array(array[:1]) for array in arrays]
            if [a.shape[1:] for a in earlier] == [a.shape[1:] for a in arrays]:
                arrays = [np.concatenate(pair) for pair in zip(earlier, arrays, strict=True)]
            rows = np.arange(min(max(self._most_rows, 2), _MOST_PROBE_ROWS)) % len(arrays[0])
            if self._check.probe([array[rows] for array in arrays], self._run_alone):
                self._proved_revision = revision
        return self._proved_revision == revision

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        core = self._subject.core
        rows = {array.shape[:1] for array in arrays}
        if len(rows) == 1 and (0,) < rows.pop() < (self._most_rows,) and self._is_proved(arrays):
            try:
                return core.run(self._plan, arrays)
            except Error:
                pass  # The fault may be another caller's; alone, each gets its own outcome.
        return self._run_alone(arrays)
