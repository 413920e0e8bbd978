"""The data files of `pytf run`, by suffix."""

import functools
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from pytf.arrays import ragged, sparse
from pytf.arrays.octave import OctaveArray
from pytf.arrays.values import is_sparse
from pytf.base.errors import DataLossError, InvalidArgumentError, listed
from pytf.binding.tensors import Array
from pytf.remote.octave.binary_writer import in_octave_class

Results = dict[str, Any]
_TABLES = (".csv", ".tsv", ".txt")
_SUFFIXES = (".npy", ".npz", ".mat", *_TABLES)


def _suffix(path: Path) -> str:
    if path.suffix.lower() not in _SUFFIXES:
        raise InvalidArgumentError(f"'{path}' must end in one of {', '.join(_SUFFIXES)}")
    return path.suffix.lower()


def as_identifier(key: str) -> str:
    return re.sub(r"^(?=[^A-Za-z])", "x", re.sub(r"\W", "_", key, flags=re.ASCII))[:63]


class _StructArray:
    """It is an error only to use one, as a file may hold other variables too."""

    def __init__(self, size: int) -> None:
        self._size = size

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        raise InvalidArgumentError(
            f"that variable is a struct array of {self._size}; save one struct whose fields have "
            "a row for each sample"
        )


def _from_mat(value: Any, in_its_class: Any) -> Any:
    """SciPy reads a value either as it is stored, or in its class but without imaginary parts."""
    if is_sparse(value):
        return value
    if value.dtype.kind == "O" and value.size and value.flat[0] is None:  # An empty struct
        return {}
    if fields := value.dtype.names:
        if value.size != 1:
            return _StructArray(value.size)
        return {f: _from_mat(value[f].flat[0], in_its_class[f].flat[0]) for f in fields}
    if value.dtype.kind == "U":
        return "".join(value) if value.size <= 1 else value
    if value.dtype.kind == "O":
        items = list(map(_from_mat, value.flat, in_its_class.flat))
        if not all(isinstance(item, str) for item in items):
            return items
        return np.fromiter(items, object).reshape(value.shape).view(OctaveArray)
    return (value if value.dtype.kind == "c" else in_its_class).view(OctaveArray)


def _read_mat(path: Path) -> dict[str, Any]:
    import scipy.io

    try:
        # MATLAB stores whole doubles as integers, which a quantized model would take for codes.
        with warnings.catch_warnings(action="ignore"):
            stored, classed = (scipy.io.loadmat(path, mat_dtype=flag) for flag in (False, True))
    except (scipy.io.matlab.MatReadError, NotImplementedError, ValueError, TypeError, IndexError):
        raise DataLossError(
            f"'{path}' is no whole MAT file of version 7 or less. Octave's default format and "
            "MATLAB's -v7.3 are others, so write it with save -v7"
        ) from None
    return {name: _from_mat(stored[name], classed[name]) for name in stored if name[:2] != "__"}


def is_table(name: str) -> bool:
    """The name "-" stands for a table on standard input. KEY= may come before it."""
    return name.rpartition("=")[2] == "-" or name.lower().endswith(_TABLES)


def read(path: Path) -> dict[str, Any]:
    """The arrays in a file that is no table, by name; or its one nameless array under ""."""
    try:
        if _suffix(path) == ".mat":
            return _read_mat(path)
        stored = np.load(path, mmap_mode="r")
        return {"": stored} if isinstance(stored, np.ndarray) else dict(stored)
    except (ValueError, EOFError, OSError, zipfile.BadZipFile, zlib.error) as problem:
        raise DataLossError(f"cannot read '{path}': {problem}") from None


def as_plain_arrays(results: Results) -> dict[str, Array]:
    """Sparse and ragged outputs become one array for each part, named KEY/PART."""
    arrays: dict[str, Array] = {}
    for key, value in results.items():
        if isinstance(value, list):
            value = ragged.as_named_parts(value)
        elif is_sparse(value):
            value = dict(
                zip(sparse.PARTS, map(np.asarray, sparse.to_parts(value, key, None)), strict=True)
            )
        arrays |= (
            {f"{key}/{p}": a for p, a in value.items()} if isinstance(value, dict) else {key: value}
        )
    return arrays


def _storable(array: Array) -> Array:
    """NumPy's files hold objects only as pickles, and do not know bfloat16."""
    if not array.dtype.hasobject:
        return array if array.dtype.kind in "fiubc" else in_octave_class(array)
    if any(text.endswith(b"\0") for text in array.flat):
        raise InvalidArgumentError("NumPy's files would drop the NUL that ends a string; use .mat")
    return array.astype(bytes)


def _write_npy(file: BinaryIO, results: Results) -> None:
    arrays = as_plain_arrays(results)
    if len(arrays) != 1:
        raise InvalidArgumentError(f"a .npy file cannot hold {listed(arrays)}; use .npz or .mat")
    np.save(file, _storable(*arrays.values()))


def _write_npz(file: BinaryIO, results: Results) -> None:
    # np.savez takes its names as keywords, some of which it keeps for itself.
    with zipfile.ZipFile(file, "w") as archive:
        for key, array in as_plain_arrays(results).items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, _storable(array))


def _for_mat(value: Any) -> Any:
    if isinstance(value, dict):
        return {part: _for_mat(array) for part, array in value.items()}
    if isinstance(value, list):
        return np.fromiter(map(_for_mat, value), object, len(value))
    if is_sparse(value):
        return value.astype(np.result_type(value.dtype, np.float64))
    if not value.dtype.hasobject:
        return in_octave_class(value)
    if any(b"\0" in text for text in value.flat):
        raise InvalidArgumentError("a MAT file cannot hold a string with NUL in it; use .npz")
    # Octave counts a string's length in bytes, and would cut one that is given as characters.
    return value if value.ndim else value.item()


def _write_mat(file: BinaryIO, results: Results) -> None:
    import scipy.io

    variables = {as_identifier(key): _for_mat(value) for key, value in results.items()}
    if len(variables) < len(results):
        raise InvalidArgumentError(
            f"two of {listed(results)} would share a name in a MAT file; use .npz"
        )
    try:
        scipy.io.savemat(file, variables, long_field_names=True)
    except scipy.io.matlab.MatWriteError as problem:
        raise InvalidArgumentError(f"{problem}; use .npz") from None


def write_table(file: BinaryIO, results: Results, separator: bytes = b",") -> None:
    from pytf.cli.tables import writing

    writing.write(file, as_plain_arrays(results), separator)


def writer_for(path: Path) -> Callable[[BinaryIO, Results], None]:
    if _suffix(path) in _TABLES:
        return functools.partial(write_table, separator=b"," if _suffix(path) == ".csv" else b"\t")
    return {".npy": _write_npy, ".npz": _write_npz, ".mat": _write_mat}[_suffix(path)]
