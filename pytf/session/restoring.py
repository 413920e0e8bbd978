"""The SavedModel format: finding one, reading it, and restoring it into a session."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pytf.base.checks import as_texts
from pytf.base.errors import DataLossError, Error, NotFoundError, listed
from pytf.base.system import files
from pytf.binding import protos
from pytf.binding.protos import Message
from pytf.graph import graphdefs
from pytf.graph.native import NativeGraph
from pytf.session.native import NativeSession
from pytf.session.prepared_run import PreparedRun

FILE_NAMES = ("saved_model.pb", "saved_model.pbtxt")
INIT_SIGNATURE = "__saved_model_init_op"


class LoadedModel(NamedTuple):
    """A model in a session. `folder` has its assets and weights, if it has a folder."""

    session: NativeSession
    folder: Path | None
    meta_graph: Message


def _model_file(folder: Path) -> Path | None:
    return next((folder / name for name in FILE_NAMES if (folder / name).is_file()), None)


def locate(path: Path) -> Path:
    """The saved_model file for a model's folder, the file itself, or a folder of versions."""
    if not path.exists():
        raise NotFoundError(f"'{path}' does not exist")
    if path.is_file():
        if path.name in FILE_NAMES:
            return path
        raise NotFoundError(f"'{path}' is no SavedModel; TFModel opens other kinds of model file")
    if found := _model_file(path):
        return found
    inside = {
        entry.name: found for entry in sorted(path.iterdir()) if (found := _model_file(entry))
    }
    if versions := [name for name in inside if name.isdecimal()]:
        return inside[max(versions, key=int)]
    hint = f"these folders in it are models: {listed(inside)}" if inside else ""
    hint = hint or f"it holds {listed(sorted(entry.name for entry in path.iterdir()), 8)}"
    raise NotFoundError(f"'{path}' is no SavedModel, as it has no saved_model.pb; {hint}")


def read(file: Path) -> list[Message]:
    """The file's MetaGraphDefs."""
    model = protos.parse("SavedModel", file.read_bytes(), f"'{file}'", text=file.suffix == ".pbtxt")
    if not model.meta_graphs:
        raise DataLossError(f"'{file}' holds no graph: is it damaged or cut short?")
    return list(model.meta_graphs)


def select(meta_graphs: list[Message], tags: Any) -> Message:
    """The MetaGraphDef with exactly these tags."""
    wanted = set(as_texts(tags, "a tag") or ["serve"])
    for meta_graph in meta_graphs:
        if set(meta_graph.meta_info_def.tags) == wanted:
            return meta_graph
    offered = " or ".join(f"{{{listed(m.meta_info_def.tags)}}}" for m in meta_graphs)
    raise NotFoundError(f"no graph has the tags {{{listed(sorted(wanted))}}}; use {offered}")


def _join_twin_variables(meta_graph: Message) -> set[str]:
    """Repair a Keras 3 model, and return the variables that play no part of their own.

    Keras 3 can write each weight twice: signatures read one variable, while a twin, whose
    initializer reads the first, is restored from the checkpoint. After tf.saved_model.save only
    the twin is, so that sessions fail. Sharing a name makes the two one variable.
    """
    if not meta_graph.HasField("object_graph_def"):
        return set()
    nodes = graphdefs.by_name(meta_graph.graph_def)
    signatures = meta_graph.signature_def.values()
    used = graphdefs.upstream(nodes, [t.name for s in signatures for t in s.outputs.values()])
    restored = graphdefs.upstream(nodes, [meta_graph.saver_def.restore_op_name])
    unused = {name for name, node in nodes.items() if node.op == "VarHandleOp"} - used
    for name in unused & restored:
        if initializer := nodes.get(f"{name}/Initializer/ReadVariableOp"):
            nodes[name].attr["shared_name"].s = nodes[initializer.input[0]].attr["shared_name"].s
    return unused - restored


def assets_of(meta_graph: Message) -> list[Message]:
    packed = meta_graph.collection_def.get("saved_model_assets")
    older = packed.any_list.value if packed else ()
    return list(meta_graph.asset_file_def) or [protos.parse("AssetFileDef", a.value) for a in older]


def init_ops(meta_graph: Message) -> list[str]:
    if INIT_SIGNATURE in meta_graph.signature_def:
        return [info.name for info in meta_graph.signature_def[INIT_SIGNATURE].outputs.values()]
    for key in ("saved_model_main_op", "legacy_init_op"):
        if key in meta_graph.collection_def:
            return list(meta_graph.collection_def[key].node_list.value)
    return []


@contextlib.contextmanager
def checkpoint_prefix(folder: Path) -> Iterator[str]:
    """The prefix of a model's checkpoint, in a form that TensorFlow will not read as a pattern."""
    if not re.search(r"[*?\[\\]", str(folder)):
        yield str(folder / "variables" / "variables")
        return
    with files.plainly_named(folder / "variables") as variables:
        yield str(variables / "variables")


def run_targets(session: NativeSession, feeds: dict[str, str], targets: list[str]) -> None:
    prepared = PreparedRun(session.graph, list(feeds), [], targets)
    session.run(prepared, prepared.fit(list(feeds.values())))


def load(path: Path, tags: Any, config: Message, target: Any = "") -> LoadedModel:
    """Do what TensorFlow's loader does, with the chance to repair the graph first."""
    file = locate(path)
    meta_graph = select(read(file), tags)
    graph = NativeGraph()
    graph.leftover_variables = _join_twin_variables(meta_graph)
    graph.import_def(meta_graph.graph_def)
    return start(graph, meta_graph, file.parent, config, target)


def start(
    graph: NativeGraph, meta_graph: Message, folder: Path | None, config: Message, target: Any
) -> LoadedModel:
    """A session on an imported graph, with its weights restored and its tables filled."""
    session = NativeSession(graph, config, target)
    assets = {a.tensor_info.name: f"{folder}/assets/{a.filename}" for a in assets_of(meta_graph)}
    if folder and meta_graph.saver_def.restore_op_name:
        _restore(session, meta_graph, folder, assets)
    run_targets(session, assets, init_ops(meta_graph))
    return LoadedModel(session, folder, meta_graph)


def _restore(
    session: NativeSession, meta_graph: Message, folder: Path, assets: dict[str, str]
) -> None:
    saver, index = meta_graph.saver_def, folder / "variables" / "variables.index"
    if not index.exists():
        needed = graphdefs.needed_for(meta_graph.graph_def, [saver.restore_op_name])
        if any(node.op in graphdefs.VARIABLE_OPS for node in needed):
            raise NotFoundError(f"the model's weights are missing: there is no '{index}'")
        return
    try:
        with checkpoint_prefix(folder) as prefix:
            feeds = assets | {saver.filename_tensor_name: prefix}
            run_targets(session, feeds, [saver.restore_op_name])
    except Error as error:
        raise type(error)(
            f"cannot restore the weights in '{index.parent}': {error.reason}"
        ) from None
