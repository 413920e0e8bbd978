"""Data frames of any library, such as pandas, polars or Arrow."""

from collections.abc import Iterable
from numbers import Number
from typing import Any

import numpy as np

from pytf.base.errors import InvalidArgumentError, listed
from pytf.binding.tensors import Array


class Frame:
    """Columns with their names, which may repeat. It needs no library of data frames."""

    def __init__(self, columns: list[tuple[Any, Any]]) -> None:
        self.columns = columns

    def by_name(self, keys: Iterable[str]) -> dict[str, Array]:
        """The columns that have these names."""
        names = [name for name, _ in self.columns]
        found = [key for key in keys if key in names]
        if repeated := [key for key in found if names.count(key) > 1]:
            raise InvalidArgumentError(f"two columns of the frame are called {listed(repeated)}")
        return {key: np.asarray(self.columns[names.index(key)][1]) for key in found}

    def matrix(self, what: str) -> Array:
        """The frame's own conversion would turn dates into numbers, and round large integers."""
        arrays = [np.asarray(column) for _, column in self.columns]
        are_numbers = [
            array.dtype.kind in "fiubc" or all(isinstance(item, Number) for item in array)
            for array in arrays
        ]
        if any(are_numbers) and not all(are_numbers):
            others = (str(self.columns[k][0]) for k, is_so in enumerate(are_numbers) if not is_so)
            raise InvalidArgumentError(
                f"{what} takes the frame as one matrix, but not all of {listed(others)} are "
                "numbers; leave such columns out"
            )
        floats = [array for array in arrays if array.dtype.kind == "f"]
        is_large = any(a.dtype == np.int64 and abs(a).max(initial=0) > 2**53 for a in arrays)
        if is_large and all(((a % 1 == 0) & (abs(a) < 2.0**63)).all() for a in floats):
            arrays = [a.astype(np.int64) if a.dtype.kind == "f" else a for a in arrays]
        return np.array(arrays).T


def of(value: Any) -> Frame | None:
    """None if the value is no data frame."""
    if isinstance(value, Frame):
        return value
    # Asking the class spares a proxy from asking its owner.
    kind = type(value)
    is_frame = hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__dataframe__")
    if not (is_frame and hasattr(kind, "columns")):
        return None
    if hasattr(kind, "items"):
        return Frame(list(value.items()))
    if hasattr(kind, "column_names"):
        return Frame(list(zip(value.column_names, value.columns, strict=True)))
    return Frame([(name, value[name]) for name in value.columns])
