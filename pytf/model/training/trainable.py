"""Which variables of a graph are weights to train."""

import re
from collections.abc import Iterable

from pytf.binding import dtypes, graphdefs, protos
from pytf.binding.protos import Message

_COLLECTION = "trainable_variables"
_STATISTICS = re.compile(r"(.*/)?((moving_|adapt_)?(mean|variance)|count)(_\d+)?")


def _frozen_objects(objects: Message) -> set[int]:
    """Keras 2 shows a frozen layer only by leaving its weights out of a list."""
    frozen: set[int] = set()
    for owner in objects:
        lists = {child.local_name: objects[child.node_id].children for child in owner.children}
        if _COLLECTION in lists:
            trained = {item.node_id for item in lists[_COLLECTION]}
            frozen |= {item.node_id for item in lists.get("variables", ())} - trained
    return frozen


def _marked(meta_graph: Message) -> set[str] | None:
    """Those that the file marks as trainable, or None if it has no such marks."""
    if not meta_graph.HasField("object_graph_def"):
        listed = meta_graph.collection_def.get(_COLLECTION)
        definitions = (
            (protos.parse("VariableDef", d) for d in listed.bytes_list.value) if listed else ()
        )
        return {graphdefs.node_name(each.variable_name) for each in definitions} or None
    objects, functions = (
        meta_graph.object_graph_def.nodes,
        meta_graph.object_graph_def.concrete_functions,
    )
    frozen, marked = _frozen_objects(objects), set()
    for call in (node for node in meta_graph.graph_def.node if node.op in graphdefs.CALL_OPS):
        if function := functions.get(call.attr["f"].func.name):
            # What a function has captured comes after its arguments.
            pairs = zip(reversed(function.bound_inputs), reversed(call.input), strict=False)
            marked |= {
                name
                for number, name in pairs
                if objects[number].variable.trainable and number not in frozen
            }
    return marked


def weights_among(flat: Message, meta_graph: Message, named: Iterable[set[str]]) -> set[str]:
    """`named` has the variables of each layer that the user names, which may be a frozen one."""
    floats = {
        node.name
        for node in flat.node
        if node.op in graphdefs.VARIABLE_OPS and dtypes.from_code(node.attr["dtype"].type).is_float
    }
    plausible = {name for name in floats if not _STATISTICS.fullmatch(name)}
    marked = _marked(meta_graph)
    marked = plausible if marked is None else marked & floats
    groups = [group & marked or group & plausible for group in named]
    return set().union(*groups) if groups else marked
