"""`BatchSize`: a large input run a few rows at a time."""

import pickle
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pytf.arrays import shapes
from pytf.base import installation
from pytf.base.checks import as_integer, as_text, is_empty
from pytf.formats.signature import Field, tensors_of
from pytf.model import feeding
from pytf.model.backend import Backend
from pytf.model.batches.independence import (
    LARGE_PROBE_ROWS,
    LARGE_ROW_BYTES,
    RowCheck,
    refuse_effects,
)
from pytf.model.engines.base import Engine
from pytf.model.feeding import Feed
from pytf.model.rows import Rows, leading, no_rows

_PROBE_ROWS = 12
Reference = Callable[[list[Feed]], list[Any]]


def _probe(rows: Rows, check: RowCheck, reference: Reference) -> bool:
    """Probe the model with rows from all over the input, and with two whole chunks that overlap."""
    values, size = rows.values, rows.size

    def run_rows(changed: list[Any]) -> list[Any]:
        return reference(rows.with_values(changed))

    def sample(count: int) -> list[Any]:
        """Rows in the inputs' own types, so that the probe's changes suit those."""
        chosen = np.linspace(0, rows.total - 1, count).astype(int)
        pairs = ((rows.feeds[k], value[chosen]) for k, value in values.items())
        return [v if f.field.parts else f.specs[0].fit(v, or_sample=True) for f, v in pairs]

    if size > 1:
        check.check_overlap(
            [value[: size + size // 2] for value in values.values()], size, run_rows
        )
    # Large rows may be the very reason for a small BatchSize.
    row_bytes = sum(getattr(value, "nbytes", 0) for value in values.values()) // rows.total
    count = _PROBE_ROWS if row_bytes < LARGE_ROW_BYTES else LARGE_PROBE_ROWS
    takes_any_count = all(leading(rows.feeds[k].specs[0].shape) is None for k in values)
    proof = check.probe(sample(min(count, rows.total)), run_rows) if takes_any_count else None
    # None means that the model takes only certain numbers of rows.
    return bool(check.probe(sample(size), run_rows) if proof is None else proof)


class Chunker:
    """Splits a model's inputs, once it has seen that this does not change the results."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._lock = backend, threading.Lock()
        # For the names of some results: the weights and shared inputs that they were proved with
        self._proofs: dict[tuple[str, ...], object] = {}
        self._deployed_for: object = None

    def _on_cluster(self, cluster: Any, model: object) -> Any:
        from pytf.model.batches.cluster import Deployment

        with self._lock:
            if self._deployed_for != (version := (cluster, self._backend.revision())):
                self._deployment = Deployment(cluster, pickle.dumps(model))
                self._deployed_for = version
            return self._deployment

    def split(
        self, feeds: list[Feed], size: Any, outputs: Sequence[Field], reference: Reference
    ) -> Rows:
        """`reference` computes the `outputs`, each of whose rows must depend on one input row."""
        rows = Rows(feeds, as_integer(size, "BatchSize", 1, 2**53))
        for field in outputs if rows.has_free_axis else ():
            if field.shape == () or leading(field.shape) is not None:
                raise no_rows("BatchSize", field, f"has the shape {shapes.shown(field.shape)}")
        # An input without rows may be a switch, such as "training", that turns mixing on.
        shared = [pickle.dumps(f.value) for f in rows.feeds if f.field.key in rows.shared_keys]
        names, setting = tuple(tensors_of(outputs)), (self._backend.revision(), shared)
        if rows.total > rows.size and self._proofs.get(names) != setting:
            is_proved = _probe(rows, RowCheck("BatchSize", self._backend, outputs), reference)
            self._proofs[names] = setting if is_proved else None
        return rows

    def predict(
        self, engine: Engine, feeds: list[Feed], size: Any, cluster: Any, model: object
    ) -> list[Any]:
        """The result for each output. `model` is what a cluster's workers get a copy of."""
        backend, outputs = self._backend, self._backend.signature.outputs
        if not is_empty(cluster):
            installation.require_extra("dask", "Cluster")
            if not hasattr(cluster, "register_plugin"):
                as_text(cluster, "Cluster")
            refuse_effects("Cluster", backend)
        rows = self.split(
            feeds, size, outputs, lambda f: feeding.run(backend.reference, f, outputs)
        )
        if is_empty(cluster):
            answers = (feeding.run(engine, chunk, outputs) for chunk in rows.chunks())
        else:
            answers = self._on_cluster(cluster, model).run(rows.chunks())
        return rows.gathered(outputs, answers)
