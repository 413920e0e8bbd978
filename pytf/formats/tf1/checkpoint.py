"""Checkpoints of TensorFlow 1: a graph in PREFIX.meta, and weights in PREFIX.index and .data-*."""

import re
from pathlib import Path

from pytf.base.checks import is_empty
from pytf.base.errors import DataLossError, Error, InvalidArgumentError, NotFoundError, listed
from pytf.base.public import option
from pytf.binding import graphdefs, protos
from pytf.binding.protos import Message
from pytf.formats import contents, ordering
from pytf.formats.description import Description, of_meta_graph
from pytf.formats.options import Options, weights_path
from pytf.formats.tf1 import ends, repairs
from pytf.graph.native import NativeGraph
from pytf.session.native import session_config
from pytf.session.storage import restoring, savers

NAME = "TensorFlow 1 checkpoint"
SUFFIXES = [".meta", ".index"]
_ENDING = re.compile(r"\.(meta|index|data-\d{5}-of-\d{5})$")
# The file in which TensorFlow notes a folder's latest checkpoint
_STATE = "checkpoint"


def _prefix(path: Path) -> Path:
    if path.name == _STATE and (
        noted := re.search(rb'model_checkpoint_path: "(.*)"', contents.head(path))
    ):
        # The path is often that on the machine that trained it.
        return path.with_name(re.split(r"[/\\]", noted[1].decode(errors="replace"))[-1] or _STATE)
    return Path(_ENDING.sub("", str(path)))


def index_of(path: Path) -> Path | None:
    """The index of the checkpoint that this path is the prefix or a part of."""
    index = Path(f"{_prefix(path)}.index")
    return index if index.is_file() and (_prefix(path) != path or not path.exists()) else None


def is_of_objects(index: Path) -> bool:
    """Whether TensorFlow 2 or Keras wrote it. Those hold no graph."""
    return b"_CHECKPOINTABLE_OBJECT_GRAPH" in index.read_bytes()


def _graphs_among(files: list[Path]) -> list[Path]:
    return [file for file in files if contents.message_in(file) == "MetaGraphDef"]


def _only(files: list[Path], absent: str, several: str) -> Path:
    if len(files) == 1:
        return files[0]
    raise NotFoundError(f"{listed(file.name for file in files)} {several}" if files else absent)


def _parts(path: Path, options: Options) -> tuple[Path, Path]:
    """The graph's file and the weights' prefix. Training may write one graph for many steps."""
    prefix, beside = _prefix(path), sorted(path.parent.iterdir())
    graph = next(
        iter(_graphs_among([path]) or filter(Path.is_file, [Path(f"{prefix}.meta")])), None
    )
    if graph is None:
        stem = re.sub(r"-\d+$", "", prefix.name)
        kin = [
            file for file in beside if re.fullmatch(rf"{re.escape(stem)}(-\d+)?\.meta", file.name)
        ]
        graph = _only(
            kin[-1:] or _graphs_among(beside),
            "it is a checkpoint with weights but no graph (.meta), so only the code that built the "
            "model can read it; ask for a SavedModel or a Keras file",
            f"could each be its graph; open one, with this as {option('WeightsFile')}",
        )
    if not is_empty(options.weights_file):
        named = weights_path(options, path)
        steps = models_among(sorted(named.iterdir())) if named.is_dir() else [named]
        several = f"could each be meant by {option('WeightsFile')}; name one"
        return graph, _prefix(_only(steps, f"'{named}' holds no checkpoint", several))
    # The oldest form has all the weights in one file, which is named by the prefix alone.
    if Path(f"{prefix}.index").is_file() or (prefix.is_file() and prefix != graph):
        return graph, prefix
    others = [_prefix(file) for file in beside if file.suffix == ".index"]
    return graph, _only(
        [other for other in others if not Path(f"{other}.meta").exists()],
        f"its weights, '{prefix.name}.index' and '{prefix.name}.data-*', are missing",
        f"could each be its weights; name one with {option('WeightsFile')}",
    )


