"""Keras files: what can be told from their description, and their conversion to a SavedModel."""

import contextlib
import copy
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pytf.base import installation
from pytf.base.errors import (
    AbortedError,
    DataLossError,
    Error,
    InvalidArgumentError,
    NotFoundError,
    UnimplementedError,
)
from pytf.convert import (
    archives,
    custom_code,
    keras_names,
    keras_origins,
    keras_repairs,
    keras_trust,
    keras_weights,
    runner,
)
from pytf.convert.cache import SOURCE, Entry

# The files in a .keras archive, besides its folder "assets"
MEMBERS = ("config.json", "metadata.json", "model.weights.h5")
_SHAPE = re.compile(r'(input|batch)_shape": [\[{]|"shapes_dict": \{"')
_MOST_ATTEMPTS = 3
_KERAS_1 = (
    "it is a file of Keras {}, and pytf reads those of Keras 2.0 and later. To convert it, install "
    "keras==2.2.4, tensorflow==1.15.0, 'h5py<3' and 'protobuf<3.21' under Python 3.7, and there "
    "run: keras.models.load_model('old.h5', compile=False).save('new.h5')"
)


class FileInfo(NamedTuple):
    """What a Keras file says of itself."""

    config: Any
    version: str
    backend: str = ""


class _FileChanged(Exception):
    """A file is no longer the one that was hashed."""


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, RuntimeError, TypeError, AttributeError):
        raise DataLossError("it is no whole Keras file: is it damaged or cut short?") from None


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def holds(path: Path) -> str:
    """What an HDF5 file holds: a "model", its "weights" alone, or "" for anything else."""
    import h5py

    with contextlib.suppress(OSError, RuntimeError), h5py.File(path, "r", locking=False) as file:
        if "model_config" in file.attrs:
            return "model"
        old = any(name.startswith("layer_names") for name in file.attrs) or "model_weights" in file
        return "weights" if old or {"vars", "layers"} & set(file) else ""
    return ""


def _attributes(file: Path) -> dict[str, str]:
    import h5py

    with h5py.File(file, "r", locking=False) as root:
        return {
            n: _text(root.attrs[n])
            for n in ("model_config", "keras_version", "backend")
            if n in root.attrs
        }


def _info(model: Path, weights: Path | None) -> FileInfo:
    if model.is_dir():
        config, metadata = (json.loads((model / name).read_bytes()) for name in MEMBERS[:2])
        return FileInfo(config, metadata["keras_version"])
    if model.suffix == ".h5":
        facts = _attributes(model)
        if "model_config" not in facts:
            raise InvalidArgumentError(
                "it is an HDF5 file of other data, with no Keras model in it"
            )
        config = json.loads(facts["model_config"])
    else:
        config = json.loads(model.read_bytes())
        # json.dump (model.to_json ()) writes the JSON as one string.
        config = json.loads(config) if isinstance(config, str) else config
        facts = _attributes(weights) if weights and weights.suffix == ".h5" else {}
        facts |= {name: config.pop(name) for name in ("keras_version", "backend") if name in config}
    # Keras 1 names the size of a layer output_dim or nb_filter, and its initializer init.
    guess = "3" if "module" in config else "1" if '"init":' in json.dumps(config) else "2"
    return FileInfo(config, facts.get("keras_version", guess), facts.get("backend", ""))


def _files_of(path: Path) -> list[Path]:
    """Those of a model, of an unzipped one, or of a checkpoint of weights."""
    if path.is_dir():
        return [
            *(path / name for name in MEMBERS),
            *sorted(filter(Path.is_file, (path / "assets").rglob("*"))),
        ]
    if path.suffix == ".index":
        return [
            path,
            *sorted(f for f in path.parent.iterdir() if f.name.startswith(f"{path.stem}.data-")),
        ]
    if not path.is_file():
        raise NotFoundError(f"'{path}' does not exist")
    return [path]


