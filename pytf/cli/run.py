"""`pytf run`: matching files to a model's inputs, and writing its outputs."""

import argparse
import os
import re
import sys
from pathlib import Path
from typing import Any

from pytf.base.errors import InvalidArgumentError, NotFoundError, listed, not_found
from pytf.base.public import inner_of
from pytf.cli import data_files
from pytf.formats.signature import Field, listed_ones
from pytf.model.model import TFModel


def _by_key(arrays: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    """The arrays whose names are input keys, spelled as a MAT file can or in another case."""
    spelled = {data_files.as_identifier(name).lower(): name for name in arrays}
    names = {
        key: key if key in arrays else spelled.get(data_files.as_identifier(key).lower())
        for key in keys
    }
    return {key: arrays[name] for key, name in names.items() if name is not None}


def _variable(arrays: dict[str, Any], name: str) -> dict[str, Any]:
    """One array under "", or a struct's fields. STRUCT.FIELD names one of those."""
    structs = {key: value for key, value in arrays.items() if isinstance(value, dict)}
    for key, fields in structs.items():
        arrays = fields | arrays | {f"{key}.{field}": value for field, value in fields.items()}
    if name not in arrays:
        raise not_found("variable", name, arrays)
    return arrays[name] if isinstance(arrays[name], dict) else {"": arrays[name]}


def _contents(
    name: str, fields: list[Field], arguments: argparse.Namespace
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A file's arrays, and its columns to keep. FILE:NAME chooses one array of several."""
    chosen = re.fullmatch(r"(?is)(.+\.(?:mat|npz)):(.+)", name)
    path = Path(chosen[1] if chosen and not os.path.exists(name) else name)
    if not (name == "-" or path.exists()):
        raise NotFoundError(f"'{path}' does not exist")
    if data_files.is_table(name):
        from pytf.cli.tables import reading

        data = sys.stdin.buffer.read() if name == "-" else path.read_bytes()
        options = reading.Options(*(vars(arguments)[each] for each in reading.Options._fields))
        return reading.read(data, name, fields, options)
    arrays = data_files.read(path)
    if chosen and not os.path.exists(name):
        return _variable(arrays, chosen[2]), {}
    # A lone struct's fields stand for variables, as they do for predict.
    is_struct = len(arrays) == 1 and isinstance(only := next(iter(arrays.values())), dict)
    return only if is_struct else arrays, {}


def _inputs(arguments: argparse.Namespace, model: TFModel) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values by their keys, and the columns to keep."""
    inputs = inner_of(model).inputs
    fields = {field.key: field for field in listed_ones(inputs.fields)}
    values: dict[str, Any] = {}
    kept: dict[str, Any] = {}
    for argument in arguments.inputs:
        named = next((key for key in fields if argument.startswith(f"{key}=")), None)
        path = argument.removeprefix(f"{named}=") if named else argument
        waiting = [named] if named else [key for key in fields if key not in values]
        if not waiting:
            raise InvalidArgumentError(
                f"'{path}' is one file too many for the inputs {listed(fields)}"
            )
        arrays, columns = _contents(path, [fields[key] for key in waiting], arguments)
        kept |= columns
        found = _by_key(arrays, waiting)
        found |= {name: arrays[name] for name in arrays if name.rpartition("/")[0] in waiting}
        if not arrays:
            raise InvalidArgumentError(f"'{path}' holds no array")
        if not found and len(arrays) != 1:
            joint = "." if ".mat:" in path.lower() else ":"
            raise InvalidArgumentError(
                f"'{path}' holds {listed(arrays)}, but the model takes {listed(waiting)}; choose "
                f"one, as in {path}{joint}{next(iter(arrays))}"
            )
        if not found and (
            clash := inputs.confusion(
                [f for f in inputs.fields if f.key in waiting and f.default is None]
            )
        ):
            raise InvalidArgumentError(f"{clash}; name each input, as in {waiting[0]}={path}")
        values |= found or {waiting[0]: next(iter(arrays.values()))}
    return values, kept


def main(arguments: argparse.Namespace) -> None:
    output = Path(os.path.realpath(arguments.output)) if arguments.output else None
    write = data_files.writer_for(Path(arguments.output)) if output else None
    if output and not output.parent.is_dir():
        raise InvalidArgumentError(f"there is no folder '{output.parent}' for the output")
    tags = arguments.tags and arguments.tags.split(",")
    names = "signature", "trusted", "custom_objects", "weights_file", "input_names", "output_names"
    model = TFModel(arguments.model, tags=tags, **{name: vars(arguments)[name] for name in names})
    has_table = any(map(data_files.is_table, arguments.inputs))
    for option in ("columns", "keep", "skip", "codes"):
        if vars(arguments)[option] not in (None, []) and not has_table:
            raise InvalidArgumentError(f"--{option} is for tables, and no input is one")
    values, kept = _inputs(arguments, model)
    try:
        results = model.predict(values, format=arguments.format, batch_size=arguments.batch_size)
    except InvalidArgumentError as error:
        if not (has_table and "takes shape" in error.reason):
            raise
        hint = "--columns, --keep and --delimiter settle which columns of a table it gets"
        raise InvalidArgumentError(f"{error.reason}. {hint}") from None
    if clash := kept.keys() & results.keys():
        raise InvalidArgumentError(f"the column {listed(clash)} has an output's name; rename it")
    results = kept | results
    if output is None or write is None:
        data_files.write_table(sys.stdout.buffer, results)
        return
    draft = output.with_name(f".{output.name}.{os.getpid()}.partial")
    try:
        with draft.open("wb") as file:
            if output.exists():
                draft.chmod(output.stat().st_mode)
            write(file, results)
        draft.replace(output)
    finally:
        draft.unlink(missing_ok=True)
