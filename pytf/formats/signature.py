"""A signature: a model's inputs and outputs, by key and in order."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pytf.arrays import shapes, sparse
from pytf.arrays.shapes import Shape
from pytf.base.checks import as_text
from pytf.base.errors import not_found
from pytf.base.results import Records
from pytf.binding import dtypes
from pytf.binding.dtypes import DataType
from pytf.binding.protos import Message
from pytf.formats import ordering
from pytf.session.restoring import INIT_SIGNATURE

DEFAULT = "serving_default"


class Field(NamedTuple):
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
    """One way to call a model."""

    name: str
    inputs: list[Field]
    outputs: list[Field]
    # Whether the order of the inputs is their author's or the user's, and not just that of the keys
    is_order_known: bool = True

    def rows(self) -> list[tuple[str, ...]]:
        roles = (("input", self.inputs), ("output", self.outputs))
        return [(role, *field.row()) for role, fields in roles for field in fields]


def records_of(fields: Iterable[Field]) -> Records:
    rows = (
        (p.key, list(p.tensors) if p.parts else p.tensors[0], p.dtype.tf_name, p.shape)
        for p in fields
    )
    return Records(("key", "tensor", "type", "shape"), rows)


def tensors_of(fields: Iterable[Field]) -> list[str]:
    return [tensor for field in fields for tensor in field.tensors]


def _field(key: str, info: Message) -> Field:
    dtype, shape = dtypes.from_code(info.dtype), shapes.from_proto(info.tensor_shape)
    if info.HasField("coo_sparse"):
        names = tuple(getattr(info.coo_sparse, f"{part}_tensor_name") for part in sparse.PARTS)
        return Field(key, names, dtype, shape, sparse.PARTS)
    if not info.HasField("composite_tensor"):
        return Field(key, (info.name,), dtype, shape)
    spec, components = info.composite_tensor.type_spec, info.composite_tensor.components
    state = spec.type_state.tuple_value.values
    shape = shapes.from_proto(state[0].tensor_shape_value) if state else None
    is_sparse = spec.type_spec_class == spec.SPARSE_TENSOR_SPEC
    ragged = ("values", *(f"row_splits_{level}" for level in range(len(components) - 1)))
    dtype = dtypes.from_code(components[int(is_sparse)].dtype)
    names = tuple(component.name for component in components)
    return Field(key, names, dtype, shape, sparse.PARTS if is_sparse else ragged)


def _signature(meta_graph: Message, name: str, keras_metadata: bytes) -> Signature:
    keys, is_known = ordering.of_inputs(meta_graph, name)
    inputs = [_field(key, meta_graph.signature_def[name].inputs[key]) for key in keys]
    keys = ordering.of_outputs(meta_graph, name, keras_metadata)
    outputs = [_field(key, meta_graph.signature_def[name].outputs[key]) for key in keys]
    return Signature(name, inputs, outputs, is_known)


def signatures_of(meta_graph: Message, keras_metadata: bytes) -> dict[str, Signature]:
    return {
        name: _signature(meta_graph, name, keras_metadata)
        for name in ordering.natural_order(meta_graph.signature_def)
        if name not in (INIT_SIGNATURE, "__saved_model_train_op")
    }


def position_of(fields: Sequence[Field], name: object, role: str) -> int:
    """The position of the field with this key or graph name."""
    text = as_text(name, f"the {role}'s key")
    for position, field in enumerate(fields):
        if field.key == text:
            return position
    for position, field in enumerate(fields):
        if field.tensors in ((text,), (f"{text}:0",)):
            return position
    raise not_found(role, text, [field.key for field in fields])


def with_sparse_triples(fields: Sequence[Field]) -> list[Field]:
    """TensorFlow 2 saves a sparse input x as three plain ones: x, x_1 and x_2. Join those."""
    joined: list[Field] = []
    rest = list(fields)
    while rest:
        three = rest[:3]
        ranks = [None if each.shape is None or each.parts else len(each.shape) for each in three]
        if ranks == [2, 1, 1] and three[0].dtype is three[2].dtype is dtypes.INT64:
            tensors = tuple(tensors_of(three))
            joined.append(Field(three[0].key, tensors, three[1].dtype, None, sparse.PARTS))
            del rest[:3]
        else:
            joined.append(rest.pop(0))
    return joined
