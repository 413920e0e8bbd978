"""`pytf run`: matching files to a model's inputs, and writing its outputs."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from pytf.base.errors import InvalidArgumentError, listed
from pytf.base.public import inner_of
from pytf.binding import dtypes
from pytf.cli import csv_files, data_files
from pytf.model.model import TFModel


def _by_key(arrays: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    """The arrays whose names are input keys, spelled as a MAT file can or in another case."""
    spelled = {data_files.as_identifier(name).lower(): name for name in arrays}
    names = {
        key: key if key in arrays else spelled.get(data_files.as_identifier(key).lower())
        for key in keys
    }
    return {key: arrays[name] for key, name in names.items() if name is not None}


def _inputs(arguments: list[str], model: TFModel) -> dict[str, Any]:
    types = {field.key: dtypes.from_user(field.type, "an input's type") for field in model.inputs}
    values: dict[str, Any] = {}
    for argument in arguments:
        named = next((key for key in types if argument.startswith(f"{key}=")), None)
        path = Path(argument.removeprefix(f"{named}=") if named else argument)
        waiting = [named] if named else [key for key in types if key not in values]
        if not waiting:
            raise InvalidArgumentError(
                f"'{path}' is one file too many for the inputs {listed(types)}"
            )
        arrays = data_files.read(path, {key: types[key] for key in waiting})
        found = _by_key(arrays, waiting)
        found |= {name: arrays[name] for name in arrays if name.rpartition("/")[0] in waiting}
        if not found and len(arrays) != 1:
            raise InvalidArgumentError(
                f"'{path}' holds {listed(arrays)}, but the model takes {listed(waiting)}"
            )
        inputs = inner_of(model).inputs
        if not found and (
            clash := inputs.confusion(
                [f for f in inputs.fields if f.key in waiting and f.default is None]
            )
        ):
            raise InvalidArgumentError(f"{clash}; name each input, as in {waiting[0]}={path}")
        values |= found or {waiting[0]: next(iter(arrays.values()))}
    return values


def main(arguments: argparse.Namespace) -> None:
    output = Path(os.path.realpath(arguments.output)) if arguments.output else None
    write = data_files.writer_for(Path(arguments.output)) if output else None
    if output and not output.parent.is_dir():
        raise InvalidArgumentError(f"there is no folder '{output.parent}' for the output")
    tags = arguments.tags and arguments.tags.split(",")
    names = "signature", "trusted", "custom_objects", "weights_file", "input_names", "output_names"
    model = TFModel(arguments.model, tags=tags, **{name: vars(arguments)[name] for name in names})
    values = _inputs(arguments.inputs, model)
    results = model.predict(values, format=arguments.format, batch_size=arguments.batch_size)
    if output is None or write is None:
        csv_files.write(sys.stdout.buffer, data_files.as_plain_arrays(results))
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