def _copied(path: Path, folder: Path) -> Path:
    root = path if path.is_dir() else path.parent
    for file in _files_of(path):
        (target := folder / file.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    return folder / path.relative_to(root)


def _named_for_keras(file: Path, is_weights: bool) -> Path:
    """Keras goes by the suffix. A .keras file is unpacked, so that its config can be changed."""
    if file.is_dir() or file.suffix == ".index":
        return file
    with file.open("rb") as opened:
        start = opened.read(4)
    if start.startswith(b"PK"):
        archives.unpack(file, folder := file.parent / f"{file.name}.unpacked")
        file.unlink()
        return _named_for_keras(folder / MEMBERS[2], True) if is_weights else folder
    if start != b"\x89HDF":
        return file.rename(file.with_name("architecture.json"))
    import h5py

    with h5py.File(file, "r", locking=False) as root:
        is_new_form = (
            is_weights
            and "model_weights" not in root
            and not any(n.startswith("layer_names") for n in root.attrs)
        )
    return file.rename(file.with_name("model.weights.h5" if is_new_form else "model.h5"))


def _libraries(info: FileInfo, has_custom_code: bool) -> list[str]:
    """The Kerases to try, in order."""
    if info.version.startswith(("0.", "1")):
        raise UnimplementedError(_KERAS_1.format(info.version[:20]))
    if not info.version.startswith("2"):
        return ["keras"]
    # Keras 3 reads some Keras 2 files, but gives hard_sigmoid another slope.
    if "hard_sigmoid" in json.dumps(info.config):
        installation.require_extra("keras2", "a Keras 2 model with hard_sigmoid")
        return ["tf_keras"]
    # The user's code may be written for Keras 3, though the file is older.
    return (
        ["tf_keras"] + ["keras"] * has_custom_code
        if installation.has_extra("keras2")
        else ["keras"]
    )


def _convert(model: Path, weights: Path | None, name: str, folder: Path, **settings: Any) -> None:
    with _reading():
        model, weights = _named_for_keras(model, False), weights and _named_for_keras(weights, True)
        info = _info(model, weights)
        libraries = _libraries(info, bool(settings["custom"]))
        keras_repairs.repair(info.config, info.version)
        if not (settings["trusted"] or settings["custom"]):
            keras_names.check_early(copy.deepcopy(info.config))
        if info.config["class_name"] == "Sequential" and not _SHAPE.search(json.dumps(info.config)):
            raise InvalidArgumentError(
                "it does not say what input it takes; where it is built, give it an Input as its "
                "first layer, and save it again"
            )
        if not settings["trusted"]:
            keras_trust.check_weights(folder / SOURCE)
        for file in (folder / SOURCE).rglob("*.weights.h5") if info.version[0] == "2" else ():
            keras_weights.repair(file)
    runner.announce(f"converting '{name}'")
    paths = {
        n: p and p.relative_to(folder).as_posix()
        for n, p in {"file": model, "weights": weights}.items()
    }
    given, errors = json.dumps(info.config).encode(), []
    for library in libraries:
        settings |= {"library": library, "version": info.version, "backend": info.backend}
        try:
            runner.run("from_keras", folder, given, **settings, root=str(folder), **paths)
            loading = {"config": info.config, "settings": settings | paths}
            (folder / keras_origins.LOADING).write_text(json.dumps(loading))
            return
        except Error as error:
            errors.append(error)
    if info.version.startswith("2") and isinstance(errors[0], InvalidArgumentError):
        installation.require_extra("keras2", "Keras 3 cannot read this file of Keras 2, so it")
    raise errors[0]


def converted(
    model: Path, weights: Path | None, trusted: bool, custom: list[custom_code.Module]
) -> Entry:
    """A cache entry whose folder "model" is the model as a SavedModel."""

    def entry_for(*paths: Path | None) -> Entry:
        files = [file for path in paths if path for file in _files_of(path)]
        return Entry(
            "keras", [*files, json.dumps([trusted, custom, SOURCE])], ["keras", "tf-keras"]
        )

    def fill(folder: Path) -> None:
        # Training may save over a file at any moment, so one copy is hashed and converted.
        own_model = _copied(model, folder / SOURCE / "model")
        own_weights = weights and _copied(weights, folder / SOURCE / "weights")
        if entry_for(own_model, own_weights).folder != entry.folder:
            raise _FileChanged
        _convert(own_model, own_weights, model.name, folder, trusted=trusted, custom=custom)

    for _ in range(_MOST_ATTEMPTS):
        entry = entry_for(model, weights)
        has_code = (custom or trusted) and entry.is_whole()
        if has_code and custom_code.has_changed(custom_code.recorded(entry.folder)):
            entry.discard()
        with contextlib.suppress(_FileChanged):
            entry.get(fill)
            return entry
    raise AbortedError("it keeps changing; wait until it has been saved, or open a copy")
