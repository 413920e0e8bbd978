"""Part of a graph as a function, for ops such as BatchFunction, If and While."""

from collections.abc import Sequence
from typing import NamedTuple

from pytf.base.checks import as_list
from pytf.base.errors import InvalidArgumentError, not_found
from pytf.base.public import Object
from pytf.base.tables import counted
from pytf.binding import protos
from pytf.binding.capi import Owned, output_array, pointer_array, serialized, tf
from pytf.binding.protos import Message
from pytf.graph import graphdefs
from pytf.graph.native import Endpoint, GraphCore


class Definition(NamedTuple):
    """A function's name, and a GraphDef that holds it with the functions that it calls."""

    name: str
    holder: Message


_latest_by_name: dict[str, Definition] = {}


def definition_of(function: "str | TF_Function") -> Definition:
    """A function's definition. A name means the last function that was given that name."""
    if isinstance(function, TF_Function):
        return function._definition
    if function not in _latest_by_name:
        raise not_found("function", function, _latest_by_name)
    return _latest_by_name[function]


def install(graph: GraphCore, attr_value: object) -> None:
    """Give a graph the functions that an attribute refers to. Its own come first for a name."""
    for function in as_list(attr_value):
        if isinstance(function, TF_Function) or not graph.has_function(function):
            graph.import_def(definition_of(function).holder)


def extract(
    graph: GraphCore, name: str, inputs: Sequence[Endpoint], outputs: Sequence[Endpoint]
) -> Definition:
    """The function that computes `outputs` from `inputs`."""
    graph_def = graph.graph_def()
    body = graphdefs.needed_for(graph_def, [e.name for e in outputs], [e.name for e in inputs])
    for node in body:
        if node.op == "Placeholder":
            raise InvalidArgumentError(f"the outputs need '{node.name}', so it must be an input")
    operations = pointer_array([graph.operation(node.name) for node in body])
    arguments, results = (output_array([e.output for e in ends]) for ends in (inputs, outputs))
    pointer = tf.GraphToFunction(
        graph.native, name.encode(), False, len(body), operations,
        len(inputs), arguments, len(outputs), results, None, None, b"",
    )  # fmt: skip
    native = Owned(pointer, tf.DeleteFunction)
    holder = graphdefs.assembled(body, graph_def)
    holder.ClearField("node")
    function = protos.parse("FunctionDef", serialized(tf.FunctionToFunctionDef, native))
    holder.library.function.append(function)
    return Definition(name, holder)


class TF_Function(Object):
    """A function made by `TF_Graph.to_function`. Give it, or its name, as a function attribute.

    >>> graph = pytf.TF_Graph()
    >>> x = graph.op("Placeholder", dtype="float32")
    >>> square = graph.to_function("square", x, graph.op("Square", x))
    >>> pytf.TF_Op("PartitionedCall", f=square, Tout=["float32"])([np.float32(3)])
    [array(9., dtype=float32)]
    """

    def __init__(self, definition: Definition) -> None:
        self._definition = _latest_by_name[definition.name] = definition

    @property
    def name(self) -> str:
        """The function's name."""
        return self._definition.name

    def _summary(self) -> str:
        signature = self._definition.holder.library.function[-1].signature
        inputs, outputs = len(signature.input_arg), len(signature.output_arg)
        return f"'{self.name}': {counted(inputs, 'input')}, {counted(outputs, 'output')}"
