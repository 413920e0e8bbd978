"""The native graph, shared by every public object that refers to it."""

import contextlib
import ctypes
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pytf.arrays import shapes
from pytf.arrays.shapes import Shape
from pytf.base.checks import as_text, wrong
from pytf.base.errors import InvalidArgumentError, OutOfRangeError, not_found
from pytf.base.public import held_by
from pytf.base.tables import counted
from pytf.binding import dtypes, graphdefs, protos, tensors
from pytf.binding.capi import Output, Owned, buffer_of, output_array, serialized, tf
from pytf.binding.dtypes import DataType
from pytf.binding.protos import Message
from pytf.graph import opdefs

# Operations that pytf adds for its own use go under this scope, and are left out of listings.
HELPERS = "pytf.internal/"
# TF_FinishOperation takes any name, but a session then refuses the whole graph.
_VALID_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_./>-]*")


class Endpoint(NamedTuple):
    """One output of an operation."""

    name: str
    output: Output
    dtype: DataType


class Node(NamedTuple):
    """One operation, as a TF_Operation holds it."""

    graph: "NativeGraph"
    pointer: int


def _own_shared_name(operation: str) -> bytes:
    """TensorFlow takes all variables whose `shared_name` is empty for one and the same."""
    return f"{HELPERS}{operation}".encode()


def operation_name(operation: int) -> str:
    return tf.OperationName(operation).decode()


def endpoint_of(operation: int, index: int) -> Endpoint:
    name, count = operation_name(operation), tf.OperationNumOutputs(operation)
    if not 0 <= index < count:
        choice = f"so its index is 0 to {count - 1}" if count else "so it can only be a target"
        raise OutOfRangeError(
            f"no output '{name}:{index}': the operation has {counted(count, 'output')}, {choice}"
        )
    output = Output(operation, index)
    return Endpoint(f"{name}:{index}", output, dtypes.from_code(tf.OperationOutputType(output)))


