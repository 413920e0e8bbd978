"""Columns of data as serialized tf.Example messages."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pytf.arrays.casting import cast
from pytf.arrays.octave import natural
from pytf.arrays.values import as_array
from pytf.base.checks import as_text, wrong
from pytf.base.errors import InvalidArgumentError, listed
from pytf.base.public import labelled
from pytf.binding import dtypes, protos
from pytf.binding.tensors import Array

# The name of a Feature's field, and its values
Feature = tuple[str, list[Any]]


def _typed(array: Array, what: str) -> tuple[str, Array]:
    if array.dtype.hasobject:
        return "bytes_list", array
    if array.dtype.kind in "iub":
        return "int64_list", cast(array, dtypes.INT64, what)
    return "float_list", cast(array, dtypes.FLOAT, what)


def _features(column: Any, what: str) -> list[Feature] | Feature:
    """One feature for each row; or a single one, which every row gets."""
    if getattr(column, "dtype", None) == np.dtype(object) and np.ndim(column) == 1:
        column = list(column)
    if isinstance(column, list | tuple) and any(c is None or np.ndim(c) for c in column):
        rows = [as_array([] if item is None else item, what).ravel() for item in column]
        kinds = {row.dtype.hasobject for row in rows if row.size}
        if len(kinds) > 1:
            raise InvalidArgumentError(f"{what} mixes strings and numbers")
        # The column has one type, so a row of whole numbers among floats is of floats too.
        field, values = _typed(
            np.concatenate([row for row in rows if row.size] or [np.empty(0)]), what
        )
        ends = np.cumsum([row.size for row in rows])
        return [(field, part.tolist()) for part in np.split(values, ends[:-1])]
    field, array = _typed(natural(as_array(column, what)), what)
    if not array.ndim:
        return field, [array.item()]
    return [(field, row.ravel().tolist()) for row in array[:, None]]


@labelled
def example(columns: Mapping[str, Any]) -> Array:
    """One serialized tf.Example for each row of a dict or data frame of columns.

    Floats become float features, integers and booleans int64, and strings bytes. A column is a
    vector; a matrix with a row for each example; a list of rows of any lengths, where an empty
    row or None leaves the feature out; or a scalar, which every example gets.

    >>> pytf.example({"age": [31, 52], "city": ["Oslo", "Lima"]}).shape
    (2,)
    """
    if not callable(getattr(columns, "items", None)):
        raise wrong("the columns", "a struct (dict)", columns)
    table = {
        as_text(k, "a column's name"): _features(c, f"column '{k}'") for k, c in columns.items()
    }
    lengths = {name: len(rows) for name, rows in table.items() if isinstance(rows, list)}
    if len(set(lengths.values())) > 1:
        found = listed(f"{name}: {length}" for name, length in lengths.items())
        raise InvalidArgumentError(f"the columns must have one number of rows, not {found}")
    serialized = np.empty(max(lengths.values(), default=1), object)
    for row in range(len(serialized)):
        message = protos.new("Example")
        features = message.features.feature
        for name, rows in table.items():
            field, values = rows[row] if isinstance(rows, list) else rows
            if values:
                getattr(features[name], field).value.extend(values)
        serialized[row] = message.SerializeToString(deterministic=True)
    return serialized
