"""What a user can say about how a model's file is opened."""

import glob
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pytf.base.checks import as_path
from pytf.convert import archives


class Options(NamedTuple):
    """The options of `TFModel`. Those of type Any are checked where they are used."""

    tags: Any = None
    signature: Any = None
    input_names: Sequence[str] = ()
    output_names: Sequence[str] = ()
    trusted: bool = False
    engine: Any = None
    max_batch_size: Any = None
    batch_timeout: Any = None
    threads: Any = None
    config: Any = None
    target: Any = ""
    custom_objects: Any = None
    weights_file: Any = None
    is_double: bool = False


def weights_path(options: Options, model: Path) -> Path:
    """A relative path starts from the current folder or, if nothing is there, from the model's."""
    path = as_path(options.weights_file, "WeightsFile")
    if (archive := next(filter(Path.exists, path.parents))).is_file():
        return archives.unpacked(archive) / path.relative_to(archive)
    is_there = any(Path(f"{path}{ending}").exists() for ending in ("", ".index"))
    beside = model.parent / options.weights_file
    return (
        path if is_there or not any(beside.parent.glob(f"{glob.escape(beside.name)}*")) else beside
    )
