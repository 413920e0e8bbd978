"""Python values in the format that Octave's `load` reads."""

import functools
import os
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from pytf.arrays.octave import octave_size
from pytf.arrays.shapes import UNKNOWN_RANK, Shape
from pytf.arrays.values import is_sparse
from pytf.base.errors import ResourceExhaustedError
from pytf.base.public import pascal_case
from pytf.base.results import Record, Records, Unsigned
from pytf.binding.reordering import copy_into
from pytf.binding.tensors import Array, converted, row_major
from pytf.remote.octave.binary_reader import CELL_ELEMENT, MAGIC, NUMERIC_CLASSES, scalar_kind

_SMALL_BYTES = 1 << 14
_CLASS_OF = {dtype: (name, tag) for name, (dtype, tag) in NUMERIC_CLASSES.items()}


def _counted(text: bytes) -> bytes:
    return struct.pack("<i", len(text)) + text


@functools.lru_cache(maxsize=256)
def _typed(kind: str, size: tuple[int, ...] | None = None) -> bytes:
    head = b"\0\0\0\0\0\xff" + _counted(kind.encode())
    if size is None:
        return head
    if max(size) >= 2**31:
        raise ResourceExhaustedError("Octave cannot load an array with a dimension of 2^31 or more")
    return head + struct.pack(f"<{len(size) + 1}i", -len(size), *size)


_ELEMENT = _counted(CELL_ELEMENT)
_STRING = _typed("sq_string")
_string_size = struct.Struct("<iii").pack


@functools.lru_cache(maxsize=4096)
def _head_in_cell(length: int) -> bytes:
    return _ELEMENT + _STRING + _string_size(-2, 1 if length else 0, length)


def _string(text: bytes) -> bytes:
    return _head_in_cell(len(text))[len(_ELEMENT) :] + text


def in_octave_class(array: Array) -> Array:
    """The array in a type that Octave has, with this machine's byte order."""
    if array.dtype in _CLASS_OF:
        return array
    if (native := array.dtype.newbyteorder("=")) in _CLASS_OF:
        return array.astype(native)
    if array.dtype.kind == "c":
        return array.astype(np.complex128)
    # Single holds half and bfloat16 exactly. Double comes nearest to a long double.
    return converted(array, np.dtype(np.float32 if array.itemsize < 4 else np.float64))


class Writer:
    """Collects a file as bytes and arrays, so that a large array is copied only once."""

    def __init__(self, value: Any, stand_in: Callable[[Any], dict[str, Any]]) -> None:
        """`stand_in` gives the struct that is sent in place of an object."""
        self._stand_in = stand_in
        self.has_objects = False
        self.parts: list[Any] = [MAGIC, _counted(b"value")]
        self._add(value)
        self.size = sum(len(part) if type(part) is bytes else part.nbytes for part in self.parts)

    def buffers(self) -> Iterator[Any]:
        return (part if type(part) is bytes else row_major(part).data for part in self.parts)

    def write_into(self, memory: Any) -> None:
        at = 0
        for part in self.parts:
            if type(part) is bytes:
                memory[at : (at := at + len(part))] = part
            else:
                copy_into(np.ndarray(part.shape, part.dtype, memory, at), part)
                at += part.nbytes

    def _add(self, value: Any) -> None:
        if isinstance(value, np.ndarray | np.generic):
            self._add_array(np.asarray(value))
        elif isinstance(value, tuple) and not isinstance(value, Shape):
            self._add_cell((1, len(value)), value)
        elif isinstance(value, str | os.PathLike):
            self.parts.append(_string(str(value).encode("utf-8", "surrogateescape")))
        elif isinstance(value, bool | Unsigned):
            self._add_array(np.array(value, bool if isinstance(value, bool) else np.uint64))
        elif isinstance(value, int | float | complex):
            self._add_array(np.array(value * 1.0))
        elif value is None:
            self._add_array(np.empty((0, 0)))
        elif isinstance(value, bytes):
            self._add_array(np.frombuffer(value, np.uint8))
        elif isinstance(value, Shape):
            self._add_array(np.array([-1 if size is None else size for size in value], float))
        elif isinstance(value, Mapping):
            self._add_fields("scalar struct", None, _fields(value))
        elif isinstance(value, Records):
            rows = [_fields(record) for record in value]
            names = map(pascal_case, value.fields)
            self._add_fields(
                "struct", (1, len(rows)), {n: tuple(r[n] for r in rows) for n in names}
            )
        elif isinstance(value, list):
            self._add_cell((1, len(value)), value)
        elif is_sparse(value):
            self._add_sparse(value.tocsc())
        else:
            self.has_objects = True
            self._add(self._stand_in(value))

    def _add_array(self, array: Array) -> None:
        size = octave_size(array.shape)
        if not array.dtype.hasobject:
            array = in_octave_class(array)
            kind, tag = _CLASS_OF[array.dtype]
            # A column-major array is a row-major one with its axes reversed.
            data = array.tobytes("F") if array.nbytes < _SMALL_BYTES else array.T
            # Octave cannot concatenate a 1x1 array that was loaded as a matrix.
            head = _typed(scalar_kind(kind)) if size == (1, 1) else _typed(f"{kind}matrix", size)
            self.parts += [head + tag, data]
        elif array.ndim:
            texts = array.ravel("F").tolist()
            pieces = [b""] * (2 * len(texts))
            pieces[::2], pieces[1::2] = map(_head_in_cell, map(len, texts)), texts
            self.parts += [_typed("cell", size), b"".join(pieces)]
        else:
            self.parts.append(_string(array.item()))

    def _add_cell(self, size: tuple[int, ...], items: Iterable[Any]) -> None:
        self.parts.append(_typed("cell", size))
        for item in items:
            self.parts.append(_ELEMENT)
            self._add(item)

    def _add_fields(self, kind: str, size: tuple[int, ...] | None, fields: dict[str, Any]) -> None:
        self.parts.append(_typed(kind, size) + struct.pack("<i", len(fields)))
        for name, value in fields.items():
            self.parts.append(_counted(name.encode("utf-8", "surrogateescape")))
            self._add(value)

    def _add_sparse(self, matrix: Any) -> None:
        name = {"b": "bool ", "c": "complex "}.get(matrix.dtype.kind, "")
        dtype, tag = NUMERIC_CLASSES[name]
        matrix = matrix.astype(dtype)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        self.parts += [
            _typed(f"sparse {name}matrix", matrix.shape) + struct.pack("<i", matrix.nnz),
            matrix.indptr.astype("<i4").tobytes() + matrix.indices.astype("<i4").tobytes() + tag,
            matrix.data.tobytes(),
        ]


def _fields(mapping: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(mapping, Record):
        return dict(mapping)
    return {
        pascal_case(name): UNKNOWN_RANK if name == "shape" and value is None else value
        for name, value in mapping.items()
    }
