"""TF_Operation: a view of one node of a graph."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from pytf.arrays import shapes
from pytf.base.checks import as_text
from pytf.base.errors import not_found
from pytf.base.public import Object
from pytf.base.results import Record, Records
from pytf.binding.capi import tf
from pytf.binding.protos import Message
from pytf.graph import attrs
from pytf.graph.native import Endpoint, Node, endpoint_of, operation_name


class TF_Operation(Object[Node]):
    """An operation in a graph, from `TF_Graph.operation` or `TF_Graph.op`.

    It is accepted wherever a name is, where it stands for its first output. It keeps its graph
    alive.

    >>> graph = pytf.TF_Session.from_saved_model(pytf.sample_model()).graph
    >>> graph.operation("serving_default_x")
    TF_Operation 'serving_default_x': Placeholder -> float32 [?,3]
    """

    @property
    def name(self) -> str:
        """The operation's name."""
        return operation_name(self._inner.pointer)

    @property
    def type(self) -> str:
        """The op type, such as "MatMul"."""
        return tf.OperationOpType(self._inner.pointer).decode()

    @property
    def device(self) -> str:
        """The device asked for; empty if unconstrained."""
        return self._node_def().device

    @property
    def inputs(self) -> list[Record]:
        """The `name`, `type` and `shape` of each tensor that the operation takes."""
        names = [name for name in self._node_def().input if not name.startswith("^")]
        return self._described(map(self._inner.graph.endpoint, names))

    @property
    def outputs(self) -> list[Record]:
        """The `name`, `type` and `shape` of each tensor that the operation gives."""
        return self._described(self._endpoints())

    @property
    def control_inputs(self) -> list[str]:
        """The names of the operations that must run first."""
        return [n[1:] for n in self._node_def().input if n.startswith("^")]

    @property
    def attributes(self) -> dict[str, Any]:
        """Every attribute's value, by name."""
        stored = self._node_def().attr
        return {name: attrs.decode(stored[name]) for name in sorted(stored)}

    def get_attr(self, name: str) -> object:
        """One attribute's value, in a form that `TF_OperationDescription.set_attr` takes.

        >>> pytf.TF_Graph().op("Placeholder", dtype="int32", shape=[None, 2]).get_attr("shape")
        (None, 2)
        """
        stored = self._node_def().attr
        if as_text(name, "the attribute's name") not in stored:
            raise not_found(f"{self.type} attribute", name, sorted(stored))
        return attrs.decode(stored[name])

    def _node_def(self) -> Message:
        return self._inner.graph.node_def(self._inner.pointer)

    def _endpoints(self) -> list[Endpoint]:
        pointer = self._inner.pointer
        return [endpoint_of(pointer, index) for index in range(tf.OperationNumOutputs(pointer))]

    def _described(self, endpoints: Iterable[Endpoint]) -> Records:
        rows = ((e.name, e.dtype.tf_name, self._inner.graph.shape(e)) for e in endpoints)
        return Records(("name", "type", "shape"), rows)

    def _summary(self) -> str:
        graph = self._inner.graph
        gives = (f"{e.dtype.name} {shapes.shown(graph.shape(e))}" for e in self._endpoints())
        return f"'{self.name}': {self.type} -> {', '.join(gives) or 'nothing'}"


# A tensor's name, or an operation, which stands for its first output
Tensor: TypeAlias = str | TF_Operation
Tensors: TypeAlias = Tensor | Sequence[Tensor]
