"""`BatchSize`: a large input run a few rows at a time."""

import pickle
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pytf.arrays import ragged, shapes
from pytf.arrays.values import as_array, is_sparse
from pytf.base import caller, installation
from pytf.base.checks import as_text, is_empty
from pytf.base.errors import InvalidArgumentError, listed
from pytf.formats.signature import Field
from pytf.model import feeding
from pytf.model.backend import Backend
from pytf.model.batches.independence import RowCheck, check_rows, no_rows, refuse_effects
from pytf.model.feeding import Feed

_QUIET_SECONDS = 2
_PROBE_ROWS, _PROBE_LARGE_ROWS, _LARGE_ROW_BYTES = 12, 3, 1 << 16


def _leading(shape: shapes.Shape | None) -> int | None:
    return shape[0] if shape else None


class _Column(NamedTuple):
    """An input's value, in a form that slices without being copied or cast."""

    value: Any
    has_rows: bool


def _column(feed: Feed, size: int) -> _Column:
    field, specs, value = feed
    if is_sparse(value):
        return _Column(value.tocsr(), True)
    if field.parts and isinstance(value, dict):
        raise InvalidArgumentError(f"BatchSize cannot split input '{field.key}', given as parts")
    if field.is_ragged:
        rows = ragged.rows_of(value, specs[0].what)
        return _Column(np.fromiter(rows, object, len(rows)), True)
    declared = field.shape if field.parts else specs[0].shape
    if declared and declared[0] == size:
        # A model made for one batch size takes any multiple of it in chunks.
        declared = shapes.Shape((None, *declared[1:]))
    array = np.asarray(shapes.fit_batch(as_array(value, specs[0].what), declared, specs[0].what))
    return _Column(array, array.ndim > 0 and _leading(declared) is None)


