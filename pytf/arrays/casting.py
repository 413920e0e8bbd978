"""Giving an array the type of the tensor being fed, if that loses nothing but rounding."""

from typing import Any

import numpy as np

from pytf.base.errors import InvalidArgumentError
from pytf.binding import dtypes, tensors
from pytf.binding.dtypes import DataType
from pytf.binding.tensors import Array

_LARGEST_HALF = float(np.finfo(np.float16).max)


def cast(array: Array, dtype: DataType, what: str) -> Array:
    wanted = dtype.numpy
    if array.dtype == wanted:
        return array
    if not array.size:
        return np.empty_like(array, wanted)
    if array.dtype.hasobject or dtype is dtypes.STRING:
        given = "strings" if array.dtype.hasobject else "numbers"
        raise InvalidArgumentError(f"{what} takes {dtype.name} values, not {given}")
    if array.dtype.kind == "c" and wanted.kind != "c":
        raise InvalidArgumentError(
            f"{what} takes {dtype.name} values, not complex ones; pass the real part if it is meant"
        )
    if array.itemsize == 2 and array.dtype.name == "bfloat16":
        array = array.astype(np.float32)
    if wanted.kind in "iub":
        return _exact(array, dtype, what)
    if dtype.name == "float16" and array.min() >= -_LARGEST_HALF and array.max() <= _LARGEST_HALF:
        return tensors.converted(array, wanted)
    return _rounded(array, dtype, what)


def _misfit(value: Any, dtype: DataType, what: str, why: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"{what} takes {dtype.name} values, and {value} {why}")


def _exact(array: Array, dtype: DataType, what: str) -> Array:
    wanted = dtype.numpy
    least, most = (0, 1) if wanted.kind == "b" else (np.iinfo(wanted).min, np.iinfo(wanted).max)
    # As Python numbers, floats and 64-bit integers compare exactly. A NaN fails both tests.
    for extreme in (array.min().item(), array.max().item()):
        if not least <= extreme <= most:
            raise _misfit(extreme, dtype, what, f"is not in the range {least} to {most}")
    converted = array.astype(wanted)
    if array.dtype.kind == "f" and (changed := converted != array).any():
        raise _misfit(array[changed].flat[0], dtype, what, "is not a whole number")
    return converted


def _rounded(array: Array, dtype: DataType, what: str) -> Array:
    try:
        with np.errstate(over="raise", under="ignore", invalid="ignore"):
            converted = array.astype(dtype.numpy)
        # ml_dtypes does not report overflow.
        if dtype.name != "bfloat16" or np.array_equal(np.isinf(converted), np.isinf(array)):
            return converted
    except FloatingPointError:
        pass
    parts = np.concatenate([array.real.ravel(), array.imag.ravel()])
    finite = parts[np.isfinite(parts)]
    raise _misfit(finite[np.abs(finite).argmax()], dtype, what, "would overflow")
