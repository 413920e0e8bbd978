"""SavedModels: a folder, its saved_model.pb, or a folder of numbered versions."""

import re
from pathlib import Path

from pytf.binding.protos import Message
from pytf.convert import runner
from pytf.convert.cache import Entry
from pytf.formats import contents
from pytf.formats.description import Description, of_meta_graph
from pytf.formats.options import Options
from pytf.formats.signature import names_in
from pytf.session.native import session_config
from pytf.session.storage import restoring

NAME = "SavedModel"
SUFFIXES: list[str] = []


def _file_of(path: Path) -> Path:
    return path if path.is_file() else restoring.locate(path)


def _has_only_functions(meta_graph: Message) -> bool:
    """Such a model is called through its Python object, as those of TF Hub are."""
    return not names_in(meta_graph) and bool(meta_graph.object_graph_def.concrete_functions)


def _with_signatures(file: Path, tags: list[str]) -> Path:
    """A copy in the cache that has a signature for each of its functions."""
    parts = (each for name in ("variables", "assets") for each in (file.parent / name).rglob("*"))
    files = [file, *sorted(filter(Path.is_file, parts))]

    def convert(folder: Path) -> None:
        runner.announce(f"giving '{file.parent.name}' a signature")
        runner.run("from_functions", folder, source=str(file.parent), tags=tags)

    return Entry("signed", [*files, *(each.name for each in files), *tags]).get(convert) / "model"


def recognize(path: Path) -> bool:
    file = restoring.file_in(path) if path.is_dir() else path
    if file is None or not file.is_file():
        return False
    if message := contents.message_in(file):
        return message == "SavedModel"
    # A file of this name that is nothing else is a damaged one.
    is_other = re.match(rb"(?s)\x89HDF|PK|.{4}TFL3", contents.head(file)) or contents.other_kind(
        file
    )
    return file.name in restoring.FILE_NAMES and not is_other


def models_among(files: list[Path]) -> list[Path]:
    return list(filter(recognize, files))


def describe(path: Path, options: Options) -> list[Description]:
    file = _file_of(path)
    metadata = b"".join(found.read_bytes() for found in file.parent.glob(restoring.KERAS_METADATA))
    note = "it has no signature, so TFModel makes one of its function"
    return [
        of_meta_graph(meta_graph, metadata, note if _has_only_functions(meta_graph) else "")
        for meta_graph in restoring.read(file)
    ]


def open(path: Path, options: Options) -> restoring.LoadedModel:
    file = _file_of(path)
    meta_graph = restoring.select(restoring.read(file), options.tags)
    if _has_only_functions(meta_graph) and not options.output_names:
        file = restoring.locate(_with_signatures(file, list(meta_graph.meta_info_def.tags)))
        (meta_graph,) = restoring.read(file)
    config = session_config(options.threads, options.config)
    return restoring.load(file, meta_graph, config, options.target)