def _probe(
    feeds: list[Feed], columns: list[_Column], size: int, check: RowCheck, backend: Backend
) -> bool:
    """Probe the model with rows from all over the input, and with two whole chunks that overlap."""
    values = {k: column.value for k, column in enumerate(columns) if column.has_rows}
    total = next(iter(values.values())).shape[0]

    def run_rows(rows: list[Any]) -> list[Any]:
        given = dict(zip(values, rows, strict=True))
        changed = [f._replace(value=given.get(k, columns[k].value)) for k, f in enumerate(feeds)]
        return feeding.run(backend.reference, changed, backend.signature.outputs)

    def sample(count: int) -> list[Any]:
        """Rows in the inputs' own types, so that the probe's changes suit those."""
        rows = np.linspace(0, total - 1, count).astype(int)
        pairs = ((feeds[k], value[rows]) for k, value in values.items())
        return [v if f.field.parts else f.specs[0].fit(v, or_sample=True) for f, v in pairs]

    if size > 1:
        check.check_overlap(
            [value[: size + size // 2] for value in values.values()], size, run_rows
        )
    # Large rows may be the very reason for a small BatchSize.
    row_bytes = sum(getattr(value, "nbytes", 0) for value in values.values()) // total
    count = _PROBE_ROWS if row_bytes < _LARGE_ROW_BYTES else _PROBE_LARGE_ROWS
    takes_any_count = all(_leading(feeds[k].specs[0].shape) is None for k in values)
    proof = check.probe(sample(min(count, total)), run_rows) if takes_any_count else None
    # None means that the model takes only certain numbers of rows.
    return bool(check.probe(sample(size), run_rows) if proof is None else proof)


class Chunker:
    """Splits a model's inputs, once it has seen that this does not change the results."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._lock = backend, threading.Lock()
        self._proved_for: object = None
        self._deployed_for: object = None

    def _on_cluster(self, cluster: Any, model: object) -> Any:
        from pytf.model.batches.cluster import Deployment

        with self._lock:
            if self._deployed_for != (version := (cluster, self._backend.revision())):
                self._deployment = Deployment(cluster, pickle.dumps(model))
                self._deployed_for = version
            return self._deployment

    def run(self, feeds: list[Feed], size: int, cluster: Any, model: object) -> list[Any]:
        """The result for each output. `model` is what a cluster's workers get a copy of."""
        backend, outputs = self._backend, self._backend.signature.outputs
        if not is_empty(cluster):
            installation.require_extra("dask", "Cluster")
            if not hasattr(cluster, "register_plugin"):
                as_text(cluster, "Cluster")
            refuse_effects("Cluster", backend)
        columns, total = _columns(feeds, outputs, size)
        # An input without rows may be a switch, such as "training", that turns mixing on.
        setting = backend.revision(), [pickle.dumps(c.value) for c in columns if not c.has_rows]
        if total > size and self._proved_for != setting:
            is_proved = _probe(feeds, columns, size, RowCheck("BatchSize", backend), backend)
            self._proved_for = setting if is_proved else None
        starts = range(0, max(total, 1), size)

        def chunks() -> Iterator[list[Feed]]:
            for start in starts:
                caller.checkpoint()
                yield [
                    Feed(field, specs, value[start : start + size] if has_rows else value)
                    for (field, specs, _), (value, has_rows) in zip(feeds, columns, strict=True)
                ]

        if is_empty(cluster):
            answers = (feeding.run(backend.engine, chunk, outputs) for chunk in chunks())
        else:
            answers = self._on_cluster(cluster, model).run(chunks())
        gathered = [_Gatherer(field, total) for field in outputs]
        with _progress(total) as progress:
            for start, results in zip(starts, answers, strict=True):
                rows = min(size, total - start)
                for gatherer, result in zip(gathered, results, strict=True):
                    gatherer.add(result, start, rows)
                progress.update(rows)
        return [gatherer.whole() for gatherer in gathered]


def _columns(feeds: list[Feed], outputs: Sequence[Field], size: int) -> tuple[list[_Column], int]:
    """Each input's column, and the number of rows."""
    columns = [_column(feed, size) for feed in feeds]
    if any(feed.specs[0].shape and feed.specs[0].shape[0] is None for feed in feeds):
        # Beside inputs with a free batch axis, one of fixed size is a parameter, not a batch.
        for position, (field, specs, _) in enumerate(feeds):
            if not field.parts and _leading(specs[0].shape) is not None:
                columns[position] = _Column(columns[position].value, False)
        for field in outputs:
            if field.shape == () or _leading(field.shape) is not None:
                raise no_rows("BatchSize", field, f"has the shape {shapes.shown(field.shape)}")
    pairs = zip(feeds, columns, strict=True)
    counts = {feed.field.key: column.value.shape[0] for feed, column in pairs if column.has_rows}
    if len(set(counts.values())) != 1:
        found = listed(f"{key}: {count}" for key, count in counts.items())
        raise InvalidArgumentError(f"BatchSize needs inputs with one number of rows, not {found}")
    return columns, next(iter(counts.values()))


def _progress(total: int) -> Any:
    from tqdm import tqdm

    # With disable=None, the bar shows only if the caller is at a terminal.
    return tqdm(
        total=total, unit="row", file=caller.current(), disable=None, delay=_QUIET_SECONDS,
        leave=False, ascii=True, ncols=78,
    )  # fmt: skip


class _Gatherer:
    """One output, filled in place so that no second copy is ever held."""

    def __init__(self, field: Field, total: int) -> None:
        self._field, self._total = field, total
        self._dense: Any = None
        self._parts: list[Any] = []

    def add(self, result: Any, start: int, rows: int) -> None:
        check_rows("BatchSize", self._field, result, rows)
        if is_sparse(result) or isinstance(result, list):
            self._parts.append(result)
            return
        shape = result.shape
        if self._dense is None:
            self._dense = np.empty((self._total, *shape[1:]), result.dtype)
        if shape[1:] != self._dense.shape[1:]:
            raise no_rows("BatchSize", self._field, "changes its shape from one chunk to the next")
        self._dense[start : start + rows] = result

    def whole(self) -> Any:
        if not self._parts:
            return self._dense
        if self._field.is_ragged:
            return [row for part in self._parts for row in part]
        import scipy.sparse

        width = max(part.shape[1] for part in self._parts)
        for part in self._parts:
            part.resize(part.shape[0], width)
        return scipy.sparse.vstack(self._parts, format="csr")
