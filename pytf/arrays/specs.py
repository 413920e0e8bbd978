"""A place that takes an array, and the one path by which a value is made to fit it."""

from typing import Any

import numpy as np

from pytf.arrays import shapes
from pytf.arrays.casting import cast
from pytf.arrays.octave import OctaveArray
from pytf.arrays.shapes import Shape
from pytf.arrays.values import as_array
from pytf.binding.dtypes import DataType
from pytf.binding.tensors import Array

_PLAIN = (np.ndarray, OctaveArray)


class Slot:
    """A declared type and shape. `what` names the place in errors."""

    def __init__(self, what: str, dtype: DataType, shape: Shape | None) -> None:
        self.what, self.dtype, self.shape = what, dtype, shape
        self._known_to_fit: shapes.Size | None = None

    def take(self, value: Any, *, or_sample: bool = False) -> Array:
        """The value with this type and shape; `or_sample` lets it lack the batch axis."""
        if type(value) in _PLAIN and value.shape == self._known_to_fit:
            if value.dtype is self.dtype.numpy and value.dtype.kind != "O":
                return value
            return cast(as_array(value, self.what), self.dtype, self.what)
        fit = shapes.fit_batch if or_sample else shapes.fit
        array = fit(as_array(value, self.what), self.shape, self.what)
        if self.shape is not None:
            self._known_to_fit = array.shape
        return cast(array, self.dtype, self.what)
