"""Keras files: what can be told from their description, and their conversion to a SavedModel."""

import contextlib
import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pytf.base import installation
from pytf.base.errors import AbortedError, DataLossError, Error, InvalidArgumentError
from pytf.convert import keras_trust, runner
from pytf.convert.cache import Entry

_MOST_CONFIG_BYTES = 1 << 28
_MOST_ATTEMPTS = 3


class Description(NamedTuple):
    """What a Keras file says of itself."""

    suffix: str
    is_keras2: bool
    is_from_theano: bool
    config: Any


class _FileChanged(Exception):
    """The file is no longer the one that was hashed."""


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error) as problem:
        raise DataLossError(
            f"it is no whole Keras file; damaged or cut short? ({problem})"
        ) from None


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _describe(path: Path) -> Description:
    import h5py

    if h5py.is_hdf5(path):
        with h5py.File(path, "r", locking=False) as file:
            suffix, config = ".h5", file.attrs.get("model_config")
            version, backend = file.attrs.get("keras_version", "2"), file.attrs.get("backend")
    else:
        with zipfile.ZipFile(path) as archive, archive.open("config.json") as member:
            suffix, config = ".keras", member.read(_MOST_CONFIG_BYTES)
            version, backend = json.loads(archive.read("metadata.json"))["keras_version"], ""
    if not (parsed := config and json.loads(config)):
        raise InvalidArgumentError(
            "it holds weights or other data, but no architecture; where the model is built, "
            "run model.save('model.keras') or model.export('folder')"
        )
    is_keras2 = _text(version).startswith(("1.", "2"))
    return Description(suffix, is_keras2, _text(backend) == "theano", parsed)


def _convert(copy: Path, name: str, trusted: bool, folder: Path) -> None:
    with _reading():
        description = _describe(copy)
        # Keras goes by the suffix.
        copy = copy.rename(copy.with_suffix(description.suffix))
        if not trusted:
            keras_trust.check(copy, description.config)
    # Keras 3 reads some Keras 2 files, but gives hard_sigmoid another slope.
    if description.is_keras2 and "hard_sigmoid" in json.dumps(description.config):
        installation.require_extra("keras2", "a Keras 2 model with hard_sigmoid")
    library = "tf_keras" if description.is_keras2 and installation.has_extra("keras2") else "keras"
    runner.announce(f"converting '{name}'")
    try:
        runner.run(
            "from_keras", folder, file=str(copy), library=library, trusted=trusted,
            is_from_theano=description.is_from_theano,
        )  # fmt: skip
    except Error as error:
        if description.is_keras2:
            installation.require_extra(
                "keras2", f"Keras 3 refuses it ({error.reason[:160]}), so it"
            )
        raise


def _entry(file: Path, trusted: bool) -> Entry:
    return Entry("keras", [file, str(trusted)], ["keras", "tf-keras"])


def converted(path: Path, trusted: bool) -> Entry:
    """A cache entry whose folder "model" is the file's model as a SavedModel."""

    def fill(folder: Path) -> None:
        # Training may save over the file at any moment, so one copy is hashed and converted.
        (private := folder / "source").mkdir()
        copy = Path(shutil.copyfile(path, private / "model"))
        if _entry(copy, trusted).folder != entry.folder:
            raise _FileChanged
        _convert(copy, path.name, trusted, folder)
        shutil.rmtree(private)

    for _ in range(_MOST_ATTEMPTS):
        entry = _entry(path, trusted)
        with contextlib.suppress(_FileChanged):
            entry.get(fill)
            return entry
    raise AbortedError("it keeps changing; wait until it has been saved, or open a copy")
