"""Frozen GraphDefs: graphs whose variables have been made constants."""

from pathlib import Path

from pytf.base.errors import DataLossError, FailedPreconditionError
from pytf.binding import graphdefs, protos
from pytf.binding.protos import Message
from pytf.formats import contents
from pytf.formats.description import Description, of_meta_graph
from pytf.formats.options import Options
from pytf.formats.tf1 import ends, repairs
from pytf.graph.native import NativeGraph
from pytf.session.native import session_config
from pytf.session.storage import restoring

NAME = "frozen graph"
SUFFIXES = [".pb", ".pbtxt"]


def _imported(path: Path, options: Options) -> tuple[NativeGraph, Message, str]:
    """The file's graph, the same with a signature, and a note on other outputs that it may have."""
    graph_def = protos.parse("GraphDef", path.read_bytes(), "it", text=contents.is_text(path))
    if not graph_def.node or not all(node.op for node in graph_def.node):
        raise DataLossError("it holds no GraphDef: is it damaged, cut short, or of another kind?")
    repairs.feed_in_place_of_pipelines(graph_def, options.input_names)
    outputs, note = list(options.output_names), ""
    if not outputs:
        outputs, note = ends.outputs_of(graph_def, must_be_clear=False)
    for node in graphdefs.needed_for(graph_def, outputs):
        if node.op in graphdefs.VARIABLE_OPS:
            raise FailedPreconditionError(
                f"it is a graph that is not frozen: it has the variable '{node.name}', but not its "
                "value. Open the checkpoint (.meta) that goes with it, or ask for a SavedModel"
            )
    repairs.repair(graph_def)
    graph_def, graph = ends.importable(graph_def, outputs), NativeGraph()
    graph.import_def(graph_def)
    meta_graph = ends.with_signature(graph, graph_def, outputs, bool(options.output_names))
    if graph.find("init_all_tables"):
        meta_graph.collection_def["saved_model_main_op"].node_list.value.append("init_all_tables")
    return graph, meta_graph, note


def recognize(path: Path) -> bool:
    return contents.message_in(path) == "GraphDef"


def models_among(files: list[Path]) -> list[Path]:
    """Training often leaves a graph with no weights beside its checkpoint."""
    graphs = {file: file.read_bytes() for file in filter(recognize, files)}
    return [
        file
        for file, data in graphs.items()
        if not (b"VariableV2" in data or b"VarHandleOp" in data)
    ]


def describe(path: Path, options: Options) -> list[Description]:
    _, meta_graph, note = _imported(path, options)
    return [of_meta_graph(meta_graph, note=note)]


def open(path: Path, options: Options) -> restoring.LoadedModel:
    graph, meta_graph, note = _imported(path, options)
    restoring.select([meta_graph], options.tags)
    config = session_config(options.threads, options.config)
    return restoring.start(graph, meta_graph, config, options.target)._replace(note=note)
