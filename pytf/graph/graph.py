"""TF_Graph: inspecting, building, importing and exporting a graph."""

import re
from typing import Any, Self

from pytf.base.checks import as_bytes, as_list, as_text, is_empty, wrong
from pytf.base.errors import InvalidArgumentError
from pytf.base.public import Object, held_by, wrapped
from pytf.base.tables import counted
from pytf.binding import protos
from pytf.binding.capi import tf
from pytf.graph import attrs, builder, function, gradients
from pytf.graph.description import TF_OperationDescription
from pytf.graph.function import TF_Function
from pytf.graph.native import Endpoint, NativeGraph, Node
from pytf.graph.operation import Tensor, Tensors, TF_Operation


class TF_Graph(Object[NativeGraph]):
    """A graph of operations, empty at first. It can grow while sessions run it.

    >>> graph = pytf.TF_Graph()
    >>> total = graph.op("AddV2", [1.5, 2])
    >>> pytf.TF_Session(graph).run([], [], total)
    array(3.5)
    """

    def __init__(self) -> None:
        self._inner = NativeGraph()

    @classmethod
    def from_graph_def(cls, serialized: bytes) -> Self:
        """The graph in a serialized GraphDef.

        >>> graph = pytf.TF_Graph()
        >>> _ = graph.op("NoOp", name="idle")
        >>> pytf.TF_Graph.from_graph_def(graph.to_graph_def()).operation_names()
        ['idle']
        """
        data = as_bytes(serialized, "the GraphDef")
        graph = NativeGraph()
        graph.import_def(protos.parse("GraphDef", data, error=InvalidArgumentError))
        return wrapped(cls, graph)

    def to_graph_def(self) -> bytes:
        """The graph as a serialized GraphDef.

        >>> graph = pytf.TF_Graph()
        >>> _ = graph.op("NoOp", name="idle")
        >>> b"idle" in graph.to_graph_def()
        True
        """
        whole = self._inner.graph_def()
        nodes = [node for node in whole.node if self._inner.is_listed(node.name)]
        listed = protos.new("GraphDef", node=nodes, versions=whole.versions, library=whole.library)
        return listed.SerializeToString(deterministic=True)

    def operation_names(self) -> list[str]:
        """The name of every operation.

        >>> graph = pytf.TF_Graph()
        >>> _ = graph.op("Neg", [2.0], name="minus")
        >>> graph.operation_names()
        ['minus/x', 'minus']
        """
        return list(self._inner.operations())

    def operation_types(self) -> list[str]:
        """The type of every operation, in the order of `operation_names`.

        >>> graph = pytf.TF_Graph()
        >>> _ = graph.op("Neg", [2.0])
        >>> graph.operation_types()
        ['Const', 'Neg']
        """
        return [tf.OperationOpType(each).decode() for each in self._inner.operations().values()]

    def has_operation(self, name: Tensor) -> bool:
        """Whether an operation of this name exists.

        >>> pytf.TF_Graph().has_operation("x")
        False
        """
        if node := held_by(name, Node):
            return node.graph is self._inner
        return bool(self._inner.find(re.sub(r":\d+$", "", self._inner.name_of(name))))

    def num_outputs(self, name: Tensor) -> int:
        """The number of an operation's outputs.

        >>> graph = pytf.TF_Graph()
        >>> graph.num_outputs(graph.op("TopKV2", [[3.0, 1.0], 1]))
        2
        """
        return tf.OperationNumOutputs(self._inner.operation(name))

    def operation(self, name: Tensor) -> TF_Operation:
        """The operation of this name.

        >>> graph = pytf.TF_Session.from_saved_model(pytf.sample_model()).graph
        >>> graph.operation("serving_default_x").type
        'Placeholder'
        """
        return wrapped(TF_Operation, Node(self._inner, self._inner.operation(name)))

    def new_operation(self, op_type: str, name: str) -> TF_OperationDescription:
        """Start describing an operation, for control over each step. `op` is shorter.

        >>> pytf.TF_Graph().new_operation("NoOp", "idle").finish().type
        'NoOp'
        """
        return TF_OperationDescription(self._inner, op_type, name)

    def op(
        self,
        op_type: str,
        /,
        inputs: object = (),
        *,
        name: str | None = None,
        device: str = "",
        **attributes: object,
    ) -> TF_Operation:
        """Add an operation of any registered type.

        `inputs` has one item for each of the op's inputs: an operation, a name such as "split:1",
        or an array, which becomes a constant of the type that the op needs; and a list of those
        where the op takes a list. A `str` is always a name, so give a string constant as `bytes`.
        Type and length attributes are inferred.

        >>> graph = pytf.TF_Graph()
        >>> x = graph.op("Placeholder", dtype="float32", shape=[None, 3], name="x")
        >>> graph.op("Sum", [x, 1], keep_dims=True)
        TF_Operation 'Sum': Sum -> float32 [?,1]
        """
        chosen = None if is_empty(name) else as_text(name, "Name")
        pointer = builder.build(
            self._inner, op_type, as_list(inputs), chosen, attrs.as_device(device), attributes
        )
        return wrapped(TF_Operation, Node(self._inner, pointer))

    def add_gradients(self, ys: Tensors, xs: Tensors) -> str | list[str]:
        """Add operations for the gradient of the sum of `ys` with respect to each of `xs`.

        Returns the gradient's name for a single x, and a list of names for a list.
        A gradient can be differentiated again. Beyond the commonest ops, this takes some seconds.

        >>> graph = pytf.TF_Graph()
        >>> x = graph.op("Placeholder", dtype="float64")
        >>> slope = graph.add_gradients(graph.op("Square", x), x)
        >>> pytf.TF_Session(graph).run(x, 3.0, slope)
        array(6.)
        """
        names = gradients.add(self._inner, self._endpoints(ys, "ys"), self._endpoints(xs, "xs"))
        return names if isinstance(xs, list | tuple) else names[0]

    def to_function(self, name: str, inputs: Tensors, outputs: Tensors) -> TF_Function:
        """The part of the graph from `inputs` to `outputs`, as a function for any graph or op.

        >>> graph = pytf.TF_Graph()
        >>> x = graph.op("Placeholder", dtype="float32")
        >>> graph.to_function("negate", x, graph.op("Neg", x))
        TF_Function 'negate': 1 input, 1 output
        """
        if not re.fullmatch(r"[A-Za-z_][\w.-]*", as_text(name, "the name"), re.ASCII):
            raise wrong("the name", "made of letters, digits and _ . -", name)
        starts = [self._inner.endpoint(item) for item in as_list(inputs)]
        ends = self._endpoints(outputs, "outputs")
        function.latest_by_name[name] = function.extract(self._inner, name, starts, ends)
        return wrapped(TF_Function, function.latest_by_name[name])

    def _endpoints(self, names: Any, what: str) -> list[Endpoint]:
        if is_empty(names):
            raise InvalidArgumentError(f"{what} must name at least one tensor")
        return [self._inner.endpoint(name) for name in as_list(names)]

    def _summary(self) -> str:
        return f"with {counted(len(self._inner.operations()), 'operation')}"
