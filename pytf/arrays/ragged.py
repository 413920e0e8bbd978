"""Rows of unequal length as TensorFlow's ragged tensors: the values, and where each row starts."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pytf.arrays import shapes
from pytf.arrays.casting import cast
from pytf.arrays.octave import Cell
from pytf.arrays.specs import ArraySpec
from pytf.arrays.values import as_array
from pytf.base.checks import is_empty, wrong
from pytf.base.errors import listed
from pytf.binding.tensors import Array


def part_names(levels: int) -> tuple[str, ...]:
    return "values", *(f"row_splits_{level}" for level in range(levels))


def is_rows(value: object) -> bool:
    """Whether it is a cell, a list, or a ragged tensor of TensorFlow's or its `numpy()`."""
    is_of_arrays = isinstance(value, np.ndarray) and any(map(np.ndim, value.flat[:1]))
    return isinstance(value, list | tuple) or is_of_arrays or hasattr(value, "nested_row_splits")


def rows_of(value: Any, what: str) -> list[Any]:
    """An array's rows are along its first axis."""
    if isinstance(value, Cell) and sum(size > 1 for size in value.shape) > 1:
        raise wrong(what, "a cell with one row or one column", np.empty(value.shape))
    if hasattr(value, "nested_row_splits"):
        return list(value.numpy())
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return list(value if isinstance(value, list | tuple) else np.asarray(value))
    raise wrong(what, "a cell (list) of rows", value)


def to_parts(value: Any, what: str, values_spec: ArraySpec, levels: int) -> list[Any]:
    """The parts of some rows, or of a struct (dict) that holds them by name."""
    if isinstance(value, Mapping):
        if set(value) != set(names := part_names(levels)):
            raise wrong(what, f"a cell (list) of rows, or a struct of {listed(names)}", value)
        return [value[name] for name in names]
    rows, splits, label, dtype = rows_of(value, what), [], f"each row of {what}", values_spec.dtype
    for _ in range(levels - 1):
        inner = [[] if is_empty(row) else rows_of(row, label) for row in rows]
        splits.append(np.cumsum([0, *map(len, inner)]))
        rows = list(itertools.chain(*inner))
    declared = shapes.Shape((None, *(values_spec.shape or ())[1:]))
    arrays = [as_array(row, label) for row in rows]
    filled = [cast(shapes.fit_batch(a, declared, label), dtype, label) for a in arrays if a.size]
    if len({row.shape[1:] for row in filled}) > 1:
        raise wrong(f"the rows of {what}", "alike in all but their length", value)
    lengths = iter(map(len, filled))
    splits.append(np.cumsum([0, *(next(lengths) if array.size else 0 for array in arrays)]))
    nothing = np.empty([size or 0 for size in declared], dtype.numpy)
    return [np.concatenate(filled or [nothing]), *splits]


def from_parts(values: Array, splits: Sequence[Array]) -> list[Any]:
    rows: Any = values
    for starts in reversed(splits):
        rows = [rows[start:end] for start, end in itertools.pairwise(starts.tolist())]
    return rows


def flattened(rows: list[Any]) -> Array:
    """All the values of rows that `from_parts` gave, in one vector."""
    parts = [flattened(row) if isinstance(row, list) else row.ravel() for row in rows]
    return np.concatenate(parts) if parts else np.empty(0)


def as_named_parts(rows: list[Any]) -> dict[str, Array]:
    """The reverse of `from_parts`, for files that hold only plain arrays."""
    splits = [np.cumsum([0, *map(len, rows)])]
    while rows and isinstance(rows[0], list):
        rows = list(itertools.chain(*rows))
        splits.append(np.cumsum([0, *map(len, rows)]))
    values = np.concatenate(rows) if rows else np.empty(0)
    return dict(zip(part_names(len(splits)), [values, *splits], strict=True))
