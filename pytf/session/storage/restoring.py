"""The SavedModel format: finding one, reading it, and restoring it into a session."""

import contextlib
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pytf.base.checks import as_texts
from pytf.base.errors import DataLossError, Error, NotFoundError, listed
from pytf.base.scratch import Scratch
from pytf.base.system import files
from pytf.binding import graphdefs, protos
from pytf.binding.protos import Message
from pytf.convert.keras_origins import KerasOrigin
from pytf.graph.native import NativeGraph
from pytf.session.native import NativeSession
from pytf.session.prepared_run import PreparedRun
from pytf.session.storage import savers

FILE_NAMES = ("saved_model.pb", "saved_model.pbtxt")
KERAS_METADATA = "keras_metadata.pb"
WEIGHTS = "variables/variables"
INIT_SIGNATURE = "__saved_model_init_op"


class LoadedModel(NamedTuple):
    """A model in a session. `folder` has its assets, if any. `note` is for its summary."""

    session: NativeSession
    folder: Path | None
    meta_graph: Message
    note: str = ""
    keras: KerasOrigin | None = None


def file_in(folder: Path, or_in_version: bool = True) -> Path | None:
    """The saved_model file in a folder, or in the highest of its numbered folders."""
    if own := next((folder / name for name in FILE_NAMES if (folder / name).is_file()), None):
        return own
    numbered = [each for each in folder.glob("[0-9]*") if each.name.isdecimal() and or_in_version]
    numbered.sort(key=lambda each: -int(each.name))
    return next(filter(None, (file_in(each, or_in_version=False) for each in numbered)), None)


def locate(path: Path) -> Path:
    """The saved_model file for a model's folder, the file itself, or a folder of versions."""
    if not path.exists():
        raise NotFoundError(f"'{path}' does not exist")
    if path.is_file():
        if path.name in FILE_NAMES:
            return path
        raise NotFoundError(f"'{path}' is no SavedModel; TFModel opens other kinds of model file")
    if found := file_in(path):
        return found
    names = sorted(each.name for each in path.iterdir())
    inside = [name for name in names if file_in(path / name)]
    hint = (
        f"these folders in it are models: {listed(inside)}"
        if inside
        else f"it holds {listed(names, 8)}"
    )
    raise NotFoundError(f"'{path}' is no SavedModel, as it has no saved_model.pb; {hint}")


def read(file: Path) -> list[Message]:
    """The file's MetaGraphDefs."""
    model = protos.parse("SavedModel", file.read_bytes(), f"'{file}'", text=file.suffix == ".pbtxt")
    if not model.meta_graphs:
        raise DataLossError(f"'{file}' holds no graph: is it damaged or cut short?")
    return list(model.meta_graphs)


def select(meta_graphs: list[Message], tags: Any) -> Message:
    """The MetaGraphDef with exactly these tags."""
    given = set(as_texts(tags, "a tag"))
    wanted = given or {"serve"}
    # A module of TF Hub for TensorFlow 1 has no tag on its graph for inference.
    for tag_set in (wanted, given):
        for meta_graph in meta_graphs:
            if set(meta_graph.meta_info_def.tags) == tag_set:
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
def _plain_prefix(prefix: Path) -> Iterator[str]:
    """A checkpoint's prefix, or that of a copy if TensorFlow would read it as a pattern."""
    if not files.is_pattern(prefix):
        yield str(prefix)
        return
    with Scratch() as folder:
        for file in prefix.parent.iterdir():
            if re.fullmatch(r"(\.index|\.data-.*)?", ending := file.name.removeprefix(prefix.name)):
                shutil.copyfile(file, folder / f"weights{ending}")
        yield str(folder / "weights")


def run_targets(session: NativeSession, feeds: dict[str, str], targets: list[str]) -> None:
    prepared = PreparedRun(session.graph, list(feeds), [], targets)
    session.run(prepared, prepared.fit(list(feeds.values())))


def load(file: Path, meta_graph: Message, config: Message, target: Any) -> LoadedModel:
    """Do what TensorFlow's loader does, with the chance to repair the graph first."""
    graph, weights = NativeGraph(), file.parent / WEIGHTS
    graph.leftover_variables = _join_twin_variables(meta_graph)
    has_weights = Path(f"{weights}.index").exists()
    if has_weights and not meta_graph.saver_def.restore_op_name:
        # TF Hub's modules for TensorFlow 1 leave it to their loader to add these ops.
        saver = savers.add_saver(meta_graph.graph_def, None)
        meta_graph.MergeFrom(protos.new("MetaGraphDef", saver_def=saver))
    graph.import_def(meta_graph.graph_def)
    needed = (
        []
        if has_weights
        else graphdefs.needed_for(meta_graph.graph_def, [meta_graph.saver_def.restore_op_name])
    )
    if any(node.op in graphdefs.VARIABLE_OPS for node in needed):
        raise NotFoundError(f"the model's weights are missing: there is no '{weights}.index'")
    return start(graph, meta_graph, config, target, file.parent, weights if has_weights else None)


def start(
    graph: NativeGraph,
    meta_graph: Message,
    config: Message,
    target: Any,
    folder: Path | None = None,
    weights: Path | None = None,
) -> LoadedModel:
    """A session on an imported graph, with its weights restored and its tables filled."""
    session, saver = NativeSession(graph, config, target), meta_graph.saver_def
    assets = {a.tensor_info.name: f"{folder}/assets/{a.filename}" for a in assets_of(meta_graph)}
    if weights and saver.restore_op_name:
        try:
            with _plain_prefix(weights) as prefix:
                feeds = assets | {saver.filename_tensor_name: prefix}
                run_targets(session, feeds, [saver.restore_op_name])
        except Error as error:
            raise type(error)(
                f"cannot restore the weights in '{weights.parent}': {error.reason}"
            ) from None
    run_targets(session, assets, init_ops(meta_graph))
    return LoadedModel(session, folder, meta_graph)
