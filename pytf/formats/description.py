"""What `pytf show` tells of a graph: its signatures, and its ops that reach outside it."""

import re
from typing import Any, NamedTuple

from pytf.binding import graphdefs
from pytf.binding.protos import Message
from pytf.formats.signature import Signature, signatures_of, tensors_of
from pytf.session.storage import restoring

_OUTSIDE = re.compile(
    r"(Read|Write)File|Matching(Files|FilesDataset)|.*Reader(V2)?|Save(Slices|V2)?|Restore(Slice|V2)?"
    r"|MergeV2Checkpoints|InitializeTableFromTextFile(V2)?|LoadAndRemapMatrix|GenerateVocabRemapping"
    r"|ImmutableConst|CreateSummary(File|Db)Writer|DebugIdentity.*|DebugNanCount|DebugNumericSummary"
    r"|(Experimental)?(TextLine|TFRecord|CSV|FixedLengthRecord|Sql|LMDB|Cache|Snapshot\w*|Save|Load"
    r"|DataService|Register|MatchingFiles)Dataset(V\d)?|(Experimental)?DatasetToTFRecord|RecordInput"
    r"|FileSystemSetConfiguration|(Try)?Rpc.*|RemoteCall|(Eager)?PyFunc(Stateless)?"
)


class Description(NamedTuple):
    """One of the graphs in a model's file."""

    tags: list[str]
    signatures: list[Signature]
    file_and_network_ops: list[dict[str, Any]]
    note: str = ""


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


def of_meta_graph(meta_graph: Message, keras_metadata: bytes = b"", note: str = "") -> Description:
    signatures = list(signatures_of(meta_graph, keras_metadata).values())
    tags = list(meta_graph.meta_info_def.tags)
    return Description(tags, signatures, _outside_ops(meta_graph, signatures), note)