class NativeGraph:
    """A TF_Graph of the C API. Besides the user's operations, it holds hidden ones of pytf's."""

    def __init__(self) -> None:
        self.pointer = Owned(tf.NewGraph(), tf.DeleteGraph)
        self.lock = threading.RLock()
        # The C API cannot remove an operation, so what a failed step added is hidden instead.
        self.abandoned: set[str] = set()
        self._name_counts: dict[str, int] = {}
        self._echoes: dict[str, Endpoint] = {}
        # The kinds of device that this graph's sessions have
        self.session_device_types: frozenset[str] = frozenset()
        # In a loaded model: variables that nothing restores or reads.
        self.leftover_variables: set[str] = set()

    def is_listed(self, name: str) -> bool:
        return not name.startswith(HELPERS) and name not in self.abandoned

    def _all_operations(self) -> Iterator[int]:
        position = ctypes.byref(ctypes.c_size_t(0))
        while operation := tf.GraphNextOperation(self.pointer, position):
            yield operation

    def operations(self) -> dict[str, int]:
        named = ((operation_name(operation), operation) for operation in self._all_operations())
        return {name: operation for name, operation in named if self.is_listed(name)}

    def find(self, name: str) -> int | None:
        if name in self.abandoned:
            return None
        return tf.GraphOperationByName(self.pointer, name.encode())

    def name_of(self, reference: Any) -> str:
        """The name that a string or a TF_Operation of this graph stands for."""
        if node := held_by(reference, Node):
            name = operation_name(node.pointer)
            if node.graph is not self:
                raise InvalidArgumentError(f"operation '{name}' belongs to another graph")
            return name
        if not isinstance(reference, str):
            raise wrong("an operation", "a name or a TF_Operation", reference)
        return as_text(reference, "an operation's name")

    def _resolve(self, reference: Any) -> tuple[int, int]:
        name = self.name_of(reference)
        node, colon, index = name.partition(":")
        if colon and not re.fullmatch(r"[0-9]{1,9}", index):
            raise InvalidArgumentError(f"'{name}' must be 'name' or 'name:index', counting from 0")
        if not (operation := self.find(node)):
            raise not_found("operation", node, self.operations())
        return operation, int(index or 0)

    def operation(self, reference: Any) -> int:
        return self._resolve(reference)[0]

    def endpoint(self, reference: Any) -> Endpoint:
        return endpoint_of(*self._resolve(reference))

    def shape(self, endpoint: Endpoint) -> Shape | None:
        rank = tf.GraphGetTensorNumDims(self.pointer, endpoint.output)
        if rank < 0:
            return None
        sizes = (ctypes.c_int64 * rank)()
        tf.GraphGetTensorShape(self.pointer, endpoint.output, sizes, rank)
        return shapes.from_sizes(sizes)

    def spec(self, op_type: object) -> opdefs.OpSpec:
        name = as_text(op_type, "the op type")
        if opdefs.is_registered(name):
            return opdefs.registered(name)
        return opdefs.in_graph(self.pointer, name)

    def node_def(self, operation: int) -> Message:
        return protos.parse("NodeDef", serialized(tf.OperationToNodeDef, operation))

    def graph_def(self) -> Message:
        """The whole graph, hidden operations included."""
        return protos.parse("GraphDef", serialized(tf.GraphToGraphDef, self.pointer))

    def needed_for(self, ends: Sequence[str], fed: Sequence[str] = ()) -> list[Message]:
        return graphdefs.needed_for(self.graph_def(), ends, fed)

    def fresh_name(self, wanted: str) -> str:
        with self.lock:
            count = self._name_counts.get(wanted, 0)
            while tf.GraphOperationByName(
                self.pointer, (name := f"{wanted}_{count}" if count else wanted).encode()
            ):
                count += 1
            self._name_counts[wanted] = count + 1
            return name

    def add(
        self,
        op_type: str,
        name: str,
        inputs: Sequence[Endpoint | list[Endpoint]],
        attrs: Mapping[str, bytes],
        device: str = "",
        controls: Sequence[int] = (),
    ) -> int:
        """Add one operation. TensorFlow leaves the graph as it was if this fails."""
        if not _VALID_NAME.fullmatch(name):
            raise wrong("an operation's name", "letters, digits and _ . / -, not led by _", name)
        if self.session_device_types and opdefs.is_registered(op_type):
            # One operation that cannot be placed would spoil every later run of the sessions.
            opdefs.registered(op_type).check_kernel(attrs, self.session_device_types)
        if op_type == "VarHandleOp":
            given = protos.parse("AttrValue", attrs.get("shared_name", b""))
            given.s = given.s or _own_shared_name(name)
            attrs = {**attrs, "shared_name": given.SerializeToString()}
        description = tf.NewOperation(self.pointer, op_type.encode(), name.encode())
        for item in inputs:
            if isinstance(item, list):
                tf.AddInputList(description, output_array([e.output for e in item]), len(item))
            else:
                tf.AddInput(description, item.output)
        for control in controls:
            tf.AddControlInput(description, control)
        for attr, value in attrs.items():
            tf.SetAttrValueProto(description, attr.encode(), value, len(value))
        if device:
            tf.SetDevice(description, device.encode())
        return tf.FinishOperation(description)

    def add_constant(self, name: str, array: tensors.Array, dtype: DataType) -> Endpoint:
        value = protos.attribute(tensor=tensors.to_proto(array, dtype))
        attrs = {"value": value, "dtype": protos.attribute(type=dtype.code)}
        return endpoint_of(self.add("Const", self.fresh_name(name), [], attrs), 0)

    def add_helper(
        self,
        op_type: str,
        inputs: Sequence[Endpoint | list[Endpoint]] = (),
        device: str = "",
        /,
        **attrs: dict[str, Any],
    ) -> str:
        """Add a hidden operation. Each attribute is given as the fields of its AttrValue."""
        encoded = {name: protos.attribute(**fields) for name, fields in attrs.items()}
        name = self.fresh_name(HELPERS + op_type)
        self.add(op_type, name, inputs, encoded, device)
        return name

    def add_placeholder(self, dtype: DataType) -> Endpoint:
        return self.endpoint(self.add_helper("Placeholder", dtype={"type": dtype.code}))

    def add_read(self, variable: str, dtype: DataType) -> Endpoint:
        """A tensor with a variable's value. One of TensorFlow 1 is such a tensor itself."""
        handle = self.endpoint(variable)
        if handle.dtype is not dtypes.RESOURCE:
            return handle
        read = self.add_helper("ReadVariableOp", [handle], dtype={"type": dtype.code})
        return self.endpoint(read)

    def add_write(self, variable: str, value: Endpoint) -> str:
        """A hidden operation that gives a variable this value."""
        inputs = [self.endpoint(variable), value]
        if inputs[0].dtype is not dtypes.RESOURCE:
            return self.add_helper("Assign", inputs, validate_shape={"b": False})
        return self.add_helper("AssignVariableOp", inputs, dtype={"type": value.dtype.code})

    def echo(self, endpoint: Endpoint) -> Endpoint:
        """A hidden tensor with the same value."""
        if endpoint.name not in self._echoes:
            self._echoes[endpoint.name] = self.endpoint(self.add_helper("Identity", [endpoint]))
        return self._echoes[endpoint.name]

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Hide whatever the block added, if it fails."""
        with self.lock:
            before = set(self._all_operations())
            try:
                yield
            except BaseException:
                self.abandoned.update(map(operation_name, set(self._all_operations()) - before))
                raise

    def import_def(self, graph_def: Message, prefix: str = "", link_missing: bool = False) -> None:
        """Import all of a GraphDef or none of it.

        With `link_missing`, inputs that name none of its nodes come from this graph.
        """
        for node in graph_def.node:
            if node.op == "VarHandleOp" and not node.attr["shared_name"].s:
                node.attr["shared_name"].s = _own_shared_name(prefix + node.name)
        options = Owned(tf.NewImportGraphDefOptions(), tf.DeleteImportGraphDefOptions)
        tf.ImportGraphDefOptionsSetPrefix(options, prefix.encode())
        tf.ImportGraphDefOptionsSetValidateColocationConstraints(options, False)
        if link_missing:
            own = {node.name for node in graph_def.node}
            for tensor in {tensor for node in graph_def.node for tensor in node.input}:
                node, index = graphdefs.split_name(tensor)
                if node in own:
                    continue
                if index < 0:
                    live = self.operation(node)
                    tf.ImportGraphDefOptionsRemapControlDependency(options, node.encode(), live)
                else:
                    output = self.endpoint(tensor).output
                    tf.ImportGraphDefOptionsAddInputMapping(options, node.encode(), index, output)
        with self.lock:
            tf.GraphImportGraphDef(self.pointer, buffer_of(graph_def.SerializeToString()), options)

    def splice(self, graph_def: Message) -> str:
        """Import hidden nodes that draw on this graph's own. Returns the prefix of their names."""
        for node in graph_def.node:
            graphdefs.drop_attrs(node, "_class", "_output_shapes")
        graphdefs.rename_functions(graph_def, self.fresh_name("_spliced"))
        scope = self.fresh_name(HELPERS + "spliced")
        self.import_def(graph_def, scope, link_missing=True)
        return f"{scope}/"
