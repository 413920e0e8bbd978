"""TF_Tensor: a value that stays in the core."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pytf.arrays import shapes
from pytf.arrays.annotations import Value
from pytf.arrays.octave import natural, octave_size
from pytf.arrays.shapes import Shape
from pytf.arrays.specs import ArraySpec
from pytf.arrays.values import Storage, as_array, type_of
from pytf.base.public import Object
from pytf.binding import dtypes, eager, tensors
from pytf.binding.capi import Owned, tfe
from pytf.binding.dtypes import DataType
from pytf.binding.tensors import Array


class InHost(Storage):
    """A value in a NumPy array."""

    device = "/job:localhost/replica:0/task:0/device:CPU:0"

    def __init__(self, array: Array, dtype: DataType) -> None:
        # An OctaveArray keeps its Octave size, so that it can still take the rank of an input.
        self._array, self.dtype, self.dims = array, dtype, natural(array).shape

    def read(self) -> Array:
        return self._array


class InEagerHandle(Storage):
    """A result of an eager op, which is still in TensorFlow."""

    def __init__(self, handle: int) -> None:
        self.handle = Owned(handle, tfe.DeleteTensorHandle, eager.context())
        self.dtype = dtypes.from_code(tfe.TensorHandleDataType(handle))
        rank = tfe.TensorHandleNumDims(handle)
        self.dims = tuple(tfe.TensorHandleDim(handle, axis) for axis in range(rank))
        self.device = tfe.TensorHandleBackingDeviceName(handle).decode()

    def read(self) -> Array:
        self.dtype.numpy  # noqa: B018 (refuses resources and variants)
        return tensors.to_array(tfe.TensorHandleResolve(self.handle))


class TF_Tensor(Object[Storage]):
    """A copy of `data` with a definite type and shape. It can be fed wherever an array can.

    `data_type` casts the data, and `shape` states its rank, by the array rules.

    >>> pytf.TF_Tensor([1, 2, 3], data_type="single", shape=[3, 1])
    TF_Tensor float32 [3,1]
    """

    def __init__(
        self, data: Value, *, data_type: DTypeLike | None = None, shape: Sequence[int] | None = None
    ) -> None:
        array = as_array(data, "the data")
        own_type = type_of(data, array)
        dtype = own_type if data_type is None else dtypes.from_user(data_type, "DataType")
        if shape is None:
            declared: Shape | None = Shape(array.shape)
        else:
            declared = shapes.from_user(shape, "Shape")
        fitted = ArraySpec("the tensor", dtype, declared).fit(array)
        if shape is not None:
            fitted = np.asarray(fitted)
        self._inner = InHost(
            fitted.copy("K") if np.may_share_memory(fitted, array) else fitted, dtype
        )

    def value(self) -> Array:
        """The value, as a new array.

        >>> pytf.TF_Tensor([True, False]).value()
        array([ True, False])
        """
        array = natural(self._inner.read())
        return array.copy("K") if isinstance(self._inner, InHost) else array

    def dims(self) -> Shape:
        """The true shape.

        >>> pytf.TF_Tensor([1, 2, 3]).dims()
        (3,)
        """
        return Shape(self._inner.dims)

    def shape(self) -> Shape:
        """The size that the value has in Octave.

        >>> pytf.TF_Tensor([1, 2, 3]).shape()
        (1, 3)
        """
        return Shape(octave_size(self._inner.dims))

    def num_elements(self) -> int:
        """The number of elements.

        >>> pytf.TF_Tensor(np.zeros((2, 3))).num_elements()
        6
        """
        return math.prod(self._inner.dims)

    def data_type(self) -> str:
        """The element type, under its name in TensorFlow's C API.

        >>> pytf.TF_Tensor(np.float32(1)).data_type()
        'TF_FLOAT'
        """
        return self._inner.dtype.tf_name

    @property
    def device(self) -> str:
        """The device that holds the value."""
        return self._inner.device

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.value(), dtype)

    def _summary(self) -> str:
        place = "" if self.device == InHost.device else f" on {self.device}"
        return f"{self._inner.dtype.name} {shapes.shown(self._inner.dims)}{place}"
