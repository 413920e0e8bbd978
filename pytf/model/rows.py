"""A call's inputs cut into rows, and its results put together again."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pytf.arrays import ragged, shapes
from pytf.arrays.values import as_array, is_sparse
from pytf.base import caller
from pytf.base.errors import InvalidArgumentError, listed
from pytf.formats.signature import Field
from pytf.model.feeding import Feed

_QUIET_SECONDS = 2


def leading(shape: shapes.Shape | None) -> int | None:
    return shape[0] if shape else None


def no_rows(purpose: str, field: Field, detail: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"{purpose} needs outputs with one row for each input row, but '{field.key}' {detail}"
    )


def check_rows(purpose: str, field: Field, result: Any, rows: int) -> None:
    shape = (len(result),) if isinstance(result, list) else getattr(result, "shape", None)
    if not shape or shape[0] != rows:
        given = "no plain rows" if shape is None else f"the shape {shapes.shown(shape)}"
        raise no_rows(purpose, field, f"has {given} for {rows} of them")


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
    return _Column(array, array.ndim > 0 and leading(declared) is None)


class Rows:
    """Inputs that are run `size` rows at a time. `values` has those with rows, by position."""

    def __init__(self, feeds: list[Feed], size: int) -> None:
        columns = [_column(feed, size) for feed in feeds]
        self.has_free_axis = any(f.specs[0].shape and f.specs[0].shape[0] is None for f in feeds)
        self.size, self.feeds = size, []
        self.values: dict[int, Any] = {}
        for position, (feed, column) in enumerate(zip(feeds, columns, strict=True)):
            self.feeds.append(feed._replace(value=column.value))
            # Beside inputs with a free batch axis, one of fixed size is a parameter, not a batch.
            is_fixed = not feed.field.parts and leading(feed.specs[0].shape) is not None
            if column.has_rows and not (self.has_free_axis and is_fixed):
                self.values[position] = column.value
        counts = {feeds[k].field.key: value.shape[0] for k, value in self.values.items()}
        if len(set(counts.values())) != 1:
            found = listed(f"{key}: {count}" for key, count in counts.items())
            raise InvalidArgumentError(
                f"batches need inputs with one number of rows, not {found}"
                if counts
                else "batches need an input with a row for each sample, and this model has none"
            )
        self.total: int = next(iter(counts.values()))
        self.shared_keys = [feed.field.key for feed in feeds if feed.field.key not in counts]

    def with_values(self, values: Iterable[Any]) -> list[Feed]:
        feeds = list(self.feeds)
        for position, value in zip(self.values, values, strict=True):
            feeds[position] = Feed(feeds[position].field, feeds[position].specs, value)
        return feeds

    def take(self, rows: Any) -> list[Feed]:
        return self.with_values(value[rows] for value in self.values.values())

    def parts(self) -> Iterator[slice]:
        for start in range(0, max(self.total, 1), self.size):
            caller.checkpoint()
            yield slice(start, min(start + self.size, self.total))

    def chunks(self) -> Iterator[list[Feed]]:
        return map(self.take, self.parts())

    def gathered(self, fields: Sequence[Field | None], answers: Iterable[list[Any]]) -> list[Any]:
        """Each result for all the chunks: row after row, or added up where its field is None."""
        from pytf.base.progress import bar

        gatherers = [_Gatherer(field, self.total) for field in fields]
        # With disable=None, the bar shows only if the caller is at a terminal.
        with bar(
            self.total, unit="row", disable=None, delay=_QUIET_SECONDS, leave=False
        ) as progress:
            for part, results in zip(self.parts(), answers, strict=True):
                for gatherer, result in zip(gatherers, results, strict=True):
                    gatherer.add(result, part)
                progress.update(part.stop - part.start)
        return [gatherer.whole() for gatherer in gatherers]


class _Gatherer:
    """One output, filled in place so that no second copy is ever held."""

    def __init__(self, field: Field | None, total: int) -> None:
        self._field, self._total = field, total
        self._dense: Any = None
        self._parts: list[Any] = []

    def add(self, result: Any, part: slice) -> None:
        if self._field is None:
            self._dense = result if self._dense is None else np.asarray(self._dense + result)
            return
        check_rows("BatchSize", self._field, result, part.stop - part.start)
        if is_sparse(result) or isinstance(result, list):
            self._parts.append(result)
            return
        shape = result.shape
        if self._dense is None:
            self._dense = np.empty((self._total, *shape[1:]), result.dtype)
        if shape[1:] != self._dense.shape[1:]:
            raise no_rows("BatchSize", self._field, "changes its shape from one chunk to the next")
        self._dense[part] = result

    def whole(self) -> Any:
        if not self._parts:
            return self._dense
        if isinstance(self._parts[0], list):
            return [row for part in self._parts for row in part]
        import scipy.sparse

        width = max(part.shape[1] for part in self._parts)
        for part in self._parts:
            part.resize(part.shape[0], width)
        return scipy.sparse.vstack(self._parts, format="csr")
