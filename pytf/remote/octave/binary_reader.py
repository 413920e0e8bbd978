"""Reading the values that Octave's `save -binary` writes. Arrays are views of the buffer."""

import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from pytf.arrays.octave import Cell, OctaveArray
from pytf.base.errors import DataLossError, InvalidArgumentError

MAGIC = b"Octave-1-L\0"
CELL_ELEMENT = b"<cell-element>"
HANDLE_FIELD = "pytf_handle__"
MOST_DEPTH = 32
MOST_AXES = 32

# Octave's name for each class, with its NumPy type and, for floats, the tag before the data.
NUMERIC_CLASSES: dict[str, tuple[Any, bytes]] = {
    "": (np.dtype("f8"), b"\7"),
    "float ": (np.dtype("f4"), b"\6"),
    "complex ": (np.dtype("c16"), b"\7"),
    "float complex ": (np.dtype("c8"), b"\6"),
    "bool ": (np.dtype("?"), b""),
} | {f"{u}int{n} ": (np.dtype(f"{u}int{n}"), b"") for u in ("", "u") for n in (8, 16, 32, 64)}


def scalar_kind(prefix: str) -> str:
    return "bool" if prefix == "bool " else f"{prefix}scalar"


_NUMERIC = {
    kind.encode(): (dtype, len(tag), kind.endswith("matrix"))
    for prefix, (dtype, tag) in NUMERIC_CLASSES.items()
    for kind in (scalar_kind(prefix), f"{prefix}matrix")
}
_NUMERIC[b"null_matrix"] = _NUMERIC[b"matrix"]
_STRINGS = {b"string", b"sq_string", b"null_string", b"null_sq_string"}
_SPARSE = {
    b"sparse matrix": "",
    b"sparse complex matrix": "complex ",
    b"sparse bool matrix": "bool ",
}
_FEW_ITEMS = 100
_int = struct.Struct("<i").unpack_from
_matrix_size = struct.Struct("<iii").unpack_from
# After a name: an empty doc string, the global flag, a marker, and the length of the type's name.
_type_length = struct.Struct("<6xi").unpack_from

Lookup = Callable[[int], Any]


class NotExpanded(Exception):
    """A value is in a compact form, such as a range, that only Octave can expand exactly."""


def read(data: Any, lookup: Lookup) -> Any:
    """The first variable of a file. `lookup` gives the object for a handle."""
    if data[: len(MAGIC)] != MAGIC:
        raise DataLossError("the arguments are not in Octave's binary format")
    try:
        at = len(MAGIC)
        return _value(data, at + 4 + _int(data, at)[0], lookup, 0)[0]
    except (struct.error, ValueError, TypeError, OverflowError, IndexError):
        raise DataLossError("the arguments are damaged or cut short") from None


def first_items(data: Any, count: int) -> list[Any]:
    """Those of a file's first variable, which is a cell that may be cut short after them."""
    start = data.find(b"cell", len(MAGIC)) + len(b"cell")
    return read(data[:start] + struct.pack("<iii", -2, 1, count) + data[start + 12 :], int)


def _size(data: Any, at: int) -> tuple[tuple[int, ...], int]:
    negated_rank, rows, columns = _matrix_size(data, at)
    size: tuple[int, ...] = (rows, columns)
    if negated_rank != -2:
        if not 2 < -negated_rank <= MOST_AXES:
            raise InvalidArgumentError(f"an array may have at most {MOST_AXES} dimensions")
        size = struct.unpack_from(f"<{-negated_rank}i", data, at + 4)
    if min(size) < 0:
        raise ValueError
    return size, at + 4 - 4 * negated_rank


