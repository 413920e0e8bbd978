"""Opening a model file of any kind that TensorFlow itself runs."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pytf.base.errors import Error, InvalidArgumentError, NotFoundError
from pytf.binding.protos import Message
from pytf.formats import frozen
from pytf.graph.native import GraphCore
from pytf.session import restoring
from pytf.session.restoring import Loaded

SAVED_MODEL, KERAS, FROZEN, LITERT = "SavedModel", "Keras file", "frozen graph", "LiteRT file"
BY_SUFFIX = {
    ".keras": KERAS,
    ".h5": KERAS,
    ".hdf5": KERAS,
    ".pb": FROZEN,
    ".pbtxt": FROZEN,
    ".tflite": LITERT,
}


def format_of(path: Path) -> str:
    if not path.exists():
        raise NotFoundError(f"'{path}' does not exist")
    if path.is_dir() or path.name in restoring.FILE_NAMES:
        return SAVED_MODEL
    if path.suffix.lower() not in BY_SUFFIX or not path.is_file():
        raise InvalidArgumentError(
            f"'{path}' is not a model that pytf knows; it opens a SavedModel's folder, and "
            f"{', '.join(BY_SUFFIX)} files"
        )
    return BY_SUFFIX[path.suffix.lower()]


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Make sure that an error in opening a file names it."""
    try:
        yield
    except Error as error:
        if str(path) in error.reason:
            raise
        raise type(error)(f"cannot open '{path}': {error.reason}") from None


def keras_as_saved_model(path: Path, trusted: bool) -> Path:
    from pytf.convert import keras_files

    return keras_files.converted(path, trusted).folder / "model"


def _load_keras(path: Path, trusted: bool, *arguments: Any) -> Loaded:
    from pytf.convert import keras_files

    entry = keras_files.converted(path, trusted)
    try:
        return restoring.load(entry.folder / "model", *arguments)
    except Error as error:
        if str(entry.folder) not in error.reason:
            raise
    # Damage to the cached weights shows only as TensorFlow reads them.
    entry.discard()
    return restoring.load(keras_as_saved_model(path, trusted), *arguments)


def frozen_meta_graph(path: Path, outputs: Sequence[str] = ()) -> tuple[GraphCore, Message]:
    graph, graph_def = GraphCore(), frozen.read(path)
    graph.import_def(graph_def)
    return graph, frozen.as_meta_graph(graph, graph_def, outputs)


def load(
    path: Path, tags: Any, config: Message, target: Any, trusted: bool, outputs: Sequence[str]
) -> Loaded:
    """`outputs` are the graph names that the user asked for, if any."""
    kind = format_of(path)
    with naming(path):
        if kind == KERAS:
            return _load_keras(path, trusted, tags, config, target)
        if kind == SAVED_MODEL:
            return restoring.load(path, tags, config, target)
        graph, meta_graph = frozen_meta_graph(path, outputs)
        restoring.select([meta_graph], tags)
        return restoring.start(graph, meta_graph, None, config, target)
