"""Data frames of any library, such as pandas, polars or Arrow."""

from typing import Any

import numpy as np


class Frame:
    """One that has come from another process, whose library this one may lack."""

    def __init__(self, columns: dict[Any, Any]) -> None:
        self.columns = columns

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.column_stack(list(self.columns.values()))


def columns_of(value: Any) -> dict[Any, Any] | None:
    """Each column by its name, or None if the value is no data frame."""
    if isinstance(value, Frame):
        return value.columns
    # Asking the class spares a proxy from asking its owner.
    kind = type(value)
    is_frame = hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__dataframe__")
    if not (is_frame and hasattr(kind, "columns")):
        return None
    names = value.column_names if hasattr(kind, "column_names") else value.columns
    return {name: value[name] for name in names}
