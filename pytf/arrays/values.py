"""Anything that a user may pass as data, as a NumPy array of its own type and size."""

import sys
from typing import Any

import numpy as np

from pytf.arrays import frames
from pytf.arrays.octave import Cell, OctaveArray
from pytf.base.checks import wrong
from pytf.base.errors import Error, InvalidArgumentError
from pytf.base.public import held_by
from pytf.binding.dtypes import DataType, from_numpy
from pytf.binding.tensors import Array

PLAIN_ARRAYS = (np.ndarray, OctaveArray)
_WANTED = "an array of numbers or of strings"


class Storage:
    """Where the value of a TF_Tensor is kept. There is a subclass for each kind of place."""

    dtype: DataType
    dims: tuple[int, ...]
    device: str

    def read(self) -> Array:
        """The value, which the caller must not change."""
        raise NotImplementedError


def type_of(value: object, array: Array) -> DataType:
    """The type of a value whose array is `array`. Only a TF_Tensor can be of a quantized type."""
    storage = held_by(value, Storage)
    return storage.dtype if storage else from_numpy(array.dtype)


def is_sparse(value: object) -> bool:
    # Nothing can be sparse before scipy.sparse has been imported, which is slow to do.
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(value)


def as_array(value: Any, what: str) -> Array:
    """The array for a value, without copying if it is one. Strings become `bytes` objects."""
    # Shortcut: an array of numbers needs no looking into.
    if type(value) in PLAIN_ARRAYS and value.dtype.kind in "fiubc":
        return value
    if isinstance(value, Cell):
        if set(map(type, value)) - {str}:
            raise wrong(what, f"{_WANTED} (a cell may hold only strings)", value)
        # One long string is quicker to encode than many short ones.
        texts = "\0".join(value).encode("utf-8", "surrogateescape").split(b"\0")
        flat = np.fromiter(texts, object) if len(texts) == len(value) else _strings(value, what)
        return flat.reshape(value.shape, order="F").view(OctaveArray)
    if storage := held_by(value, Storage):
        return storage.read()
    if is_sparse(value):
        return value.toarray().view(OctaveArray if hasattr(value, "from_octave") else np.ndarray)
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise InvalidArgumentError(f"{what} has masked values; fill them first")
    try:
        array = frame.matrix(what) if (frame := frames.of(value)) else np.asarray(value)
        if array.dtype.kind in "US" and not isinstance(value, np.ndarray):
            # NumPy's own strings lose trailing NULs, and swallow numbers among them.
            array = np.array(value, dtype=object)
    except Error:
        raise
    except (ValueError, TypeError):
        raise wrong(what, f"{_WANTED}, with rows of equal length", value) from None
    if array.dtype.kind in "OUST":
        items = array.ravel().tolist()
        if array.dtype.hasobject and set(map(type, items)) == {bytes}:
            return value if isinstance(value, OctaveArray) else array
        if items and all(isinstance(item, int | float | complex | np.number) for item in items):
            array = np.array(items).reshape(array.shape)
            if array.dtype.hasobject:
                raise InvalidArgumentError(f"{what} holds an integer too large for any type")
        else:
            kind = OctaveArray if isinstance(value, OctaveArray) else np.ndarray
            array = _strings(items, what).reshape(array.shape).view(kind)
    elif array.dtype.kind not in "fiubc" and array.dtype.name != "bfloat16":
        raise wrong(what, _WANTED, array.dtype.name)
    return array


def _strings(items: list[Any], what: str) -> Array:
    try:
        encoded = [
            item if isinstance(item, bytes) else str.encode(item, "utf-8", "surrogateescape")
            for item in items
        ]
    except (TypeError, UnicodeError):
        others = (item for item in items if not isinstance(item, str | bytes))
        raise wrong(what, _WANTED, next(others, "text with lone surrogates")) from None
    return np.fromiter(encoded, object, len(encoded))
