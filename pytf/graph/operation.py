"""TF_Operation: a view of one node of a graph."""

from collections.abc import Iterable
from typing import Any

from pytf.arrays import shapes
from pytf.base.checks import as_text
from pytf.base.errors import InvalidArgumentError, not_found
from pytf.base.public import Object, Record, Records
from pytf.binding.capi import tf
from pytf.graph import attrs
from pytf.graph.native import Endpoint, GraphCore, endpoint_of, operation_name


class TF_Operation(Object):
    """An operation in a graph, from `TF_Graph.operation` or `TF_Graph.op`.

    It is accepted wherever a name is, where it stands for its first output. It keeps its graph
    alive.

    >>> graph = pytf.TF_Session.from_saved_model(pytf.sample_model()).graph
    >>> graph.operation("serving_default_x")
    TF_Operation 'serving_default_x': Placeholder -> float32 [?,3]
    """

    def __init__(self, graph: GraphCore, pointer: int) -> None:
        self._graph, self._pointer = graph, pointer

    @property
    def name(self) -> str:
        """The operation's name."""
        return operation_name(self._pointer)

    @property
    def type(self) -> str:
        """The op type, such as "MatMul"."""
        return tf.OperationOpType(self._pointer).decode()

    @property
    def device(self) -> str:
        """The device asked for; empty if unconstrained."""
        return self._graph.node_def(self._pointer).device

    @property
    def inputs(self) -> list[Record]:
        """The `name`, `type` and `shape` of each tensor that the operation takes."""
        names = self._graph.node_def(self._pointer).input
        return self._described(self._graph.endpoint(n) for n in names if not n.startswith("^"))

    @property
    def outputs(self) -> list[Record]:
        """The `name`, `type` and `shape` of each tensor that the operation gives."""
        return self._described(self._endpoints())

    @property
    def control_inputs(self) -> list[str]:
        """The names of the operations that must run first."""
        return [n[1:] for n in self._graph.node_def(self._pointer).input if n.startswith("^")]

    @property
    def attributes(self) -> dict[str, Any]:
        """Every attribute's value, by name."""
        stored = self._graph.node_def(self._pointer).attr
        return {name: attrs.decode(stored[name]) for name in sorted(stored)}

    def get_attr(self, name: str) -> Any:
        """One attribute's value, in a form that `TF_OperationDescription.set_attr` takes.

        >>> pytf.TF_Graph().op("Placeholder", dtype="int32", shape=[None, 2]).get_attr("shape")
        (None, 2)
        """
        stored = self._graph.node_def(self._pointer).attr
        if as_text(name, "the attribute's name") not in stored:
            raise not_found(f"{self.type} attribute", name, sorted(stored))
        return attrs.decode(stored[name])

    def _endpoints(self) -> list[Endpoint]:
        return [endpoint_of(self._pointer, i) for i in range(tf.OperationNumOutputs(self._pointer))]

    def _described(self, endpoints: Iterable[Endpoint]) -> Records:
        rows = ((e.name, e.dtype.tf_name, self._graph.shape(e)) for e in endpoints)
        return Records(("name", "type", "shape"), rows)

    def _name_in(self, graph: GraphCore) -> str:
        if graph is not self._graph:
            raise InvalidArgumentError(f"operation '{self.name}' belongs to another graph")
        return self.name

    def _summary(self) -> str:
        gives = (f"{e.dtype.name} {shapes.shown(self._graph.shape(e))}" for e in self._endpoints())
        return f"'{self.name}': {self.type} -> {', '.join(gives) or 'nothing'}"