def _value(data: Any, at: int, lookup: Lookup, depth: int) -> tuple[Any, int]:
    """The value whose record starts at `at`, just after its name, and where it ends."""
    length = _type_length(data, at)[0]
    if not 0 < length < 40 or at < 0:
        raise ValueError
    at += 10 + length
    kind = bytes(data[at - length : at])
    if numeric := _NUMERIC.get(kind):
        dtype, tag, is_matrix = numeric
        size, at = _size(data, at) if is_matrix else ((1, 1), at)
        array = OctaveArray(size, dtype, data, at + tag, None, "F")
        return array, at + tag + array.nbytes
    if kind in _STRINGS:
        size, at = _size(data, at)
        end = at + math.prod(size)
        if end > len(data):
            raise ValueError
        if end - at != size[1] and end > at:
            raise InvalidArgumentError("a char matrix is not one string; pass cellstr (x) instead")
        return data[at:end].decode("utf-8", "surrogateescape"), end
    if depth > MOST_DEPTH:
        raise InvalidArgumentError(f"cells and structs may nest at most {MOST_DEPTH} deep")
    if kind == b"cell":
        size, at = _size(data, at)
        cell = Cell()
        cell.shape = size
        if (count := math.prod(size)) > _FEW_ITEMS and (found := _texts(data, at, count)):
            cell += found[0]
            return cell, found[1]
        for _ in range(count):
            item, at = _value(data, at + 4 + len(CELL_ELEMENT), lookup, depth + 1)
            cell.append(item)
        return cell, at
    if kind == b"scalar struct":
        fields, at = _fields(data, at, lookup, depth)
        return lookup(int(fields[HANDLE_FIELD].item())) if HANDLE_FIELD in fields else fields, at
    if kind == b"struct":
        fields, at = _fields(data, _size(data, at)[1], lookup, depth)
        items = [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]
        return items[0] if len(items) == 1 else items, at
    if kind == b"lazy_index":
        return _value(data, at + 4 + _int(data, at)[0], lookup, depth + 1)
    if kind in _SPARSE:
        return _sparse(data, at, *NUMERIC_CLASSES[_SPARSE[kind]])
    raise NotExpanded


def _texts(data: Any, at: int, count: int) -> tuple[list[str], int] | None:
    """A cellstr's items and its end, all at once; or None if it holds anything else."""
    octets = np.frombuffer(data, np.uint8, offset=at)

    def found(kind: str, places: Any) -> Any:
        """The value of this type that starts at each of the places."""
        last = len(octets) - np.dtype(kind).itemsize
        return np.ndarray(last + 1, kind, octets, 0, 1)[np.minimum(places, last)]

    # Most cells start with something else, or would have large arrays searched for nothing.
    if b"string" not in data[at : at + 40]:
        return None
    names = np.flatnonzero(octets == CELL_ELEMENT[0])
    names = names[found("S14", names) == CELL_ELEMENT][:count]
    sizes = names + 24 + found("<i4", names + 20)
    rows, lengths = found("<i4", sizes + 4), found("<i4", sizes + 8)
    are_rows = (found("<i4", sizes) == -2) & (lengths >= 0) & ((rows == 1) | (rows + lengths == 0))
    if len(names) < count or not (are_rows & (found("S6", sizes - 6) == b"string")).all():
        return None
    # A string could hold what looks like an item's name. The items would then not follow on.
    ends = sizes + 12 + lengths
    if (names != np.r_[0, ends[:-1]] + 4).any() or ends[-1] > len(octets):
        return None
    # The last byte of each length is 0, and stays to part the strings.
    runs = np.column_stack([sizes + 15 - names, lengths + 1]).ravel()
    joined = octets[: ends[-1]][np.tile([False, True], count).repeat(runs)].tobytes()
    texts = joined.decode("utf-8", "surrogateescape").split("\0")[1:]
    return (texts, at + int(ends[-1])) if len(texts) == count and lengths.max() < 1 << 24 else None


def _fields(data: Any, at: int, lookup: Lookup, depth: int) -> tuple[dict[str, Any], int]:
    fields = {}
    count = _int(data, at)[0]
    at += 4
    for _ in range(count):
        end = at + 4 + max(_int(data, at)[0], 0)
        name = data[at + 4 : end].decode("utf-8", "surrogateescape")
        fields[name], at = _value(data, end, lookup, depth + 1)
    if not isinstance(fields.get(HANDLE_FIELD, np.empty(0)), np.ndarray):
        raise ValueError
    return fields, at


def _sparse(data: Any, at: int, dtype: np.dtype[Any], tag: bytes) -> tuple[Any, int]:
    import scipy.sparse

    rows, columns, count = _matrix_size(data, at + 4)
    if min(rows, columns, count) < 0:
        raise ValueError
    starts = np.frombuffer(data, "<i4", columns + 1, at + 16)
    indices = np.frombuffer(data, "<i4", count, at := at + 16 + starts.nbytes)
    values = np.frombuffer(data, dtype, count, at := at + indices.nbytes + len(tag))
    matrix = scipy.sparse.csc_array((values, indices, starts), shape=(rows, columns), copy=True)
    matrix.check_format()
    matrix.from_octave = True
    return matrix, at + values.nbytes
