"""`MaxBatchSize`: concurrent calls merged into one run by TensorFlow's BatchFunction."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pytf.base.errors import Error, InvalidArgumentError
from pytf.binding import graphdefs
from pytf.binding.tensors import Array
from pytf.graph import function
from pytf.model.backend import Backend
from pytf.model.batches.independence import RowCheck, refuse_effects
from pytf.model.live_signature import LiveSignature
from pytf.session.prepared_run import PreparedRun

_MOST_WAITING_BATCHES = 1000
_MOST_PROBE_ROWS = 256


def _captured(live: LiveSignature) -> list[str]:
    """The weights and tables, which a function must be handed."""
    needed = live.graph.needed_for(live.prepared.fetches, live.prepared.feeds)
    # A function cannot take a TensorFlow 1 variable, but it can take the value read from one.
    old_style = {node.name for node in needed if node.op in ("VariableV2", "Variable")}
    return [
        node.name
        for node in needed
        if node.op == "VarHandleOp"
        or (not node.input and "Table" in node.op)
        or (node.op == "Identity" and graphdefs.node_name(node.input[0]) in old_style)
    ]


class MergingEngine:
    """Merges a call with others, once a probe has shown that this does not change its results."""

    name = "tensorflow"

    def __init__(
        self, backend: Backend, live: LiveSignature, most_rows: int, seconds: float
    ) -> None:
        refuse_effects("MaxBatchSize", backend)
        fields = (*live.signature.inputs, *live.signature.outputs)
        for field in fields:
            if field.parts or field.shape == () or (field.shape and field.shape[0] is not None):
                raise InvalidArgumentError(f"MaxBatchSize needs a free batch axis on '{field.key}'")
        self._live, self._most_rows = live, most_rows
        self._check = RowCheck("MaxBatchSize", backend, live.signature.outputs)
        self._proved_revision: int | None = None
        self._earlier: Sequence[Array] = ()
        self._run_alone, direct = backend.reference.run, live.prepared
        results = function.add_call(
            live.graph,
            "BatchFunction",
            [list(dict.fromkeys(direct.feeds)), _captured(live)],
            direct.fetches,
            num_batch_threads={"i": 1},
            max_batch_size={"i": most_rows},
            batch_timeout_micros={"i": round(seconds * 1e6)},
            max_enqueued_batches={"i": _MOST_WAITING_BATCHES},
        )
        self._prepared = PreparedRun(live.graph, direct.feeds, results)
        self._probe_early()

    def _probe_early(self) -> None:
        """Where the signature is enough to make up an input, a refusal need not wait for a call."""
        specs = self._live.specs
        shapes: list[Any] = [(1, *spec.shape[1:]) if spec.shape else (None,) for spec in specs]
        if all(spec.dtype.is_float for spec in specs) and not any(None in s for s in shapes):
            self._is_proved([np.ones(s, t.dtype.numpy) for s, t in zip(shapes, specs, strict=True)])

    def _is_proved(self, arrays: Sequence[Array]) -> bool:
        """Whether each row's result is known to be its own. Raises if it is known not to be."""
        live = self._live
        if self._proved_revision != (revision := live.revision()):
            # A probe needs rows that differ. A call may have only one, so the last call's is added.
            earlier, self._earlier = self._earlier, [np.array(array[:1]) for array in arrays]
            if [a.shape[1:] for a in earlier] == [a.shape[1:] for a in arrays]:
                arrays = [np.concatenate(pair) for pair in zip(earlier, arrays, strict=True)]
            rows = np.arange(min(max(self._most_rows, 2), _MOST_PROBE_ROWS)) % len(arrays[0])
            if self._check.probe([array[rows] for array in arrays], self._run_alone):
                self._proved_revision = revision
        return self._proved_revision == revision

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        session = self._live.session
        rows = {array.shape[:1] for array in arrays}
        if len(rows) == 1 and (0,) < rows.pop() < (self._most_rows,) and self._is_proved(arrays):
            try:
                return session.run(self._prepared, arrays)
            except Error:
                pass  # Another caller's input may have failed the batch, so each runs again alone.
        return self._run_alone(arrays)
