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
_MISSING = re.compile(r"(?i)Err:\d+|n/?a|null|none|-+|\?")
_FIRST_LINES = 200


class Row(NamedTuple):
    """The cells of one row, with the numbers of its first and last line."""

    line: int
    last_line: int
    cells: list[str]
    is_quoted: bool = False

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
            Row(last + 1, reader.line_num, [cell.strip() for cell in cells], text[:1] == '"'),
            reader.line_num,
        )
        if any(row.cells) or text.strip() == '""':
            yield row


def is_number(cell: str) -> bool:
    plain = cell.replace("\N{MINUS SIGN}", "-").replace(",", ".", 1)
    return bool(re.fullmatch(NUMBER, plain)) or cell.lower() in ("true", "false")


def _is_value(cell: str) -> bool:
    """A number, or what stands for one, such as a spreadsheet's #DIV/0! in any language."""
    is_error = cell.startswith("#") and " " not in cell and cell[1:].upper() == cell[1:] != ""
    return is_number(cell) or is_error or bool(_MISSING.fullmatch(cell))


def _is_comment(row: Row) -> bool:
    is_marked = row.cells[0].startswith(("#", "%"))
    return is_marked and (not row.cells[0][1:2].strip() or not any(map(_is_value, row.cells)))


def _is_word(cell: str) -> bool:
    return bool(re.match(r"[\[(_]*[^\W\d_]", cell)) and not _is_value(cell)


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
    last = next((line for line in reversed(lines) if line.strip(f"{_SEPARATORS} \r\n")), "")
    last = re.sub(r'"[^"]*"', "0", last).strip(" \r\n")
    # One that only ends the line counts least.
    texts = (last.rstrip(f"{_SEPARATORS} "), last)
    return next((each for text in texts for each in _SEPARATORS + SPACES if each in text), ";")


def unclear(row: Row) -> Error:
    return fault(row.line, "this may be a header or data; say which with --header or --no-header")


def _above_the_data(rows: list[Row], is_text: bool) -> list[Row]:
    """The first rows that cannot be data: comments, and words where the last rows have numbers."""
    last = rows[1:][-3:] or rows
    columns = itertools.zip_longest(*(row.cells for row in last), fillvalue="")
    numeric = {k for k, its in enumerate(columns) if (all if is_text else any)(map(_is_value, its))}

    def is_no_data(row: Row) -> bool:
        words = {k for k, cell in enumerate(row.cells) if _is_word(cell)}
        # Such parts show a row of data whose separator is another.
        parts = re.split(r"[\s,;|]+", " ".join(row.cells).strip())
        is_values = any(map(_is_value, row.cells)) or all(map(_is_value, filter(None, parts)))
        is_short = row.width < rows[-1].width and not is_values
        has_names = words & numeric if numeric or is_text else words
        return _is_comment(row) or is_short or bool(has_names)

    return list(itertools.takewhile(is_no_data, rows))


def _title_rows(above: list[Row], width: int) -> int:
    """A title is a comment, is narrower than the table, or has an empty line below it."""
    gaps = [k for k in range(1, len(above)) if above[k].line > above[k - 1].last_line + 1]
    count = max(gaps, default=0)
    while count < len(above) and (_is_comment(above[count]) or above[count].width < width):
        count += 1
    return count


def _names(header: Row, first: Row, width: int) -> list[str]:
    """A name for each of the columns, or none if the row is too short or long to be a header."""
    names = [re.sub(r"^[#%]\s*", "", header.cells[0]), *header.cells[1:]]
    names = names[1:] if not names[0] and len(names) > width else names
    # R leaves out the name of its column of row labels.
    if len(names) == width - 1 and first.is_quoted and first.cells[0] == "1" and all(names):
        names = ["", *names]
    named = Row(0, 0, names).width
    return names[:named] if width <= named <= len(first.cells) else []


def _header_and_start(
    rows: list[Row], known: Collection[str], is_text: bool, has_header: bool | None
) -> tuple[int | None, int]:
    """The positions of the header, if there is one, and of the first row of data.

    Every row below the header is data, so one that is not will be an error, and never be lost.
    """
    named = _naming(rows, known)
    if has_header is False:
        return None, 0
    if is_text and all(row.width == 1 for row in rows) and not has_header:
        # Any line may be a value here, even one that spells the input's name.
        if named and rows[named].line > rows[named - 1].last_line + 1:
            raise unclear(rows[named])
        return (0, 1) if named == 0 else (None, 0)
    above = _above_the_data(rows, is_text)
    if named is not None and (has_header or not any(map(_is_value, rows[named].cells))):
        is_narrower = all(row.width < rows[named].width for row in rows[:named])
        if named <= len(above) or is_narrower or (has_header and is_text):
            return named, named + 1
    top = _title_rows(above, rows[-1].width)
    if top == len(rows):
        return None, top
    row, cells = rows[top], rows[top].cells[: rows[top].width]
    is_all_one = len(cells) > 1 and len(set(cells)) == 1
    if top < len(above) and not (is_all_one or any(map(_is_value, cells))):
        return top, top + 1
    if top and _names(rows[top - 1], row, row.width):
        return top - 1, top
    # This is the header that pandas writes for columns without names.
    numbered = cells[not is_number(cells[0]) :]
    is_counting = len(cells) > 1 and numbered == list(map(str, range(len(numbered))))
    if has_header or (is_counting and not cells[0] and rows[-1].cells[0]):
        return top, top + 1
    if is_counting and len(numbered) > 1 and top + 1 < len(rows):
        raise unclear(row)
    return None, top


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
    width = max(widths, key=widths.count)
    names = [] if header is None else _names(rows[header], rows[start], width)
    if header is not None and not names:
        raise fault(
            rows[start].line,
            f"its columns are not those of the header in line {rows[header].line}; if the "
            f"separator is not {separator!r}, name it with --delimiter",
        )
    return Layout(separator, names, rows[start], len(names) or width, start - bool(names))
