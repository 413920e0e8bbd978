"""A table's cells, and their values."""

import codecs
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pytf.base.errors import InvalidArgumentError
from pytf.binding.tensors import Array
from pytf.cli.tables import layout
from pytf.cli.tables.layout import Layout, fault

_DECIMAL_COMMA = r"^[-+]?\d*,\d+([eE][-+]?\d+)?$"
_GROUPED = r"^[-+]?[1-9]\d{0,2},\d{3}$"
_SPELLINGS = {"\N{MINUS SIGN}": "-", "(?i)^true$": "1", "(?i)^false$": "0", r"^\+": ""}
_SPACES = " \t\N{NO-BREAK SPACE}"
_LEAST_BLOCK_BYTES = 1 << 20


def as_utf8(data: bytes, encoding: str) -> bytes:
    if encoding == "UTF-8" and data.isascii() and b"\0" not in data:
        return data
    try:
        text = data.decode(encoding)
    except UnicodeError:
        text = "\0"
    except LookupError:
        raise InvalidArgumentError(f"there is no encoding '{encoding}'") from None
    if "\0" in text:
        raise InvalidArgumentError(
            f"it is not {encoding} text; name another with --encoding, such as cp1252 or utf-16"
        )
    return (data if encoding == "UTF-8" else text.encode()).removeprefix(codecs.BOM_UTF8)


