"""Finding, in a flat graph, what each saved tf.custom_gradient needs."""

from typing import Any

from pytf.binding import graphdefs, protos
from pytf.binding.protos import Message
from pytf.convert.records import CUSTOM_GRADIENT
from pytf.model.live_signature import LiveSignature


def _use(
    node: Message, function: Message, meta_graph: Message, names: set[str]
) -> dict[str, Any] | None:
    """How to call the gradient's function for one node; None if its captures cannot be found."""
    kind = node.attr[CUSTOM_GRADIENT].s
    bodies = (n for f in meta_graph.graph_def.library.function for n in f.node_def)
    originals = [
        n for n in bodies if CUSTOM_GRADIENT in n.attr and n.attr[CUSTOM_GRADIENT].s == kind
    ]
    prefix = min((node.name.removesuffix(n.name) for n in originals), key=len, default="")
    # The result of a call has another name once the call is inlined. The node's inputs show which.
    inlined = {
        f"{prefix}{before.replace(':output:', ':')}": graphdefs.canonical(after)
        for original in originals
        if prefix + original.name == node.name
        for before, after in zip(original.input, node.input, strict=False)
    }
    objects = meta_graph.object_graph_def
    saved = objects.concrete_functions[function.signature.name]
    captures = [prefix + objects.nodes[index].captured_tensor.name for index in saved.bound_inputs]
    captures = [inlined.get(tensor, tensor) for tensor in captures]
    if not all(graphdefs.node_name(tensor) in names for tensor in captures):
        return None
    structure = saved.output_signature
    results = structure.list_value.values or structure.tuple_value.values
    return {
        "function": function.signature.name,
        "captures": captures,
        "present": [not result.HasField("none_value") for result in results],
    }


def bind(flat: Message, live: LiveSignature) -> dict[str, dict[str, Any]]:
    """Add the saved gradients' functions to `flat`, and say how each node uses its own.

    Where none was saved, the mark is dropped, and the forward computation is differentiated.
    """
    library = live.meta_graph.graph_def.library
    functions = {function.signature.name: function for function in library.function}
    saved = {g.registered_op_type: functions[g.gradient_func] for g in library.registered_gradients}
    names = {node.name for node in flat.node if node.op != "NoOp"}
    uses: dict[str, dict[str, Any]] = {}
    for node in graphdefs.with_bodies(flat.node, flat.library):
        kind = node.attr[CUSTOM_GRADIENT].s.decode() if CUSTOM_GRADIENT in node.attr else ""
        if kind not in saved:
            graphdefs.drop_attrs(node, CUSTOM_GRADIENT)
            continue
        uses.setdefault(kind, {})
        if node.name in names:
            uses[kind][node.name] = _use(node, saved[kind], live.meta_graph, names)
    wanted = {saved[kind].signature.name: saved[kind] for kind in uses}
    wanted |= graphdefs.reachable_functions(
        (n for f in wanted.values() for n in f.node_def), library
    )
    present = {function.signature.name for function in flat.library.function}
    added = {"function": [wanted[name] for name in sorted(wanted.keys() - present)]}
    flat.MergeFrom(live.in_precision(protos.new("GraphDef", library=added)))
    return uses
