"""Matching a table's columns to a model's inputs."""

import csv
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pytf.arrays.casting import cast
from pytf.base.errors import Error, InvalidArgumentError, listed, not_found
from pytf.base.tables import counted
from pytf.binding import dtypes
from pytf.binding.tensors import Array
from pytf.cli.tables import cells, layout
from pytf.formats.signature import Field

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": layout.SPACES}


class Options(NamedTuple):
    """Those of `pytf run`."""

    columns: Sequence[str] = ()
    keep: Sequence[str] = ()
    header: bool | None = None
    delimiter: str = ""
    encoding: str = "UTF-8"
    skip: Sequence[int] = ()
    decimal_comma: bool = False
    codes: bool | None = None


class Table(NamedTuple):
    """`inputs` are by their keys, or one matrix under "". `kept` are columns of text, by name."""

    inputs: dict[str, Any]
    kept: dict[str, Array]


def _position(names: list[str], width: int, wanted: str) -> int:
    found = [k for k, name in enumerate(names) if name.casefold() == wanted.strip().casefold()]
    if len(found) > 1:
        raise InvalidArgumentError(f"two columns are called '{wanted}'; use --columns with numbers")
    if not (found or (wanted.isdecimal() and 1 <= int(wanted) <= width)):
        raise not_found("column", wanted, [*filter(None, names), f"1 to {width}"])
    return found[0] if found else int(wanted) - 1


def _matched(
    found: layout.Layout, fields: list[Field], chosen: list[int], is_chosen: bool
) -> dict[str, list[int]]:
    """The positions of the columns for each input."""
    names = [name.casefold() for name in found.names]
    named = [field for field in fields if field.key.casefold() in names and field.width == 1]
    by_name = {f.key: [_position(found.names, found.width, f.key)] for f in named}
    if by_name and not (is_chosen and sorted(chosen) != sorted(k for (k,) in by_name.values())):
        return by_name
    widths = [field.width or 0 for field in fields if field.default is None]
    if is_chosen and len(widths) > 1 and all(widths) and sum(widths) == len(chosen):
        rest = iter(chosen)
        keys = (field.key for field in fields if field.default is None)
        return {key: [next(rest) for _ in range(n)] for key, n in zip(keys, widths, strict=True)}
    return {"": chosen}


def _are_codes(numbers: Array, field: Field) -> bool:
    """Whether integers are a quantized input's own. Many programs write 1.0 as 1."""
    limits, ends = np.iinfo(field.dtype.numpy), np.array([numbers.min(), numbers.max()], float)
    fit_codes = bool(limits.min <= ends[0] and ends[1] <= limits.max)
    least, most = (np.array([limits.min, limits.max]) - field.zero) * field.scale
    # Real data may reach somewhat beyond the range that the model was calibrated for.
    fit_values = least - (most - least) <= ends[0] and ends[1] <= most + (most - least)
    if fit_codes != fit_values or (fit_codes and (field.scale, field.zero) == (1, 0)):
        return fit_codes
    raise InvalidArgumentError(
        f"input '{field.key}' takes codes from {limits.min} to {limits.max}, or values from "
        f"{least:.3g} to {most:.3g}; these whole numbers fit {'both' if fit_codes else 'neither'}, "
        "so say which they are with --codes or --no-codes"
    )


def _values(
    table: cells.Cells, positions: list[int], field: Field, is_named: bool, codes: bool | None
) -> Array:
    if field.dtype is dtypes.STRING:
        array = table.texts(positions)
    else:
        array = table.numbers(positions, are_whole=not field.dtype.is_float)
    if field.scale:
        if codes is None:
            is_real = array.dtype.kind == "f" or any(map(table.has_decimal_mark, positions))
            codes = not is_real and _are_codes(array, field)
        array = cast(array, field.dtype, f"input '{field.key}'") if codes else array * 1.0
    return array[:, 0] if is_named and len(positions) == 1 and len(field.shape or ()) < 2 else array


def _table(data: bytes, source: str, fields: list[Field], options: Options) -> Table:
    separator = _SEPARATOR_NAMES.get(options.delimiter.lower(), options.delimiter)
    if len(separator) > 1 or not separator.isascii() or separator in ('"', "\n", "\r"):
        raise InvalidArgumentError(
            f"--delimiter must be one character, or {listed(['tab', 'space'])}"
        )
    data = cells.as_utf8(data, options.encoding)
    if unwanted := set(options.skip):
        # They stay as empty lines, so that the others keep their numbers.
        lines = data.splitlines(keepends=True)
        if not 1 <= min(unwanted) <= max(unwanted) <= len(lines):
            raise InvalidArgumentError(f"--skip takes the numbers of lines, 1 to {len(lines)}")
        data = b"".join(b"\r\n" if k in unwanted else line for k, line in enumerate(lines, 1))
    asked = [name for name in (*options.columns, *options.keep) if not name.isdecimal()]
    known = {name.strip().casefold() for name in (*asked, *(field.key for field in fields))}
    is_text = any(field.dtype is dtypes.STRING for field in fields)
    usual = {"tsv": "\t", "txt": layout.WHOLE_LINES}.get(source.lower().rpartition(".")[2], ",")
    has_header = True if asked and options.header is None else options.header
    found = layout.of(cells.lines_of(data), known, is_text, separator, usual, has_header)
    if options.decimal_comma and found.separator == "," and not (separator or b'"' in data):
        found = layout.of(cells.lines_of(data), known, is_text, ";", usual, has_header)
    # Nothing tells a header from a row of words, once columns are chosen by number.
    is_words = not (found.names or any(map(layout.is_number, found.first.cells)))
    if is_text and is_words and has_header is None and (options.columns or options.keep):
        raise layout.unclear(found.first)
    table = cells.Cells(data, found, options.decimal_comma)
    kept = [_position(found.names, found.width, name) for name in options.keep]
    # A first column with no name holds the row labels of pandas or R.
    unused = [0] * (found.names[:1] == [""] and found.width > 1) + kept
    names = found.names or [""] * found.width
    # A spreadsheet may have empty columns. With no header, one among the others may be a loss.
    for k in range(found.width - 1):
        if not names[k] and (found.names or set(range(k)) <= set(unused)) and table.is_empty(k):
            unused.append(k)
    chosen = [_position(found.names, found.width, name) for name in options.columns]
    chosen = chosen or [position for position in range(found.width) if position not in unused]
    if not chosen:
        raise InvalidArgumentError(
            "--keep leaves no column for the model; name some with --columns"
        )
    by_key = {field.key: field for field in fields} | {"": fields[0]}
    inputs = {
        key: _values(table, positions, by_key[key], bool(key), options.codes)
        for key, positions in _matched(found, fields, chosen, bool(options.columns)).items()
    }
    empty = table.empty_rows - sum(line > found.first.line for line in unwanted)
    skipped = [(found.title_rows, "row", " above the data"), (empty, "empty row", "")]
    if notes := [counted(count, kind) + where for count, kind, where in skipped if count]:
        print(f"pytf run: '{source}': skipped {' and '.join(notes)}", file=sys.stderr)
    return Table(inputs, {names[k] or f"column_{k + 1}": table.texts([k])[:, 0] for k in kept})


def read(data: bytes, source: str, fields: list[Field], options: Options) -> Table:
    """`fields` are the inputs that are still due. `source` names the file."""
    csv.field_size_limit(2**31 - 1)
    try:
        return _table(data, source, fields, options)
    except (Error, csv.Error) as problem:
        raise InvalidArgumentError(f"'{source}', {problem}") from None
