"""TensorFlow's element types, under each of their names."""

import functools
from typing import Any

import numpy as np

from pytf.base.checks import wrong
from pytf.base.errors import InvalidArgumentError, UnimplementedError

_REFERENCE_OFFSET = 100


class DataType:
    """One element type. `storage` names the NumPy type that holds its values, if any does."""

    def __init__(self, code: int, tf_name: str, name: str, storage: str | None) -> None:
        self.code = code
        self.tf_name = f"TF_{tf_name}"
        self.name = name
        self.storage = storage
        self.is_float = "float" in name

    @functools.cached_property
    def numpy(self) -> np.dtype[Any]:
        if self.storage is None:
            raise UnimplementedError(f"a tensor of type {self.name} has no form as an array")
        if self.storage == "bfloat16":
            import ml_dtypes

            return np.dtype(ml_dtypes.bfloat16)
        return np.dtype(self.storage)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_code, (self.code,)


_TYPES = [
    DataType(1, "FLOAT", "float32", "float32"),
    DataType(2, "DOUBLE", "float64", "float64"),
    DataType(3, "INT32", "int32", "int32"),
    DataType(4, "UINT8", "uint8", "uint8"),
    DataType(5, "INT16", "int16", "int16"),
    DataType(6, "INT8", "int8", "int8"),
    DataType(7, "STRING", "string", "object"),
    DataType(8, "COMPLEX64", "complex64", "complex64"),
    DataType(9, "INT64", "int64", "int64"),
    DataType(10, "BOOL", "bool", "bool"),
    DataType(11, "QINT8", "qint8", "int8"),
    DataType(12, "QUINT8", "quint8", "uint8"),
    DataType(13, "QINT32", "qint32", "int32"),
    DataType(14, "BFLOAT16", "bfloat16", "bfloat16"),
    DataType(15, "QINT16", "qint16", "int16"),
    DataType(16, "QUINT16", "quint16", "uint16"),
    DataType(17, "UINT16", "uint16", "uint16"),
    DataType(18, "COMPLEX128", "complex128", "complex128"),
    DataType(19, "HALF", "float16", "float16"),
    DataType(20, "RESOURCE", "resource", None),
    DataType(21, "VARIANT", "variant", None),
    DataType(22, "UINT32", "uint32", "uint32"),
    DataType(23, "UINT64", "uint64", "uint64"),
]
_BY_CODE = {dtype.code: dtype for dtype in _TYPES}
_BY_NAME = {name: dtype for dtype in _TYPES for name in (dtype.name, dtype.tf_name[3:].lower())}
_ALIASES = {"single": 1, "char": 7, "object": 7, "complex": 8, "logical": 10}
_BY_NAME |= {alias: _BY_CODE[code] for alias, code in _ALIASES.items()}

FLOAT, INT32, STRING, INT64, RESOURCE = (_BY_CODE[code] for code in (1, 3, 7, 9, 20))


def from_code(code: int) -> DataType:
    """The type of a tensor's values. A reference type counts as the type that it refers to."""
    code %= _REFERENCE_OFFSET
    return _BY_CODE.get(code) or DataType(code, f"TYPE_{code}", f"number {code}", None)


@functools.cache
def from_numpy(dtype: np.dtype[Any]) -> DataType:
    if dtype.name not in _BY_NAME:
        raise InvalidArgumentError(f"TensorFlow has no type for {dtype.name} values")
    return _BY_NAME[dtype.name]


def from_user(value: Any, what: str) -> DataType:
    """A type spelled "float32", "single" or "TF_FLOAT", or given as a NumPy type."""
    if isinstance(value, DataType):
        return value
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return from_numpy(np.dtype(value))
    name = value.lower().removeprefix("tf_").removeprefix("dt_") if isinstance(value, str) else ""
    if name not in _BY_NAME:
        raise wrong(what, "a type, such as 'float32', 'single', 'TF_FLOAT' or 'int64'", value)
    return _BY_NAME[name]
