"""`pytf show`. A SavedModel is only read, never run, so one that is not trusted can be shown."""

import re
from typing import Any

from pytf.arrays import shapes
from pytf.base.checks import as_list, as_path
from pytf.base.tables import table
from pytf.binding.protos import Message
from pytf.formats import opening
from pytf.formats.side_files import KERAS_METADATA
from pytf.formats.signature import Port, Signature, records_of, signatures_of, tensors_of
from pytf.graph import graphdefs
from pytf.session import restoring

_OUTSIDE = re.compile(
    r"(Read|Write)File|Matching(Files|FilesDataset)|.*Reader(V2)?|Save(Slices|V2)?|Restore(Slice|V2)?"
    r"|MergeV2Checkpoints|InitializeTableFromTextFile(V2)?|LoadAndRemapMatrix|GenerateVocabRemapping"
    r"|ImmutableConst|CreateSummary(File|Db)Writer|DebugIdentity.*|DebugNanCount|DebugNumericSummary"
    r"|(Experimental)?(TextLine|TFRecord|CSV|FixedLengthRecord|Sql|LMDB|Cache|Snapshot\w*|Save|Load"
    r"|DataService|Register|MatchingFiles)Dataset(V\d)?|(Experimental)?DatasetToTFRecord|RecordInput"
    r"|FileSystemSetConfiguration|(Try)?Rpc.*|RemoteCall|(Eager)?PyFunc(Stateless)?"
)


def _reaches_outside(node: Message) -> bool:
    if node.op == "PrintV2":
        return bool(node.attr["output_stream"].s.startswith(b"file://"))
    return bool(_OUTSIDE.fullmatch(node.op))


def _outside_ops(meta_graph: Message, signatures: list[Signature]) -> list[dict[str, Any]]:
    """The ops that touch files or the network, and what sets each one off."""
    graph_def, saver = meta_graph.graph_def, meta_graph.saver_def

    def found_in(nodes: Any) -> set[str]:
        return {
            n.op for n in graphdefs.with_bodies(nodes, graph_def.library) if _reaches_outside(n)
        }

    occasions = {
        "loading": [saver.restore_op_name, *restoring.init_ops(meta_graph)],
        "saving": [saver.save_tensor_name],
    } | {f"signature {each.name}": tensors_of(each.outputs) for each in signatures}
    used = {
        when: found_in(graphdefs.needed_for(graph_def, ends)) for when, ends in occasions.items()
    }
    return [
        {"op": op, "when": [when for when in used if op in used[when]] or ["run by name"]}
        for op in sorted(found_in(graph_def.node))
    ]


def _described(signature: Signature) -> dict[str, Any]:
    def side(ports: list[Port]) -> list[dict[str, Any]]:
        return [{**r, "type": p.dtype.name} for r, p in zip(records_of(ports), ports, strict=True)]

    return {
        "name": signature.name,
        "inputs": side(signature.inputs),
        "outputs": side(signature.outputs),
    }


def _graph(tags: list[str], signatures: list[Signature], outside: list[Any]) -> dict[str, Any]:
    return {
        "tags": tags,
        "signatures": list(map(_described, signatures)),
        "file_and_network_ops": outside,
    }


def facts(model: str, trusted: bool) -> dict[str, Any]:
    path = as_path(model, "MODEL")
    kind = opening.format_of(path)
    with opening.naming(path):
        if kind == opening.LITERT:
            from pytf.model.litert_backend import LiteRtFile

            graphs = [_graph([], list(LiteRtFile(path.read_bytes(), 1).signatures().values()), [])]
        else:
            metadata = b""
            if kind == opening.FROZEN:
                meta_graphs = [opening.frozen_meta_graph(path)[1]]
            else:
                folder = (
                    opening.keras_as_saved_model(path, trusted) if kind == opening.KERAS else path
                )
                file = restoring.locate(folder)
                meta_graphs = restoring.read(file)
                if file.with_name(KERAS_METADATA).is_file():
                    metadata = file.with_name(KERAS_METADATA).read_bytes()
            graphs = []
            for meta_graph in meta_graphs:
                signatures = list(signatures_of(meta_graph, metadata).values())
                tags = list(meta_graph.meta_info_def.tags)
                graphs.append(_graph(tags, signatures, _outside_ops(meta_graph, signatures)))
    return {"path": str(path), "format": kind, "graphs": graphs}


def as_text(model: dict[str, Any]) -> str:
    lines = [f"{model['format']} {model['path']}"]
    for graph in model["graphs"]:
        lines += ["", f"Tags: {', '.join(graph['tags']) or 'none'}"]
        for signature in graph["signatures"]:
            rows = [
                (
                    role,
                    port["key"],
                    port["type"],
                    shapes.shown(port["shape"]),
                    " ".join(as_list(port["tensor"])),
                )
                for role in ("input", "output")
                for port in signature[f"{role}s"]
            ]
            lines += [f"Signature {signature['name']}", table(rows)]
        outside = [
            (found["op"], ", ".join(found["when"])) for found in graph["file_and_network_ops"]
        ]
        lines += ["Ops that touch files or the network", table(outside) or "  none"]
    # A model's names must not be able to steer the terminal.
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", "\n".join(lines))