def _outputs(saved: Message, options: Options) -> list[str]:
    signatures = saved.signature_def.values()
    known = options.output_names or [info.name for s in signatures for info in s.outputs.values()]
    return list(known) or ends.outputs_of(saved.graph_def, must_be_clear=True)[0]


def _imported(file: Path, options: Options) -> tuple[NativeGraph, Message]:
    """The part of the graph that the outputs need, with the ops that restore and save it."""
    saved = protos.parse(
        "MetaGraphDef", file.read_bytes(), f"'{file}'", text=contents.is_text(file)
    )
    if not saved.graph_def.node:
        raise DataLossError(f"'{file}' holds no graph: is it damaged or cut short?")
    repairs.feed_in_place_of_pipelines(saved.graph_def, options.input_names)
    outputs, known = _outputs(saved, options), graphdefs.by_name(saved.graph_def)
    repairs.repair(saved.graph_def)
    for name in {graphdefs.node_name(each) for each in (*outputs, *options.input_names)} - set(
        known
    ):
        advice = ends.suggestion(ends.likely_outputs(saved.graph_def))
        raise NotFoundError(f"it has no operation '{name}'; {advice}".removesuffix("; "))
    tables = saved.collection_def["table_initializer"].node_list.value
    declared = [info.name for each in saved.signature_def.values() for info in each.inputs.values()]
    kept = graphdefs.needed_for(
        saved.graph_def, [*outputs, *options.input_names, *declared, *tables]
    )
    graph_def = graphdefs.assembled(kept, saved.graph_def)
    saver = savers.add_saver(graph_def, savers.stored_names(saved))
    graph = NativeGraph()
    graph.import_def(graph_def)
    meta_graph = ends.with_signature(graph, graph_def, outputs, bool(options.output_names))
    if saved.signature_def and not options.output_names:
        meta_graph.ClearField("signature_def")
        meta_graph.signature_def.MergeFrom(saved.signature_def)
    meta_graph.MergeFrom(protos.new("MetaGraphDef", saver_def=saver))
    meta_graph.collection_def["saved_model_main_op"].node_list.value.extend(tables)
    if marked := saved.collection_def.get("trainable_variables"):
        meta_graph.collection_def["trainable_variables"].CopyFrom(marked)
    return graph, meta_graph


def recognize(path: Path) -> bool:
    own_graph = [] if path.is_dir() else [path, Path(f"{_prefix(path)}.meta")]
    return bool(index_of(path) or _graphs_among(own_graph))


def models_among(files: list[Path]) -> list[Path]:
    """The steps of one training count as one: the step that is noted as the latest, or the last."""
    graphs = _graphs_among(files)
    prefixes = [_prefix(file) for file in files if graphs and file.suffix == ".index"] or graphs
    latest = [_prefix(file) for file in files if file.name == _STATE]
    by_name = {path.name: path for path in prefixes}
    steps = [
        *map(by_name.__getitem__, ordering.natural_order(by_name)),
        *(p for p in latest if p in prefixes),
    ]
    return list({re.sub(r"-\d+(\.meta)?$", "", path.name): path for path in steps}.values())


def describe(path: Path, options: Options) -> list[Description]:
    file = _parts(path, options)[0]
    try:
        return [of_meta_graph(_imported(file, options)[1])]
    except InvalidArgumentError as error:
        return [Description([], [], [], error.reason)]


def _explained(error: Error, prefix: Path) -> Error:
    if not error.reason.startswith("cannot restore"):
        return error
    if re.search(r"not found in checkpoint|shapes of both|expected dtype|shape_and_", error.reason):
        cause = "do not fit its graph; are the two of one model?"
        return InvalidArgumentError(f"the weights '{prefix}' {cause}")
    return DataLossError(
        f"its weights, '{prefix}.index' and '{prefix.name}.data-*', are missing or damaged"
    )


def open(path: Path, options: Options) -> restoring.LoadedModel:
    file, prefix = _parts(path, options)
    graph, meta_graph = _imported(file, options)
    restoring.select([meta_graph], options.tags)
    config = session_config(options.threads, options.config)
    try:
        return restoring.start(graph, meta_graph, config, options.target, weights=prefix)
    except Error as error:
        raise _explained(error, prefix) from None
