"""A signature as a graph with no function calls, so that its inner tensors can be reached."""

from collections.abc import Callable, Iterable, Sequence

from pytf.arrays import shapes
from pytf.arrays.specs import ArraySpec
from pytf.binding import graphdefs, protos
from pytf.binding.protos import Message
from pytf.convert import records
from pytf.graph import opdefs
from pytf.graph.native import NativeGraph

# An attribute of the Identity that stands where a function's argument was
ARGUMENT_MARK = "_pytf_argument"


def input_name(position: int) -> str:
    return f"pytf.input.{position}"


def output_name(position: int) -> str:
    return f"{records.FLAT_OUTPUT}{position}"


def _identity(name: str, source: str, code: int) -> Message:
    node = protos.new("NodeDef", name=name, op="Identity", input=[source])
    node.attr["T"].type = code
    return node


class _Inliner:
    """Replaces calls by the bodies of their functions.

    In a graph, a tensor is named "node:2". In a function it is "node:output_arg:0", or an argument.
    """

    def __init__(self, library: Message) -> None:
        self._functions = {function.signature.name: function for function in library.function}
        self._done: set[str] = set()

    def flat_function(self, name: str) -> Message:
        function = self._functions[name]
        if name not in self._done:
            self._done.add(name)
            nodes, resolve = self.expand(function.node_def, in_graph=False)
            for key, tensor in list(function.ret.items()):
                function.ret[key] = resolve(tensor)
            replacement = protos.new("FunctionDef", node_def=nodes)
            function.ClearField("node_def")
            function.MergeFrom(replacement)
        return function

    def expand(
        self, nodes: Iterable[Message], in_graph: bool
    ) -> tuple[list[Message], Callable[[str], str]]:
        """The nodes with each call replaced by its body, and the new name for any old tensor."""
        result: list[Message] = []
        aliases: dict[str, str] = {}
        for node in nodes:
            callee = node.attr["f"].func.name if node.op in graphdefs.CALL_OPS else node.op
            # A function with attributes of its own is a template, which is left to TensorFlow.
            if callee in self._functions and not self._functions[callee].signature.attr:
                result += self._body(node, self.flat_function(callee), in_graph, aliases)
            else:
                result.append(node)

        def resolve(tensor: str) -> str:
            return aliases.get(graphdefs.canonical(tensor) if in_graph else tensor, tensor)

        for node in result:
            node.input[:] = map(resolve, list(node.input))
        return result, resolve

    def _body(
        self, call: Message, function: Message, in_graph: bool, aliases: dict[str, str]
    ) -> list[Message]:
        prefix = f"{call.name}/"
        inner = {node.name: node for node in function.node_def}
        controls = [tensor for tensor in call.input if tensor.startswith("^")]

        def outer(tensor: str) -> str:
            if tensor.startswith("^"):
                return f"^{prefix}{tensor[1:]}"
            name, *output = tensor.split(":")
            if not in_graph:
                return prefix + (tensor if output else f"{name}:output:0")
            if not output:
                return f"{prefix}{name}:0"
            offsets = opdefs.registered(inner[name].op).output_offsets(inner[name].attr)[0]
            return f"{prefix}{name}:{offsets[output[0]] + int(output[1])}"

        nodes = []
        for argument, source in zip(function.signature.input_arg, call.input, strict=False):
            nodes.append(_identity(prefix + argument.name, source, argument.type))
            nodes[-1].attr[ARGUMENT_MARK].b = True
            nodes[-1].input.extend(controls)
        for node in function.node_def:
            inputs = list(map(outer, node.input))
            nodes.append(protos.new("NodeDef", name=prefix + node.name, op=node.op, input=inputs))
            nodes[-1].attr.MergeFrom(node.attr)
        for position, output in enumerate(function.signature.output_arg):
            plain = f"output:{position}" if call.op in graphdefs.CALL_OPS else f"{output.name}:0"
            aliases[f"{call.name}:{position if in_graph else plain}"] = outer(
                function.ret[output.name]
            )
        effects = [f"^{prefix}{name}" for name in sorted(function.control_ret.values())]
        return [*nodes, protos.new("NodeDef", name=call.name, op="NoOp", input=effects + controls)]


def flatten(
    graph: NativeGraph, feeds: Sequence[str], specs: Sequence[ArraySpec], fetches: Sequence[str]
) -> Message:
    """A GraphDef from the placeholders `input_name(k)` to the tensors `output_name(k)`.

    Variables, tables and constants at the top level keep their names.
    """
    source = graph.graph_def()
    graph_def = graphdefs.assembled(graphdefs.needed_for(source, fetches, feeds), source)
    for position, fetch in enumerate(fetches):
        graph_def.node.append(
            _identity(output_name(position), fetch, graph.endpoint(fetch).dtype.code)
        )
    fed = {feed: input_name(position) for position, feed in reversed(list(enumerate(feeds)))}
    for node in graph_def.node:
        node.input[:] = [fed.get(graphdefs.canonical(tensor), tensor) for tensor in node.input]
    for position, spec in enumerate(specs):
        placeholder = graph_def.node.add(name=input_name(position), op="Placeholder")
        placeholder.attr["dtype"].type = spec.dtype.code
        placeholder.attr["shape"].shape.CopyFrom(shapes.to_proto(spec.shape))
    inliner = _Inliner(graph_def.library)
    nodes, _ = inliner.expand(graph_def.node, in_graph=True)
    for name in graphdefs.reachable_functions(nodes, graph_def.library):
        inliner.flat_function(name)
    flat = graphdefs.assembled(nodes, graph_def)
    for node in graphdefs.with_bodies(flat.node, flat.library):
        node.device = ""
        node.ClearField("experimental_debug_info")
        graphdefs.drop_attrs(node, "_class", "_output_shapes")
    return flat
