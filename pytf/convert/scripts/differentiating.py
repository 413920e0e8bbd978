"""Importing a flat graph so that TensorFlow's Python can differentiate it."""

import re
import uuid
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.framework.function_def_to_graph import function_def_to_graph_def
from tensorflow.python.ops.handle_data_util import copy_handle_data

from pytf.base.errors import UnimplementedError
from pytf.binding import graphdefs
from pytf.convert.records import CUSTOM_GRADIENT

# From a name in the imported graph to its tensor
Lookup = Callable[[str], Any]


def _inlined(function: Any, arguments: list[Any]) -> list[Any]:
    """Its results. As plain ops, they can be differentiated in their turn."""
    body, flat_names = function_def_to_graph_def(function)
    names = [argument.name for argument in function.signature.input_arg]
    for node in body.node:
        node.input[:] = [each for each in node.input if each[0] != "^" or each[1:] not in names]
    results = [flat_names[function.ret[each.name]] for each in function.signature.output_arg]
    given = dict(zip(names, arguments, strict=True))
    return tf.graph_util.import_graph_def(body, given, results, "saved_gradient")


def _saved_gradient(uses: dict[str, Any], functions: Any, scope: str, find: Lookup) -> Any:
    """Bring back a tf.custom_gradient from the function that was saved for it."""
    graph = tf.compat.v1.get_default_graph()

    def gradient(op: Any, *slopes: Any) -> list[Any]:
        name = op.name.removeprefix(scope)
        if op.graph is not graph or (use := uses.get(name)) is None:
            raise UnimplementedError(f"the custom gradient of '{name}' cannot be rebuilt")
        pairs = zip(slopes, op.outputs, strict=True)
        given = [tf.zeros_like(y) if s is None else tf.convert_to_tensor(s) for s, y in pairs]
        results = iter(_inlined(functions[use["function"]], [*given, *map(find, use["captures"])]))
        return [next(results) if present else None for present in use["present"]]

    return gradient


def imported(
    serialized: bytes, saved_gradients: dict[str, Any], replaced: dict[str, Any], scope: str = ""
) -> Lookup:
    """Add a graph to the default one. `replaced` has the tensors to use for some of its nodes."""
    graph_def, graph = (
        tf.compat.v1.GraphDef.FromString(serialized),
        tf.compat.v1.get_default_graph(),
    )
    prefix, stand_ins = scope and f"{scope}/", {f"{n}:0": value for n, value in replaced.items()}

    def find(name: str) -> Any:
        return stand_ins[name] if name in stand_ins else graph.get_tensor_by_name(prefix + name)

    # TensorFlow remembers gradients and functions by name, so each import needs names of its own.
    functions = {function.signature.name: function for function in graph_def.library.function}
    graphdefs.rename_functions(graph_def, suffix := f"_{uuid.uuid4().hex[:12]}")
    new_names = {kind: kind + suffix for kind in saved_gradients}
    for kind, uses in saved_gradients.items():
        tf.RegisterGradient(new_names[kind])(_saved_gradient(uses, functions, prefix, find))
    for nodes in (graph_def.node, *(function.node_def for function in graph_def.library.function)):
        for mark in (node.attr[CUSTOM_GRADIENT] for node in nodes if CUSTOM_GRADIENT in node.attr):
            mark.s = new_names.get(mark.s.decode(), mark.s.decode()).encode()
    for node in (each for each in graph_def.node if each.name in replaced):
        node.CopyFrom(type(node)(name=node.name, op="Placeholder"))
        node.attr["dtype"].type = replaced[node.name].dtype.as_datatype_enum
    tf.graph_util.import_graph_def(graph_def, stand_ins, name=scope)
    # Importing a loop loses what its variables hold, which its gradient needs to know.
    for op in graph.get_operations():
        if op.type in ("While", "StatelessWhile"):
            for source, result in zip(op.inputs, op.outputs, strict=True):
                copy_handle_data(source, result)
    return find


def gradients(ys: Any, xs: list[Any], weights: Any = None) -> list[Any]:
    """As tf.gradients, with an error that names the op that has no gradient."""
    try:
        return tf.gradients(ys, xs, weights)
    except (LookupError, NotImplementedError) as problem:
        found = re.search(r"operation\s*'([^']+)' \(op type: (\w+)", str(problem))
        culprit = f"the op {found[2]} ('{found[1]}')" if found else "one of its ops"
        raise UnimplementedError(f"{culprit} has no gradient") from None
    except AttributeError:
        if not any(op.type == "Enter" for op in xs[0].graph.get_operations()):
            raise
        raise UnimplementedError("the op Enter, of a TensorFlow 1 loop, has no gradient") from None


def blocker(x: Any, y: Any) -> str:
    """The op nearest to y, on the way from x, that lets no gradient through; or ""."""
    after_x, pending = set(), list(x.consumers())
    while pending:
        if (op := pending.pop()) not in after_x:
            after_x.add(op)
            pending += [consumer for output in op.outputs for consumer in output.consumers()]
    tensor = y
    while tensor.op in after_x:
        if not (sources := [t for t in tensor.op.inputs if t is x or t.op in after_x]):
            break
        tensor, op = next((t for t in sources if t.dtype.is_floating), sources[0]), tensor.op
        if op.type != "Cast" and tf.gradients(y, tensor)[0] is None and op.type != "Identity":
            return f"the op {op.type} ('{op.name}') has no gradient"
    return ""
