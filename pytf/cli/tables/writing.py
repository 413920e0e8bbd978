"""Results as a table, with one row for each sample."""

import re
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pytf.base.errors import InvalidArgumentError, listed
from pytf.binding.tensors import Array
from pytf.cli.tables.layout import is_number

_CELLS_AT_A_TIME = 1 << 18


def _as_cell(text: bytes, separator: bytes) -> bytes:
    # A spreadsheet would take such a cell for a formula.
    if text.startswith(tuple(map(str.encode, "=+-@\t\r"))) and not is_number(
        text.decode("latin-1")
    ):
        text = b"'" + text
    needs_quotes = not text or separator in text or re.search(rb'["\r\n]', text)
    return b'"%b"' % text.replace(b'"', b'""') if needs_quotes else text


def _cells(values: Array, separator: bytes) -> Any:
    if values.dtype.hasobject or values.dtype.kind == "c":
        texts = values if values.dtype.hasobject else values.astype(bytes)
        return pa.array([_as_cell(text, separator) for text in texts], pa.binary())
    if values.dtype.kind not in "iu" and values.itemsize < 4:
        values = values.astype(np.uint8 if values.dtype == bool else np.float32)
    kind = pa.from_numpy_dtype(values.dtype)
    cells = pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)]).cast("string")
    # Without its point, a whole float would be read back as an integer.
    if values.dtype.kind == "f" and (values == np.floor(values)).any():
        cells = pc.replace_substring_regex(cells, r"^-?\d+$", r"\0.0")
    return cells.cast(pa.binary())


def _scalar(text: bytes) -> Any:
    """Made from a Python value, it would have Arrow import pandas."""
    buffers = [None, pa.py_buffer(np.array([0, len(text)], np.int32)), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.binary(), 1, buffers)[0]


def _joined(cells: Any, width: int, separator: bytes) -> Any:
    starts = pa.py_buffer(np.arange(0, len(cells) + 1, width, dtype=np.int32))
    rows = pa.Array.from_buffers(
        pa.list_(cells.type), len(cells) // width, [None, starts], children=[cells]
    )
    return pc.binary_join(rows, _scalar(separator))


def write(file: BinaryIO, arrays: dict[str, Array], separator: bytes = b",") -> None:
    """There is a header only if there are several arrays. One sequence has a row for each step."""
    arrays = {key: a[0] if a.ndim == 3 and len(a) == 1 else a for key, a in arrays.items()}
    if len({len(np.atleast_1d(array)) for array in arrays.values()}) != 1:
        raise InvalidArgumentError(f"{listed(arrays)} differ in their rows; write .npz or .mat")
    header, blocks = [], []
    for key, array in arrays.items():
        if array.ndim > 2:
            raise InvalidArgumentError(f"'{key}' has {array.ndim} dimensions; write .npz or .mat")
        blocks.append(block := array.reshape(-1, 1) if array.ndim < 2 else array)
        header += (
            [key] if block.shape[1] == 1 else [f"{key}_{k + 1}" for k in range(block.shape[1])]
        )
    if len(arrays) > 1:
        names = (_as_cell(name.encode(errors="surrogateescape"), separator) for name in header)
        file.write(separator.join(names) + b"\n")
    step = 1 + _CELLS_AT_A_TIME // (len(header) or 1)
    for start in range(0, len(blocks[0]) if header else 0, step):
        parts = [block[start : start + step] for block in blocks if block.size]
        texts = [
            _joined(_cells(part.ravel(), separator), part.shape[1], separator) for part in parts
        ]
        lines = pc.binary_join_element_wise(*texts, _scalar(separator))
        file.write(_joined(lines, len(lines), b"\n")[0].as_py() + b"\n")
