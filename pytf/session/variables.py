"""Reading and writing a session's live variables."""

from typing import Any, NamedTuple

from pytf.arrays import shapes
from pytf.arrays.specs import Slot
from pytf.base.errors import not_found
from pytf.binding import dtypes
from pytf.binding.capi import tf
from pytf.binding.tensors import Array
from pytf.graph import graphdefs
from pytf.graph.native import GraphCore
from pytf.session.native import SessionCore
from pytf.session.prepared_run import Plan


class Variable(NamedTuple):
    name: str
    slot: Slot
    is_resource: bool


def list_variables(graph: GraphCore) -> dict[str, Variable]:
    """Each variable once, under the first operation that refers to it by its own name."""
    found: dict[tuple[bytes, bytes], Variable] = {}
    for name, operation in graph.operations().items():
        if tf.OperationOpType(operation).decode() not in graphdefs.VARIABLE_OPS:
            continue
        if name in graph.leftover_variables:
            continue
        node = graph.node_def(operation)
        shared_name = node.attr["shared_name"].s or name.encode()
        identity = (node.attr["container"].s, shared_name)
        if identity not in found or shared_name == name.encode():
            dtype = dtypes.from_code(node.attr["dtype"].type)
            slot = Slot(f"variable '{name}'", dtype, shapes.from_proto(node.attr["shape"].shape))
            found[identity] = Variable(name, slot, node.op == "VarHandleOp")
    return {variable.name: variable for variable in found.values()}


class Variables:
    """Adds a hidden reader and writer to the graph for each variable that is used."""

    def __init__(self, core: SessionCore) -> None:
        self._core = core
        self._known: dict[str, Variable] = {}
        self._readers: dict[str, str] = {}
        self._plans: dict[tuple[str, ...], Plan] = {}
        self._writers: dict[str, Plan] = {}

    def _find(self, reference: Any) -> Variable:
        name = self._core.graph.name_of(reference).removesuffix(":0")
        if name not in self._known:
            self._known = list_variables(self._core.graph)
        if name not in self._known:
            raise not_found("variable", name, self._known)
        return self._known[name]

    def _reader(self, variable: Variable) -> str:
        graph = self._core.graph
        if variable.is_resource and variable.name not in self._readers:
            self._readers[variable.name] = graph.add_helper(
                "ReadVariableOp",
                [graph.endpoint(variable.name)],
                dtype={"type": variable.slot.dtype.code},
            )
        return self._readers.get(variable.name, variable.name)

    def read(self, references: list[Any]) -> list[Array]:
        readers = tuple(self._reader(self._find(reference)) for reference in references)
        if readers not in self._plans:
            self._plans[readers] = Plan(self._core.graph, [], readers)
        return self._core.run(self._plans[readers], [])

    def write(self, reference: Any, value: Any) -> None:
        variable = self._find(reference)
        array = variable.slot.take(value)
        graph = self._core.graph
        if variable.name not in self._writers:
            dtype = {"type": variable.slot.dtype.code}
            source = graph.add_helper("Placeholder", dtype=dtype)
            inputs = [graph.endpoint(variable.name), graph.endpoint(source)]
            if variable.is_resource:
                writer = graph.add_helper("AssignVariableOp", inputs, dtype=dtype)
            else:
                writer = graph.add_helper("Assign", inputs, validate_shape={"b": False})
            self._writers[variable.name] = Plan(graph, [source], [], [writer])
        self._core.run(self._writers[variable.name], [array])
