"""Giving another graph a table with the same contents."""

from pytf.base.errors import UnimplementedError
from pytf.binding import dtypes, protos, tensors
from pytf.binding.protos import Message
from pytf.session.native import NativeSession
from pytf.session.prepared_run import PreparedRun

_TABLES = ("HashTableV2", "MutableHashTableV2", "MutableHashTableOfTensorsV2")


def is_table(node: Message) -> bool:
    return "Table" in node.op and not node.input


def add_filling(session: NativeSession, table: Message, graph_def: Message) -> str:
    """Add an op that fills the graph's node `table` as it is in the session. Returns its name."""
    if table.op not in _TABLES:
        raise UnimplementedError(f"the contents of its {table.op} '{table.name}' cannot be copied")
    graph, codes = session.graph, [table.attr[name].type for name in ("key_dtype", "value_dtype")]
    keys, values = ({"type": code} for code in codes)
    export = graph.add_helper(
        "LookupTableExportV2", [graph.endpoint(table.name)], Tkeys=keys, Tvalues=values
    )
    contents = session.run(PreparedRun(graph, [], [f"{export}:0", f"{export}:1"]), [])
    names = [f"pytf.table.{part}/{table.name}" for part in ("keys", "values", "filling")]
    for name, array, code in zip(names, contents, codes, strict=False):
        constant = graph_def.node.add(name=name, op="Const")
        constant.attr["dtype"].type = code
        constant.attr["value"].tensor.CopyFrom(tensors.to_proto(array, dtypes.from_code(code)))
    types = {"Tin": protos.new("AttrValue", **keys), "Tout": protos.new("AttrValue", **values)}
    graph_def.node.add(
        name=names[2], op="LookupTableImportV2", input=[table.name, *names[:2]], attr=types
    )
    return names[2]
