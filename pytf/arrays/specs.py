"""The one path by which a user's value gets the type and shape that a tensor needs."""

from typing import Any

from pytf.arrays import shapes
from pytf.arrays.casting import cast
from pytf.arrays.shapes import Shape
from pytf.arrays.values import as_array
from pytf.binding.dtypes import DataType
from pytf.binding.tensors import Array


class ArraySpec:
    """The type and shape of an input or a variable. `what` names it in errors."""

    def __init__(self, what: str, dtype: DataType, shape: Shape | None) -> None:
        self.what, self.dtype, self.shape = what, dtype, shape
        self._known_to_fit: shapes.Size | None = None

    def fit(self, value: Any, *, or_sample: bool = False) -> Array:
        """The value with this type and shape; `or_sample` lets it lack the batch axis."""
        array = as_array(value, self.what)
        # Shortcut: in a loop, each array has the shape of the last.
        if array.shape != self._known_to_fit:
            array = (shapes.fit_batch if or_sample else shapes.fit)(array, self.shape, self.what)
            self._known_to_fit = None if self.shape is None else array.shape
        return cast(array, self.dtype, self.what)