def lines_of(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def _first(flags: Any) -> int:
    """The position of the first that is true, or -1."""
    return int(pc.index(flags, True).as_py()) if pc.any(flags).as_py() else -1


def _check_quotes(body: Any, separator: bytes, first_line: int) -> None:
    """Arrow would take the rows after a stray quote for the text of one cell."""
    cell = rb'"(?:[^"]++|"")*+" *?|(?!")[^%b\r\n]*+' % re.escape(separator)
    whole = re.match(rb"(?:(?:%b)(?:[%b\r\n]|\Z))*+" % (cell, re.escape(separator)), body)
    if whole and whole.end() < len(body):
        raise fault(
            first_line + len(re.findall(rb"\r\n?|\n", whole[0])),
            "a cell starts with a quote, but does not end with one; put quotes around it, and "
            "double those inside",
        )


class Cells:
    """The rows of data that hold anything. `empty_rows` counts the others."""

    def __init__(self, data: bytes, found: Layout, decimal_comma: bool) -> None:
        self._data, self._layout, self.empty_rows = data, found, 0
        self._has_decimal_commas = decimal_comma
        skipped = "".join(itertools.islice(lines_of(data), found.first.line - 1)).encode()
        body, separator = pa.py_buffer(data)[len(skipped) :], found.separator.encode()
        if found.separator == layout.SPACES:
            body = re.sub(rb"(?m)^ +| +(?= |\r?$)", b"", body.to_pybytes().replace(b"\t", b" "))
        if b'"' in data and found.separator != layout.WHOLE_LINES:
            _check_quotes(body, separator, found.first.line)
        table = self._parsed(body, len(found.first.cells))
        if table is None:
            # Some programs end only some of their rows with a separator.
            ending = rb"(?m)[ %b]+(?=\r?$)" % re.escape(separator)
            is_safe = b'"' not in data
            table = self._parsed(re.sub(ending, b"", bytes(body)), found.width) if is_safe else None
        if table is None or table.num_columns < found.width:
            raise self._uneven()
        columns = table.columns
        if any(
            data.find(space.encode(), len(skipped)) >= 0
            for space in set(_SPACES) - {found.separator}
        ):
            columns = [pc.utf8_trim(column, _SPACES) for column in columns]
        are_filled = [pc.binary_length(column).cast("bool") for column in columns]
        if any(pc.any(flags).as_py() for flags in are_filled[found.width :]):
            raise self._uneven()
        is_kept = are_filled[0]
        for flags in are_filled[1:]:
            is_kept = pc.or_kleene(is_kept, flags)
        if len(columns) == 1:
            # Only a quoted empty string is neither null nor made empty by trimming.
            is_kept = pc.or_kleene(is_kept, pc.invert(pc.binary_length(table[0]).cast("bool")))
        if not pc.all(is_kept, skip_nulls=False).as_py():
            columns = [column.filter(is_kept) for column in columns]
        self._columns, self.count = columns[: found.width], len(columns[0])
        self.empty_rows += table.num_rows - self.count

    def _parsed(self, body: Any, width: int) -> Any:
        """None if a row has another number of cells."""
        separator, empty = self._layout.separator, []

        def on_odd_row(row: Any) -> str:
            empty.append(row)
            return "error" if row.text.strip(f' \t"{separator}') else "skip"

        names = list(map(str, range(width)))
        longest = max(_LEAST_BLOCK_BYTES, 64 * width + 4 * sum(map(len, self._layout.first.cells)))
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(use_threads=False, column_names=names, block_size=longest),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, quote_char=separator != layout.WHOLE_LINES and '"',
                    newlines_in_values=True, ignore_empty_lines=False,
                    invalid_row_handler=on_odd_row,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), null_values=[""],
                    strings_can_be_null=True, quoted_strings_can_be_null=False,
                ),
            )  # fmt: skip
        except pa.ArrowInvalid:
            return None
        self.empty_rows = len(empty)
        return table

    def _rows(self) -> Iterator[layout.Row]:
        """Only an error needs these, for the number of its line."""
        rows = layout.rows_in(lines_of(self._data), self._layout.separator)
        return itertools.dropwhile(lambda row: row.line < self._layout.first.line, rows)

    def _uneven(self) -> Exception:
        width, first = self._layout.width, len(self._layout.first.cells)
        odd = (row for row in self._rows() if row.width > width or len(row.cells) < width)
        row = next(odd, None) or next((r for r in self._rows() if len(r.cells) != first), None)
        if row is None:
            return InvalidArgumentError("it has a row that is far longer than its first")
        return fault(
            row.line,
            f"it has {len(row.cells)} columns, not {width}; if the separator is not "
            f"{self._layout.separator!r}, name it with --delimiter. To leave the line out, add "
            f"--skip {row.line}",
        )

    def is_empty(self, position: int) -> bool:
        return not pc.max(pc.binary_length(self._columns[position])).as_py()

    def has_decimal_mark(self, position: int) -> bool:
        return bool(pc.any(pc.match_substring_regex(self._columns[position], "[.,]")).as_py())

    def texts(self, positions: Sequence[int]) -> Array:
        columns = [self._columns[position].cast(pa.binary()).to_pylist() for position in positions]
        return np.array([[text or b"" for text in each] for each in columns], object).T

    def numbers(self, positions: Sequence[int], are_whole: bool) -> Array:
        """Large whole numbers stay exact, if the input takes those."""
        cells = pa.chunked_array([part for k in positions for part in self._columns[k].chunks])
        values = _converted(cells, are_whole)
        values = _converted(self._mended(cells), are_whole) if values is None else values
        assert values is not None
        return values.reshape(len(positions), self.count).T

    def _mended(self, cells: Any) -> Any:
        """The cells as plain numbers. The error is for the first that is none."""
        given = cells = pc.utf8_trim(cells.fill_null(""), '" ')
        for pattern, replacement in _SPELLINGS.items():
            cells = pc.replace_substring_regex(cells, pattern, replacement)
        commas = cells.filter(pc.match_substring(cells, ","))
        # A comma is the decimal mark only if nothing in the table speaks against that.
        has_points = pc.any(pc.match_substring(cells, ".")).as_py()
        is_unclear = has_points or pc.all(pc.match_substring_regex(commas, _GROUPED)).as_py()
        if self._has_decimal_commas or not is_unclear:
            is_decimal = pc.match_substring_regex(cells, _DECIMAL_COMMA)
            cells = pc.if_else(is_decimal, pc.replace_substring(cells, ",", "."), cells)
        is_bad = pc.invert(pc.match_substring_regex(cells, f"^({layout.NUMBER})$"))
        if (place := _first(is_bad)) < 0:
            return pc.replace_substring_regex(cells, r"^(-?\d*[1-9]\d*)\.0*$", r"\1")
        cell, row = (
            given[place].as_py(),
            next(itertools.islice(self._rows(), place % self.count, None)),
        )
        problem = f"'{cell[:40]}' is not a number" if cell else "a value is missing"
        if re.fullmatch(_DECIMAL_COMMA, cell):
            problem = f"the comma in '{cell}' is ambiguous; if it is a point, add --decimal-comma"
        elif re.fullmatch(r"[-+\d.]*,[\d.,]+", cell):
            problem = f"'{cell}' has its digits in groups; write plain numbers, as in 1234.5"
        elif row == self._layout.first and not self._layout.names:
            problem += "; if this line is a header, add --header"
        hint = f"To leave the line out, add --skip {row.line}"
        hint += "; to leave a column out, use --columns or --keep" * (len(self._columns) > 1)
        raise fault(row.line, f"{problem}. {hint}")


def _converted(cells: Any, are_whole: bool) -> Array | None:
    """None if a cell is not a plain number."""
    # Arrow would take 0x10 for a whole number, and round large ones that end in ".0".
    if cells.null_count or (
        are_whole and pc.any(pc.match_substring_regex(cells, r"[xX]|[1-9]\d*\.0*$")).as_py()
    ):
        return None
    for kind in ("int64", "uint64", "float64")[0 if are_whole else 2 :]:
        values, at = np.empty(len(cells), kind), 0
        try:
            for part in filter(len, cells.chunks):
                values[at : (at := at + len(part))] = np.from_dlpack(part.cast(kind))
            return values
        except pa.ArrowInvalid:
            continue
    return None
