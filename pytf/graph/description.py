"""TF_OperationDescription: an operation put together step by step."""

from collections.abc import Sequence
from typing import Any

from pytf.base.checks import as_bytes, as_integer, as_list, as_text, wrong
from pytf.base.errors import FailedPreconditionError, InvalidArgumentError
from pytf.base.public import Object, wrapped
from pytf.binding import protos
from pytf.binding.protos import Message
from pytf.graph import attrs
from pytf.graph.function import install
from pytf.graph.native import Endpoint, NativeGraph, Node
from pytf.graph.operation import Tensor, TF_Operation


def with_index(name: str, index: object) -> str:
    """The tensor name for an operation's name and a separate, optional index."""
    if index is None:
        return name
    number = as_integer(index, "the output index")
    node, colon, own = name.partition(":")
    if colon and own != str(number):
        raise InvalidArgumentError(f"'{name}' and the index {number} name different outputs")
    return f"{node}:{number}"


class TF_OperationDescription(Object[None]):
    """An operation being described, from `TF_Graph.new_operation`.

    The graph is not touched until `finish`, so a description can be dropped at any point.

    >>> description = pytf.TF_Graph().new_operation("Placeholder", "x")
    >>> description.set_attr("dtype", "float32")
    >>> description.finish()
    TF_Operation 'x': Placeholder -> float32 [any rank]
    """

    def __init__(self, graph: NativeGraph, op_type: str, name: str) -> None:
        self._graph, self._spec, self._name = graph, graph.spec(op_type), as_text(name, "the name")
        self._device = ""
        self._inputs: list[Endpoint | list[Endpoint]] = []
        self._controls: list[int] = []
        self._attrs: dict[str, Message] = {}
        self._functions: dict[str, Any] = {}
        self._finished = False

    def _check_open(self) -> None:
        if self._finished:
            raise FailedPreconditionError(f"operation '{self._name}' is already finished")

    def set_device(self, device: str) -> None:
        """Ask for a device. An empty name leaves the choice to TensorFlow.

        >>> description = pytf.TF_Graph().new_operation("NoOp", "idle")
        >>> description.set_device("/device:CPU:0")
        >>> description.finish().device
        '/device:CPU:0'
        """
        self._check_open()
        self._device = attrs.as_device(device)

    def add_input(self, operation: Tensor, index: int | None = None) -> None:
        """Add the next input: an operation or its name, and which of its outputs (default 0).

        >>> graph = pytf.TF_Graph()
        >>> description = graph.new_operation("Neg", "minus")
        >>> description.add_input(graph.op("Const", value=2.0))
        >>> description.finish()
        TF_Operation 'minus': Neg -> float64 []
        """
        self._check_open()
        self._inputs.append(self._graph.endpoint(with_index(self._graph.name_of(operation), index)))

    def add_input_list(self, operations: Sequence[Tensor]) -> None:
        """Add the next input, where the op takes a list of tensors.

        >>> graph = pytf.TF_Graph()
        >>> one = graph.op("Const", value=1.0)
        >>> description = graph.new_operation("Pack", "pair")
        >>> description.add_input_list([one, one])
        >>> description.finish()
        TF_Operation 'pair': Pack -> float64 [2]
        """
        self._check_open()
        self._inputs.append([self._graph.endpoint(item) for item in as_list(operations)])

    def add_control_input(self, operation: Tensor) -> None:
        """Make another operation run before this one.

        >>> graph = pytf.TF_Graph()
        >>> description = graph.new_operation("NoOp", "second")
        >>> description.add_control_input(graph.op("NoOp", name="first"))
        >>> description.finish().control_inputs
        ['first']
        """
        self._check_open()
        self._controls.append(self._graph.operation(operation))

    def set_attr(self, name: str, value: object) -> None:
        """Set an attribute. The op's definition says what kind of value it takes.

        A type is a name such as "float32", "single" or "TF_FLOAT". A shape has None or -1 for a
        free dimension, and is None or "unknown" if its rank is unknown. A function is a
        `TF_Function` or its name.

        >>> description = pytf.TF_Graph().new_operation("Placeholder", "x")
        >>> description.set_attr("dtype", "single")
        >>> description.set_attr("shape", [None, 3])
        >>> description.finish()
        TF_Operation 'x': Placeholder -> float32 [?,3]
        """
        self._check_open()
        kind = self._spec.attr_kind(as_text(name, "the attribute's name"))
        self._attrs[name] = attrs.encode(kind, value, f"attribute '{name}'")
        if "func" in kind:
            self._functions[name] = value

    def set_attr_tensor_shape_proto(self, name: str, serialized: bytes | Sequence[bytes]) -> None:
        r"""Set a shape attribute from a serialized TensorShapeProto, or from a list of them.

        >>> description = pytf.TF_Graph().new_operation("Placeholder", "x")
        >>> description.set_attr("dtype", "bool")
        >>> description.set_attr_tensor_shape_proto("shape", b"\x12\x02\x08\x05")
        >>> description.finish()
        TF_Operation 'x': Placeholder -> bool [5]
        """
        self._check_open()
        kind = self._spec.attr_kind(as_text(name, "the attribute's name"))
        if "shape" not in kind:
            raise InvalidArgumentError(f"attribute '{name}' takes {kind}, not a shape")
        items = serialized if isinstance(serialized, list | tuple) else [serialized]
        parsed = [_parsed("TensorShapeProto", item) for item in items]
        if kind != "shape":
            self._attrs[name] = protos.new("AttrValue", list={"shape": parsed})
        elif len(parsed) == 1:
            self._attrs[name] = protos.new("AttrValue", shape=parsed[0])
        else:
            raise wrong(f"attribute '{name}'", "one shape", serialized)

    def set_attr_value_proto(self, name: str, serialized: bytes) -> None:
        r"""Set any attribute, TensorFlow's private "_name" ones too, from a serialized AttrValue.

        >>> description = pytf.TF_Graph().new_operation("Placeholder", "x")
        >>> description.set_attr_value_proto("dtype", b"\x30\x03")
        >>> description.finish().get_attr("dtype")
        'TF_INT32'
        """
        self._check_open()
        if not as_text(name, "the attribute's name").startswith("_"):
            self._spec.attr_kind(name)
        self._attrs[name] = _parsed("AttrValue", serialized)

    def finish(self) -> TF_Operation:
        """Add the operation to the graph. If that fails, the graph is unchanged.

        >>> pytf.TF_Graph().new_operation("NoOp", "idle").finish().name
        'idle'
        """
        self._check_open()
        for functions in self._functions.values():
            install(self._graph, functions)
        encoded = {name: value.SerializeToString() for name, value in self._attrs.items()}
        pointer = self._graph.add(
            self._spec.name, self._name, self._inputs, encoded, self._device, self._controls
        )
        self._finished = True
        return wrapped(TF_Operation, Node(self._graph, pointer))

    def _summary(self) -> str:
        return f"'{self._name}': {self._spec.name}, {'finished' if self._finished else 'open'}"


def _parsed(message: str, serialized: object) -> Message:
    data = as_bytes(serialized, f"the {message}")
    return protos.parse(message, data, "the value", error=InvalidArgumentError)
