"""Adding gradients to a user's graph.

The C API does so at once, but knows few ops. TensorFlow's Python, in a converter, knows all.
"""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from pytf.base.errors import Error, InvalidArgumentError, UnimplementedError, listed
from pytf.binding import graphdefs, protos
from pytf.binding.capi import Output, output_array, tf
from pytf.binding.protos import Message
from pytf.convert import records
from pytf.graph import effects, flatten, opdefs
from pytf.graph.native import Endpoint, NativeGraph, endpoint_of

# The ops whose gradients in the C API are known to agree with Python's, for real numbers
KNOWN_TO_C = {
    "Add", "AddN", "AddV2", "BiasAdd", "Cos", "Exp", "Identity", "Log", "MatMul", "Mean", "Mul",
    "Neg", "ReadVariableOp", "RealDiv", "Relu", "Reshape", "Sigmoid", "Sin", "Sqrt", "Square",
    "SquaredDifference", "Sub", "Sum", "Tanh",
}  # fmt: skip


def _by_c_api(graph: NativeGraph, ys: Sequence[Endpoint], xs: Sequence[Endpoint]) -> list[str]:
    slopes = (Output * len(xs))()
    with graph.all_or_nothing():
        tf.AddGradientsWithPrefix(
            graph.pointer, None, output_array([y.output for y in ys]), len(ys),
            output_array([x.output for x in xs]), len(xs), None, slopes,
        )  # fmt: skip
        if not all(slope.operation for slope in slopes):
            raise UnimplementedError("the C API finds no gradient")
    return [endpoint_of(slope.operation, slope.index).name for slope in slopes]


def _is_live(graph: NativeGraph, node: Message) -> bool:
    """Whether the graph has this very node. Differentiating a loop gives it further outputs."""
    if not (operation := graph.find(node.name)):
        return False
    count = opdefs.registered(node.op).output_offsets(node.attr)[1]
    return (tf.OperationOpType(operation).decode(), tf.OperationNumOutputs(operation)) == (
        node.op,
        count,
    )


def _by_python(graph: NativeGraph, ys: Sequence[Endpoint], xs: Sequence[Endpoint]) -> list[str]:
    from pytf.convert import runner
    from pytf.convert.cache import Entry

    flat = flatten.flatten(graph, [], [], [end.name for end in (*ys, *xs)])
    for node in graphdefs.with_bodies(flat.node, flat.library):
        if records.CUSTOM_GRADIENT in node.attr:
            raise UnimplementedError(f"'{node.name}' has a custom gradient; use TFModel.gradient")
    given = flat.SerializeToString(deterministic=True)

    def derive(folder: Path) -> None:
        runner.announce("deriving the gradients")
        runner.run("add_gradients", folder, given, y_count=len(ys), names=[x.name for x in xs])

    folder = Entry("added", [given, str(len(ys))]).get(derive)
    derived = protos.parse("GraphDef", (folder / "graph.pb").read_bytes())
    slopes = [f"{records.SLOPE}{k}" for k in range(len(xs))]
    before, nodes = graphdefs.by_name(flat), graphdefs.by_name(derived)
    live = {name for name in before if name in nodes and _is_live(graph, nodes[name])}
    needed = graphdefs.upstream({n: nodes[n] for n in nodes if n not in live}, slopes)
    added = graphdefs.assembled((node for node in derived.node if node.name in needed), derived)
    # A loop or a function's inside is computed again, and must then come out the same.
    if changing := effects.of_nodes((n for n in added.node if n.name in before), added.library).all:
        raise UnimplementedError(
            f"a loop or a function on the way has state or randomness ({listed(changing)}); "
            "use TFModel.gradient"
        )
    for node in added.node:
        graphdefs.drop_attrs(node, "_class")
    graphdefs.rename_functions(added, graph.fresh_name("_gradients"))
    scope = graph.fresh_name("gradient")
    graph.import_def(added, scope, link_missing=True)
    return [f"{scope}/{name}:0" for name in slopes]


def add(graph: NativeGraph, ys: Sequence[Endpoint], xs: Sequence[Endpoint]) -> list[str]:
    needed = graph.needed_for([y.name for y in ys])
    starts = {graphdefs.node_name(x.name) for x in xs}
    for x in (x for x in xs if graphdefs.node_name(x.name) not in {n.name for n in needed}):
        raise InvalidArgumentError(f"no gradient flows from ys back to '{x.name}'")
    between = graphdefs.downstream(needed, starts, data_only=True)
    crossed = [node for node in needed if not between.isdisjoint(graphdefs.data_sources(node))]
    is_real = all(end.dtype.is_float or end.dtype.name == "resource" for end in (*ys, *xs))
    if is_real and all(node.op in KNOWN_TO_C for node in crossed):
        with contextlib.suppress(Error):
            return _by_c_api(graph, ys, xs)
    return _by_python(graph, ys, xs)
