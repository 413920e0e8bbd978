"""Keras files, whole or as an architecture beside its weights. A converter makes a SavedModel."""

import re
from pathlib import Path

from pytf.base.checks import is_empty
from pytf.base.errors import Error, InvalidArgumentError, NotFoundError, listed
from pytf.base.public import option
from pytf.convert import custom_code, keras_files
from pytf.convert.cache import Entry
from pytf.convert.keras_origins import KerasFile
from pytf.formats import contents, saved_model
from pytf.formats.description import Description
from pytf.formats.options import Options, weights_path
from pytf.formats.tf1 import checkpoint
from pytf.session.storage.restoring import LoadedModel

NAME = "Keras file"
SUFFIXES = [".keras", ".h5", ".hdf5"]
# What the names of an architecture and its weights often differ by
_FILLER = re.compile(r"model|weights?|arch(itecture)?|config|structure|[\W_]")


def _is_unzipped(path: Path) -> bool:
    return all(
        (path / name).is_file() for name in ("config.json", "metadata.json", "model.weights.h5")
    )


def _is_whole(path: Path) -> bool:
    if (head := contents.head(path)).startswith(b"PK"):
        return {"config.json", "metadata.json"} <= set(contents.names_in_zip(path))
    return _is_unzipped(path) or (
        head.startswith(contents.HDF5) and keras_files.holds(path) == "model"
    )


def _is_architecture(path: Path) -> bool:
    head = contents.head(path)
    is_json = re.match(rb'(\xef\xbb\xbf)?\s*"?\{', head) and b"modelTopology" not in head
    return bool(
        is_json and re.search(rb'"class_name\\?"', head) and re.search(rb'"config\\?"', head)
    )


def _is_weights(path: Path) -> bool:
    if contents.head(path).startswith(contents.HDF5):
        return keras_files.holds(path) == "weights"
    return path.suffix == ".index" and checkpoint.is_of_objects(path)


def _beside(path: Path) -> list[Path]:
    return sorted(file for file in path.parent.iterdir() if not file.name.startswith("."))


def _namesakes(path: Path, others: list[Path]) -> list[Path]:
    """Those with the same name but for the suffix; or else, but for words such as "weights"."""
    exact = [
        other
        for other in others
        if other.stem.removesuffix(".weights") == path.stem.removesuffix(".weights")
    ]
    core = _FILLER.sub("", path.stem.lower())
    return exact or [other for other in others if _FILLER.sub("", other.stem.lower()) == core]


def _partners(path: Path, others: list[Path], rivals: list[Path]) -> list[Path]:
    """Those of `others` that `path` could go with. `rivals` are the files of its own kind."""
    taken = {other for rival in rivals if rival != path for other in _namesakes(rival, others)}
    return _namesakes(path, others) or [other for other in others if other not in taken]


def _parts(path: Path, options: Options) -> tuple[Path, Path | None]:
    """What holds the architecture, and what holds the weights if that is something else."""
    path = path.parent if _is_unzipped(path.parent) and path.name in keras_files.MEMBERS else path
    if not is_empty(options.weights_file):
        named = weights_path(options, path)
        if named.is_dir() and not _is_unzipped(named):
            raise InvalidArgumentError(f"WeightsFile must name a file, not the folder '{named}'")
        return path, checkpoint.index_of(named) or named
    path = checkpoint.index_of(path) or path
    is_architecture = _is_architecture(path)
    if not (is_architecture or _is_weights(path)):
        return path, None
    files = _beside(path)
    architectures, weights = list(filter(_is_architecture, files)), list(filter(_is_weights, files))
    if is_architecture:
        found = _namesakes(path, weights) or _namesakes(path, [*filter(_is_whole, files)])
        found = found or _partners(path, weights, architectures)
        if len(found) == 1:
            return path, found[0]
        beside = f"{listed(file.name for file in found)} could each be its weights" if found else ""
        raise (InvalidArgumentError if found else NotFoundError)(
            f"it is an architecture, and {beside or 'no file beside it holds its weights'}; name "
            f"the weights with {option('WeightsFile')}"
        )
    found = _namesakes(path, architectures) or architectures
    if len(found) == 1:
        return found[0], path
    others = f"; {listed(file.name for file in found)} could each be that" if found else ""
    raise InvalidArgumentError(
        f"it holds weights, but no architecture{others}. Open the architecture's JSON file, with "
        f"this one as {option('WeightsFile')}; or, where the model is built, save it whole with "
        "model.save('model.keras')"
    )


def _converted(path: Path, options: Options) -> Entry:
    custom = custom_code.located(options.custom_objects)
    return keras_files.converted(*_parts(path, options), options.trusted, custom)


def recognize(path: Path) -> bool:
    if (index := checkpoint.index_of(path)) and _is_weights(index):
        return any(map(_is_architecture, _beside(index)))
    return (
        contents.head(path).startswith(contents.HDF5) or _is_whole(path) or _is_architecture(path)
    )


def models_among(files: list[Path]) -> list[Path]:
    architectures = list(filter(_is_architecture, files))
    weights = list(filter(_is_weights, files)) if architectures else []
    paired = [each for each in architectures if _partners(each, weights, architectures)]
    return [*filter(_is_whole, files), *paired]


def describe(path: Path, options: Options) -> list[Description]:
    return saved_model.describe(_converted(path, options).folder / "model", options)


def _opened(entry: Entry, path: Path, options: Options) -> LoadedModel:
    origin = KerasFile(entry, lambda: _converted(path, options))
    return saved_model.open(entry.folder / "model", options)._replace(keras=origin)


def open(path: Path, options: Options) -> LoadedModel:
    entry = _converted(path, options)
    try:
        return _opened(entry, path, options)
    except Error as error:
        if str(entry.folder) not in error.reason:
            raise
    # Damage to the cached weights shows only as TensorFlow reads them.
    entry.discard()
    return _opened(_converted(path, options), path, options)
