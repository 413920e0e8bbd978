"""`BatchSize`: a large input run a few rows at a time."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from pytf.arrays import shapes
from pytf.arrays.values import as_array, is_sparse
from pytf.base import caller
from pytf.base.errors import InvalidArgumentError, listed
from pytf.formats.signature import Port
from pytf.model.batches.independence import RowCheck, Traits, check_rows, no_rows
from pytf.model.feeding import Feed

# Gives the results of each chunk, in order.
Runner = Callable[[Iterable[list[Feed]]], Iterable[list[Any]]]
# Gives the results of one chunk, on the engine that the model was loaded with.
Reference = Callable[[list[Feed]], list[Any]]

_QUIET_SECONDS = 2
_PROBE_ROWS, _PROBE_LARGE_ROWS, _LARGE_ROW_BYTES = 12, 3, 1 << 16


def _leading(shape: shapes.Shape | None) -> int | None:
    return shape[0] if shape else None


def _rows_of(feed: Feed, size: int) -> tuple[Any, bool]:
    """The value as something that slices without being copied or cast, and whether it has rows."""
    port, slots, value = feed
    if is_sparse(value):
        return value.tocsr(), True
    if port.parts and isinstance(value, dict):
        raise InvalidArgumentError(f"BatchSize cannot split input '{port.key}', given as parts")
    declared = port.shape if port.parts else slots[0].shape
    if declared and declared[0] == size:
        # A model made for one batch size takes any multiple of it in chunks.
        declared = shapes.Shape((None, *declared[1:]))
    array = np.asarray(shapes.fit_batch(as_array(value, slots[0].what), declared, slots[0].what))
    return array, array.ndim > 0 and _leading(declared) is None


def _probe(
    feeds: list[Feed], columns: list[tuple[Any, bool]], size: int, check: RowCheck, run: Reference
) -> bool:
    """Probe the model with rows from all over the input, and with two whole chunks that overlap."""
    with_rows = [position for position, (_, has_rows) in enumerate(columns) if has_rows]
    total = columns[with_rows[0]][0].shape[0]

    def run_rows(values: list[Any]) -> list[Any]:
        given = dict(zip(with_rows, values, strict=True))
        return run([(p, s, given.get(k, columns[k][0])) for k, (p, s, _) in enumerate(feeds)])

    def sample(count: int) -> list[Any]:
        """With the inputs' own types, so that the probe's changes suit those."""
        rows = np.linspace(0, total - 1, count).astype(int)
        pairs = ((feeds[position], columns[position][0][rows]) for position in with_rows)
        return [
            v if port.parts else slots[0].take(v, or_sample=True) for (port, slots, _), v in pairs
        ]

    if size > 1:
        check.check_overlap([columns[k][0][: size + size // 2] for k in with_rows], size, run_rows)
    # Large rows may be the very reason for a small BatchSize.
    row_bytes = sum(getattr(columns[k][0], "nbytes", 0) for k in with_rows) // total
    count = _PROBE_ROWS if row_bytes < _LARGE_ROW_BYTES else _PROBE_LARGE_ROWS
    any_count = all(_leading(feeds[k][1][0].shape) is None for k in with_rows)
    proof = check.probe(sample(min(count, total)), run_rows) if any_count else None
    # The model takes only certain numbers of rows.
    return bool(check.probe(sample(size), run_rows) if proof is None else proof)


class Chunker:
    """Splits a model's inputs, once it has seen that this does not change the results."""

    def __init__(self, outputs: Sequence[Port], reference: Reference) -> None:
        self._outputs, self._reference = outputs, reference
        self._proved_for: object = None

    def run(
        self, feeds: list[Feed], size: int, run: Runner, traits: Traits, revision: int
    ) -> list[Any]:
        columns, total = _columns(feeds, self._outputs, size)
        # An input without rows may be a switch, such as "training", that turns mixing on.
        setting = revision, [pickle.dumps(value) for value, has_rows in columns if not has_rows]
        if total > size and self._proved_for != setting:
            check = RowCheck("BatchSize", self._outputs, traits)
            if _probe(feeds, columns, size, check, self._reference):
                self._proved_for = setting
        starts = range(0, max(total, 1), size)

        def chunks() -> Iterator[list[Feed]]:
            for start in starts:
                caller.checkpoint()
                yield [
                    (port, slots, value[start : start + size] if has_rows else value)
                    for (port, slots, _), (value, has_rows) in zip(feeds, columns, strict=True)
                ]

        gathered = [_Gatherer(port, total) for port in self._outputs]
        with _progress(total) as progress:
            for start, results in zip(starts, run(chunks()), strict=True):
                rows = min(size, total - start)
                for gatherer, result in zip(gathered, results, strict=True):
                    gatherer.add(result, start, rows)
                progress.update(rows)
        return [gatherer.whole() for gatherer in gathered]


def _columns(
    feeds: list[Feed], outputs: Sequence[Port], size: int
) -> tuple[list[tuple[Any, bool]], int]:
    """Each input's value with whether it has rows, and the number of rows."""
    columns = [_rows_of(feed, size) for feed in feeds]
    declared = [slots[0].shape for _, slots, _ in feeds]
    if any(shape and shape[0] is None for shape in declared):
        # Beside inputs with a free batch axis, one of fixed size is a parameter, not a batch.
        columns = [
            (value, has_rows and (port.is_sparse or _leading(shape) is None))
            for (value, has_rows), shape, (port, _, _) in zip(columns, declared, feeds, strict=True)
        ]
        for port in outputs:
            if port.shape == () or _leading(port.shape) is not None:
                raise no_rows("BatchSize", port, f"has the shape {shapes.shown(port.shape)}")
    counts = {f[0].key: c[0].shape[0] for f, c in zip(feeds, columns, strict=True) if c[1]}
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

    def __init__(self, port: Port, total: int) -> None:
        self._port, self._total = port, total
        self._dense: Any = None
        self._sparse: list[Any] = []

    def add(self, result: Any, start: int, rows: int) -> None:
        check_rows("BatchSize", self._port, result, rows)
        shape = result.shape
        if is_sparse(result):
            self._sparse.append(result)
            return
        if self._dense is None:
            self._dense = np.empty((self._total, *shape[1:]), result.dtype)
        if shape[1:] != self._dense.shape[1:]:
            raise no_rows("BatchSize", self._port, "changes its shape from one chunk to the next")
        self._dense[start : start + rows] = result

    def whole(self) -> Any:
        if not self._sparse:
            return self._dense
        import scipy.sparse

        width = max(part.shape[1] for part in self._sparse)
        for part in self._sparse:
            part.resize(part.shape[0], width)
        return scipy.sparse.vstack(self._sparse, format="csr")
