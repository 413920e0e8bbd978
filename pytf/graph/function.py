"""Part of a graph as a function, for ops such as BatchFunction, If and While."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pytf.base.checks import as_list
from pytf.base.errors import InvalidArgumentError, not_found
from pytf.base.public import Object, held_by
from pytf.base.tables import counted
from pytf.binding import graphdefs, protos
from pytf.binding.capi import Owned, output_array, pointer_array, serialized, tf
from pytf.binding.protos import Message
from pytf.graph import opdefs
from pytf.graph.native import Endpoint, NativeGraph


class Definition(NamedTuple):
    """A function's name, and a GraphDef that holds it with the functions that it calls."""

    name: str
    holder: Message


# The functions that users have made, until `pytf.reset`
latest_by_name: dict[str, Definition] = {}


def definition_of(function: Any) -> Definition:
    """A TF_Function's definition. A name means the last function that was given that name."""
    if found := held_by(function, Definition) or latest_by_name.get(function):
        return found
    if not isinstance(function, str):
        raise InvalidArgumentError("this TF_Function belongs to another process")
    raise not_found("function", function, latest_by_name)


def install(graph: NativeGraph, attr_value: object) -> None:
    """Give a graph the functions that an attribute refers to. A known name is left alone."""
    for function in as_list(attr_value):
        if not (isinstance(function, str) and opdefs.is_in_graph(graph.pointer, function)):
            graph.import_def(definition_of(function).holder)


def extract(
    graph: NativeGraph, name: str, inputs: Sequence[Endpoint], outputs: Sequence[Endpoint]
) -> Definition:
    """Give a graph the function that computes `outputs` from `inputs`."""
    graph_def = graph.graph_def()
    body = graphdefs.needed_for(graph_def, [e.name for e in outputs], [e.name for e in inputs])
    for node in body:
        if node.op == "Placeholder":
            raise InvalidArgumentError(f"the outputs need '{node.name}', so it must be an input")
    operations = pointer_array([graph.operation(node.name) for node in body])
    arguments, results = (output_array([e.output for e in ends]) for ends in (inputs, outputs))
    pointer = tf.GraphToFunction(
        graph.pointer, name.encode(), False, len(body), operations,
        len(inputs), arguments, len(outputs), results, None, None, b"",
    )  # fmt: skip
    native = Owned(pointer, tf.DeleteFunction)
    holder = graphdefs.assembled(body, graph_def)
    holder.ClearField("node")
    function = protos.parse("FunctionDef", serialized(tf.FunctionToFunctionDef, native))
    holder.library.function.append(function)
    graph.import_def(holder)
    return Definition(name, holder)


def add_call(
    graph: NativeGraph, op_type: str, inputs: list[list[str]], outputs: list[str], **attrs: Any
) -> list[str]:
    """Add a hidden op, such as BatchFunction, that calls the graph from `inputs` to `outputs`.

    Returns the names of its results.
    """
    groups = [list(map(graph.endpoint, names)) for names in inputs]
    results = list(map(graph.endpoint, outputs))
    name = extract(graph, f"pytf_{op_type}", [e for group in groups for e in group], results).name
    types = {"list": {"type": [result.dtype.code for result in results]}}
    call = graph.add_helper(op_type, groups, f={"func": {"name": name}}, Tout=types, **attrs)
    return [f"{call}:{index}" for index in range(len(results))]


class TF_Function(Object[Definition]):
    """A function made by `TF_Graph.to_function`. Give it, or its name, as a function attribute.

    >>> graph = pytf.TF_Graph()
    >>> x = graph.op("Placeholder", dtype="float32")
    >>> square = graph.to_function("square", x, graph.op("Square", x))
    >>> pytf.TF_Op("PartitionedCall", f=square, Tout=["float32"])([np.float32(3)])
    [array(9., dtype=float32)]
    """

    @property
    def name(self) -> str:
        """The function's name."""
        return self._inner.name

    def _summary(self) -> str:
        signature = self._inner.holder.library.function[-1].signature
        inputs, outputs = len(signature.input_arg), len(signature.output_arg)
        return f"'{self.name}': {counted(inputs, 'input')}, {counted(outputs, 'output')}"
