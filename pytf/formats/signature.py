"""A signature: a model's inputs and outputs, by key and in order."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pytf.arrays import shapes, sparse
from pytf.arrays.shapes import Shape
from pytf.base.checks import as_text, is_empty
from pytf.base.errors import InvalidArgumentError, listed, not_found
from pytf.base.public import Records, option
from pytf.binding import dtypes
from pytf.binding.dtypes import DataType
from pytf.binding.protos import Message
from pytf.formats import ordering
from pytf.session.restoring import INIT_SIGNATURE

DEFAULT = "serving_default"


class Port(NamedTuple):
    """One input or output. A sparse or ragged one has several tensors, named by `parts`."""

    key: str
    tensors: tuple[str, ...]
    dtype: DataType
    shape: Shape | None
    parts: tuple[str, ...] = ()

    @property
    def is_sparse(self) -> bool:
        return self.parts == sparse.PARTS

    def row(self) -> tuple[str, ...]:
        form = "sparse" if self.is_sparse else "ragged" if self.parts else ""
        return self.key, self.dtype.name, shapes.shown(self.shape), form


class Signature(NamedTuple):
    name: str
    inputs: list[Port]
    outputs: list[Port]
    # Whether the order of the inputs is their author's or the user's, and not just that of the keys
    is_order_known: bool = True

    def rows(self) -> list[tuple[str, ...]]:
        roles = (("input", self.inputs), ("output", self.outputs))
        return [(role, *port.row()) for role, ports in roles for port in ports]


def records_of(ports: Iterable[Port]) -> Records:
    rows = (
        (p.key, list(p.tensors) if p.parts else p.tensors[0], p.dtype.tf_name, p.shape)
        for p in ports
    )
    return Records(("key", "tensor", "type", "shape"), rows)


def tensors_of(ports: Iterable[Port]) -> list[str]:
    return [tensor for port in ports for tensor in port.tensors]


def _port(key: str, info: Message) -> Port:
    dtype, shape = dtypes.from_code(info.dtype), shapes.from_proto(info.tensor_shape)
    if info.HasField("coo_sparse"):
        names = tuple(getattr(info.coo_sparse, f"{part}_tensor_name") for part in sparse.PARTS)
        return Port(key, names, dtype, shape, sparse.PARTS)
    if not info.HasField("composite_tensor"):
        return Port(key, (info.name,), dtype, shape)
    spec, components = info.composite_tensor.type_spec, info.composite_tensor.components
    state = spec.type_state.tuple_value.values
    shape = shapes.from_proto(state[0].tensor_shape_value) if state else None
    is_sparse = spec.type_spec_class == spec.SPARSE_TENSOR_SPEC
    ragged = ("values", *(f"row_splits_{level}" for level in range(len(components) - 1)))
    dtype = dtypes.from_code(components[int(is_sparse)].dtype)
    names = tuple(component.name for component in components)
    return Port(key, names, dtype, shape, sparse.PARTS if is_sparse else ragged)


def _signature(meta_graph: Message, name: str, keras_metadata: bytes) -> Signature:
    inputs, outputs = meta_graph.signature_def[name].inputs, meta_graph.signature_def[name].outputs
    input_keys, is_known = ordering.ordered(inputs, ordering.input_records(meta_graph, name))
    records = ordering.output_records(meta_graph, name, keras_metadata)
    output_keys, _ = ordering.ordered(outputs, records)
    return Signature(
        name,
        [_port(key, inputs[key]) for key in input_keys],
        [_port(key, outputs[key]) for key in output_keys],
        is_known,
    )


def signatures_of(meta_graph: Message, keras_metadata: bytes) -> dict[str, Signature]:
    return {
        name: _signature(meta_graph, name, keras_metadata)
        for name in ordering.natural_order(meta_graph.signature_def)
        if name not in (INIT_SIGNATURE, "__saved_model_train_op")
    }


def choose(names: Sequence[str], wanted: object) -> str:
    if not is_empty(wanted):
        if (name := as_text(wanted, "Signature")) not in names:
            raise not_found("signature", name, names)
        return name
    if DEFAULT in names or len(names) == 1:
        return DEFAULT if DEFAULT in names else names[0]
    if names:
        raise InvalidArgumentError(f"choose one of {listed(names)} with {option('Signature')}")
    raise InvalidArgumentError(
        f"the model has no signature; give {option('InputNames')} and {option('OutputNames')}"
    )


def port_named(ports: Sequence[Port], name: object, role: str) -> int:
    """The position of the port with this key or graph name."""
    text = as_text(name, f"the {role}'s key")
    for position, port in enumerate(ports):
        if port.key == text:
            return position
    for position, port in enumerate(ports):
        if port.tensors in ((text,), (f"{text}:0",)):
            return position
    raise not_found(role, text, [port.key for port in ports])


def with_keys(signature: Signature, inputs: Sequence[str], outputs: Sequence[str]) -> Signature:
    """The signature in the user's own order, for a model whose inner tensors cannot be reached."""
    if outputs:
        chosen = [signature.outputs[port_named(signature.outputs, n, "output")] for n in outputs]
        signature = signature._replace(outputs=chosen)
    if not inputs:
        return signature
    order = [port_named(signature.inputs, name, "input") for name in inputs]
    if sorted(order) != list(range(len(signature.inputs))):
        keys = listed(port.key for port in signature.inputs)
        raise InvalidArgumentError(f"InputNames must name each of {keys} once")
    return signature._replace(inputs=[signature.inputs[k] for k in order], is_order_known=True)


def with_sparse_triples(ports: Sequence[Port]) -> list[Port]:
    """TensorFlow 2 saves a sparse input x as three plain ones: x, x_1 and x_2. Join those."""
    joined: list[Port] = []
    rest = list(ports)
    while rest:
        three = rest[:3]
        ranks = [None if port.shape is None or port.parts else len(port.shape) for port in three]
        if ranks == [2, 1, 1] and three[0].dtype is three[2].dtype is dtypes.INT64:
            joined.append(
                Port(three[0].key, tuple(tensors_of(three)), three[1].dtype, None, sparse.PARTS)
            )
            del rest[:3]
        else:
            joined.append(rest.pop(0))
    return joined
