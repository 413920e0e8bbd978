"""Keras files, which a converter turns into SavedModels."""

from pathlib import Path

from pytf.base.errors import Error
from pytf.convert import keras_files
from pytf.formats import saved_model
from pytf.formats.description import Description
from pytf.formats.options import Options
from pytf.session.restoring import LoadedModel

NAME = "Keras file"
SUFFIXES = [".keras", ".h5", ".hdf5"]


def recognize(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def describe(path: Path, options: Options) -> list[Description]:
    entry = keras_files.converted(path, options.trusted)
    return saved_model.describe(entry.folder / "model", options)


def open(path: Path, options: Options) -> LoadedModel:
    entry = keras_files.converted(path, options.trusted)
    try:
        return saved_model.open(entry.folder / "model", options)
    except Error as error:
        if str(entry.folder) not in error.reason:
            raise
    # Damage to the cached weights shows only as TensorFlow reads them.
    entry.discard()
    return saved_model.open(keras_files.converted(path, options.trusted).folder / "model", options)
