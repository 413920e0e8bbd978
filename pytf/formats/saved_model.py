"""SavedModels: a folder, its saved_model.pb, or a folder of numbered versions."""

from pathlib import Path

from pytf.formats.description import Description, of_meta_graph
from pytf.formats.options import Options
from pytf.formats.side_files import KERAS_METADATA
from pytf.session import restoring
from pytf.session.native import session_config

NAME = "SavedModel"
SUFFIXES: list[str] = []


def recognize(path: Path) -> bool:
    return path.is_dir() or path.name in restoring.FILE_NAMES


def describe(path: Path, options: Options) -> list[Description]:
    file = restoring.locate(path)
    metadata = b"".join(found.read_bytes() for found in file.parent.glob(KERAS_METADATA))
    return [of_meta_graph(meta_graph, metadata) for meta_graph in restoring.read(file)]


def open(path: Path, options: Options) -> restoring.LoadedModel:
    config = session_config(options.threads, options.config)
    return restoring.load(path, options.tags, config, options.target)
