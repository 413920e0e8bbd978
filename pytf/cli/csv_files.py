"""CSV files, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from pytf.base.errors import Error, InvalidArgumentError, listed
from pytf.binding import dtypes
from pytf.binding.dtypes import DataType
from pytf.binding.tensors import Array

_SEPARATORS = "\t;|,"
_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-", "?"}
_WORDS = {"true": "1", "false": "0"}
_COMMA_DECIMAL = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Row(NamedTuple):
    """The cells of one row, with the number of its line in the file."""

    line: int
    cells: list[str]


def _fault(row: Row, problem: str) -> Error:
    return InvalidArgumentError(f"line {row.line}: {problem}")


def _rows(text: str, separator: str) -> list[Row]:
    """The rows that hold anything."""
    if separator == " ":
        rows = [Row(number, line.split()) for number, line in enumerate(text.splitlines(), 1)]
    else:
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
        )
        rows = [Row(reader.line_num, cells) for cells in reader]
    return [row for row in rows if "".join(row.cells).strip()]


def _plain(cell: str) -> str:
    cell = cell.strip().replace("\N{MINUS SIGN}", "-")
    return _WORDS.get(cell.lower(), cell)


def _is_number(cell: str) -> bool:
    try:
        float(_plain(cell).replace(",", ".", 1))
    except ValueError:
        return False
    return "_" not in cell


def _numbers(rows: Sequence[Row], dtype: DataType) -> Array:
    flat = [cell for row in rows for cell in row.cells]
    if dtype.is_float and "_" not in "".join(flat):
        try:
            return np.array(flat, float).reshape(len(rows), -1)
        except ValueError:
            pass  # Look at each cell, to mend it or to name it.
    flat = list(map(_plain, flat))
    commas = [cell for cell in flat if "," in cell]
    # A comma is the decimal mark only if nothing in the file speaks against that.
    decimal_comma = not any("." in cell for cell in flat) and not all(
        map(_GROUPED.fullmatch, commas)
    )
    values: list[Any] = []
    for position, cell in enumerate(flat):
        row = rows[position // len(rows[0].cells)]
        if "," in cell and not (decimal_comma and _COMMA_DECIMAL.fullmatch(cell)):
            raise _fault(
                row, f"the comma in '{cell}' is ambiguous; write plain numbers, as in 1234.5"
            )
        if not _is_number(cell):
            raise _fault(row, f"'{cell[:40]}' is not a number" if cell else "a value is missing")
        is_whole = not dtype.is_float and re.fullmatch(r"[-+]?\d+", cell)
        values.append(int(cell) if is_whole else float(cell.replace(",", ".")))
    if not dtype.is_float:
        # One float among them would round the large integers.
        values = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
    return np.array(values).reshape(len(rows), -1)


def _even(rows: list[Row], width: int) -> list[Row]:
    if not rows:
        raise InvalidArgumentError("it has no rows of data")
    for row in rows:
        if len(row.cells) < width or any(map(str.strip, row.cells[width:])):
            raise _fault(row, f"it has {len(row.cells)} columns, not {width}")
    return [row if len(row.cells) == width else Row(row.line, row.cells[:width]) for row in rows]


def _values(rows: list[Row], dtype: DataType) -> Array:
    if dtype is dtypes.STRING:
        return np.array([[cell.strip(" ") for cell in row.cells] for row in rows], object)
    return _numbers(rows, dtype)


def _width(row: Row) -> int:
    return max(position for position, cell in enumerate(row.cells, 1) if cell.strip())


def _by_header(text: str, types: dict[str, DataType]) -> dict[str, Array] | None:
    """The inputs that a header names, each from its own column."""
    keys = {key.casefold(): key for key in types}
    start = "\n".join(text[:1_000_000].splitlines()[:50])
    for separator in _SEPARATORS[::-1]:
        for position, header in enumerate(_rows(start, separator)):
            names = [cell.strip().casefold() for cell in header.cells]
            columns = {keys[name]: names.index(name) for name in names if name in keys}
            if not columns:
                continue
            if any(names.count(name) > 1 for name in keys):
                raise _fault(header, "two columns have an input's name")
            if len(names) == 1 and types[next(iter(columns))] is not dtypes.STRING:
                # One column of numbers may have decimal commas.
                separator = ";"
            rows = _even(_rows(text, separator)[position + 1 :], _width(header))
            return {
                key: _values([Row(row.line, [row.cells[column]]) for row in rows], types[key])[:, 0]
                for key, column in columns.items()
            }
    return None


def _matrix(text: str, dtype: DataType) -> Array:
    if dtype is dtypes.STRING:
        rows = _rows(text, ",")
        return _values(_even(rows, len(rows[0].cells) if rows else 0), dtype)
    text = re.sub(r"(?m)^[ \t]*[#%](?![A-Z/]+[!?0]*(?:[,;\t]|$)).*$", "", text)
    last = re.sub(r'"[^"]*"', "", text.rstrip(_SEPARATORS + " \r\n").rpartition("\n")[2])
    rows = _rows(text, next((s for s in _SEPARATORS + " " if s in last.strip()), ","))
    # A title or a header is a leading row with no number in it. Any other row must be data.
    start = next(
        (
            k
            for k, row in enumerate(rows)
            if any(map(_is_number, row.cells)) or row.cells[0].strip().lower() in _MISSING - {""}
        ),
        len(rows),
    )
    header, rows = rows[start - 1] if start else None, rows[start:]
    rows = _even(rows, max(map(_width, rows[:20]), default=0))
    if header and not header.cells[0].strip() and _width(header) == len(rows[0].cells):
        # The nameless first column of row labels that pandas and R write
        rows = [Row(row.line, row.cells[1:]) for row in rows]
    while not any(row.cells[0].strip() for row in rows):
        rows = [Row(row.line, row.cells[1:]) for row in rows]
    counting = [str(number) for number in range(max(len(rows[0].cells), 2))]
    if (
        not header
        and rows[0].cells == counting
        and any("." in "".join(row.cells) for row in rows[1:20])
    ):
        raise _fault(rows[0], "this may be a header or data; give the columns names, or remove it")
    return _numbers(rows, dtype)


def read(path: Path, types: dict[str, DataType]) -> dict[str, Array]:
    """Columns by the keys in `types`, if a header names any; else one matrix, under ""."""
    try:
        text = path.read_text("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        return _by_header(text, types) or {"": _matrix(text, next(iter(types.values())))}
    except UnicodeError:
        raise InvalidArgumentError(f"'{path}' is not UTF-8 text; save it as CSV UTF-8") from None
    except (Error, csv.Error) as problem:
        raise InvalidArgumentError(f"'{path}', {problem}") from None


def _as_text(text: str) -> str:
    """A spreadsheet would take such a cell for a formula."""
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) and not _is_number(text) else text


def write(file: BinaryIO, arrays: dict[str, Array]) -> None:
    """One row for each sample. There is a header only if there are several outputs."""
    if len({len(np.atleast_1d(array)) for array in arrays.values()}) != 1:
        raise InvalidArgumentError(f"{listed(arrays)} differ in their rows; write .npz or .mat")
    header, blocks = [], []
    for key, array in arrays.items():
        if array.ndim > 2:
            raise InvalidArgumentError(f"'{key}' has {array.ndim} dimensions; write .npz or .mat")
        block = array.reshape(-1, 1) if array.ndim < 2 else array
        header += (
            [key] if block.shape[1] == 1 else [f"{key}_{k + 1}" for k in range(block.shape[1])]
        )
        if block.dtype.hasobject:
            blocks.append(
                [[_as_text(s.decode(errors="surrogateescape")) for s in row] for row in block]
            )
        else:
            blocks.append(
                (block.astype(int) if block.dtype == bool else block).astype(str).tolist()
            )
    text = io.TextIOWrapper(file, "utf-8", "surrogateescape", newline="")
    writer = csv.writer(text, lineterminator="\n")
    if len(arrays) > 1:
        writer.writerow(map(_as_text, header))
    writer.writerows(
        [cell for part in parts for cell in part] for parts in zip(*blocks, strict=True)
    )
    text.detach()
