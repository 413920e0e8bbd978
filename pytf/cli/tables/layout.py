"""What a table's first lines show: its separator, its header, and where its data start."""

import csv
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from pytf.base.errors import Error, InvalidArgumentError

NUMBER = r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:nan|inf|infinity))"
# In place of a separator: runs of spaces, or none at all
SPACES, WHOLE_LINES = " ", "\x1f"
_SEPARATORS = "\t;|,"
# What stands in a cell for a number that is not there
_MISSING = re.compile(r"(?i)#(DIV/0!|[A-Z]+[!?]|N/A|#+)|Err:\d+|n/?a|null|none|-+|\?")
_FIRST_LINES = 200


class Row(NamedTuple):
    """The cells of one row, with the numbers of its first and last line."""

    line: int
    last_line: int
    cells: list[str]

    @property
    def width(self) -> int:
        return max((k for k, cell in enumerate(self.cells, 1) if cell), default=1)


class Layout(NamedTuple):
    """`names` has one for each column, or none. `first` is the first row of data."""

    separator: str
    names: list[str]
    first: Row
    width: int
    title_rows: int


def fault(line: int, problem: str) -> Error:
    return InvalidArgumentError(f"line {line}: {problem}")


def rows_in(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that hold anything. A lone pair of quotes is a value."""
    lines, copies = itertools.tee(line.strip() if separator == SPACES else line for line in lines)
    quoting = csv.QUOTE_NONE if separator == WHOLE_LINES else csv.QUOTE_MINIMAL
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting)  # type: ignore[arg-type]
    last = 0
    for cells in reader:
        text = "".join(itertools.islice(copies, reader.line_num - last))
        row, last = (
            Row(last + 1, reader.line_num, [cell.strip() for cell in cells]),
            reader.line_num,
        )
        if any(row.cells) or text.strip() == '""':
            yield row


def is_number(cell: str) -> bool:
    plain = cell.replace("\N{MINUS SIGN}", "-").replace(",", ".", 1)
    return bool(re.fullmatch(NUMBER, plain)) or cell.lower() in ("true", "false")


def _is_data(row: Row) -> bool:
    if row.cells[0].startswith(("#", "%")) and not _MISSING.fullmatch(row.cells[0]):
        return False
    return not any(row.cells) or any(is_number(c) or _MISSING.fullmatch(c) for c in row.cells)


def _naming(rows: list[Row], known: Collection[str]) -> int | None:
    """The position of the first row that has one of the known names."""
    named = (k for k, row in enumerate(rows) if any(c.casefold() in known for c in row.cells))
    return next(named, None)


def _separator(lines: list[str], known: Collection[str], is_text: bool, usual: str) -> str:
    for separator in _SEPARATORS:
        rows = list(rows_in(lines, separator))
        if (position := _naming(rows, known)) is not None and len(rows[position].cells) > 1:
            return separator
    if is_text:
        return usual
    if _naming(list(rows_in(lines, WHOLE_LINES)), known) is not None:
        return ";"  # One column of numbers may have decimal commas.
    filled = (
        re.sub(r'"[^"]*"', "0", line).strip(f"{_SEPARATORS} \r\n") for line in reversed(lines)
    )
    last = next(filter(None, filled), "")
    return next((separator for separator in _SEPARATORS + SPACES if separator in last), ";")


def _unclear(row: Row) -> Error:
    return fault(row.line, "this may be a header or data; say which with --header or --no-header")


def _header_and_start(
    rows: list[Row], known: Collection[str], is_text: bool, has_header: bool | None
) -> tuple[int | None, int]:
    """The positions of the header, if there is one, and of the first row of data."""
    named = _naming(rows, known)
    first_data = next((k for k, row in enumerate(rows) if _is_data(row)), None)
    if has_header is False:
        return None, 0
    if is_text and rows[-1].width == 1 and not has_header:
        # Any line may be a value here, even one that spells the input's name.
        if named and rows[named].line > rows[named - 1].last_line + 1:
            raise _unclear(rows[named])
        return (0, 1) if named == 0 else (None, 0)
    if named is not None and (first_data is None or named <= first_data):
        is_below_data = is_text and any(row.width >= rows[named].width for row in rows[:named])
        if has_header or not is_below_data:
            return named, named + 1 if is_text or first_data is None else max(first_data, named + 1)
    if first_data is None:
        return (0, 1) if has_header else (None, 0 if is_text else len(rows))
    cells = rows[first_data].cells[: rows[first_data].width]
    # This is the header that pandas writes for columns without names.
    is_counting = cells[not cells[0] :] == list(map(str, range(len(cells) - (not cells[0]))))
    if is_counting and len(cells) > 1 and len(rows) > first_data + 1:
        if has_header or not cells[0]:
            return first_data, first_data + 1
        if not (first_data and rows[first_data - 1].width == len(cells)):
            raise _unclear(rows[first_data])
    if has_header and not (first_data and rows[first_data - 1].width >= len(cells) - 1):
        return first_data, first_data + 1
    return first_data - 1 if first_data else None, first_data


def of(
    lines: Iterable[str], known: Collection[str], is_text: bool, separator: str, usual: str,
    has_header: bool | None,
) -> Layout:  # fmt: skip
    """`known` are names that a header may have, in lower case. `is_text`: an input takes strings.

    `separator` is the user's, if any, and `usual` is that of this kind of file.
    """
    first_lines = list(itertools.islice(lines, _FIRST_LINES))
    if first_lines and (declared := re.fullmatch(r"(?i)sep=(.)[\r\n]*", first_lines[0])):
        first_lines[0], separator = "\n", separator or declared[1]
    separator = separator or _separator(first_lines, known, is_text, usual)
    rows = list(rows_in(first_lines, separator))
    header, start = _header_and_start(rows, known, is_text, has_header) if rows else (None, 0)
    if start >= len(rows):
        raise InvalidArgumentError("it has no rows of data")
    widths = [row.width for row in rows[start:]]
    width, names = max(widths, key=widths.count), [] if header is None else rows[header].cells
    if header is not None:
        names = [re.sub(r"^[#%]\s*", "", names[0]), *names[1:]]
        names = names[1:] if not names[0] and len(names) > width else names
        # R leaves out the name of its column of row labels.
        is_of_r = len(names) == width - 1 > 0 and rows[start].cells[0] == "1" and all(names)
        names = ["", *names] if is_of_r and first_lines[rows[start].line - 1][0] == '"' else names
        if (named := Row(0, 0, names).width) >= width and len(rows[start].cells) >= named:
            width = named
        else:
            header, names = None, []
    return Layout(separator, names[:width], rows[start], width, start - (header is not None))
