"""A signature: a model's inputs and outputs, by key and in order."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from pytf.arrays import ragged, shapes, sparse
from pytf.arrays.shapes import Shape
from pytf.base.checks import as_text
from pytf.base.errors import not_found
from pytf.base.results import Records
from pytf.binding import dtypes
from pytf.binding.dtypes import DataType
from pytf.binding.protos import Message
from pytf.formats import ordering
from pytf.session.storage.restoring import INIT_SIGNATURE

DEFAULT = "serving_default"
_SWITCHES = {
    "keep": "1",
    "drop": "0 if it is the share that is dropped, and 1 if it is the share that is kept",
    "training|is_?train|phase": "false",
}


class Field(NamedTuple):
    """One input or output. A sparse or ragged one has several tensors, named by `parts`."""

    key: str
    tensors: tuple[str, ...]
    dtype: DataType
    shape: Shape | None
    parts: tuple[str, ...] = ()
    # The value of an input that is left out, as a TensorProto; or None if it must be given
    default: Message = None
    # Whether pytf added the input, which is then left out of listings
    is_implied: bool = False
    # If it is quantized, a code stands for the value (code - zero) * scale. These are the two.
    scale: float = 0
    zero: int = 0

    @property
    def is_sparse(self) -> bool:
        return self.parts == sparse.PARTS

    @property
    def is_ragged(self) -> bool:
        return bool(self.parts) and not self.is_sparse

    @property
    def width(self) -> int | None:
        """How many values each sample has, if its shape says."""
        sizes = self.shape[1:] if self.shape else ()
        return None if None in sizes else math.prod(filter(None, sizes))

    def row(self) -> tuple[str, ...]:
        form = "sparse" if self.is_sparse else "ragged" if self.parts else ""
        form = form if self.default is None else "optional"
        return self.key, self.dtype.name, shapes.shown(self.shape), form


class Signature(NamedTuple):
    """One way to call a model."""

    name: str
    inputs: list[Field]
    outputs: list[Field]
    # Whether the order of the inputs is their author's or the user's, and not just that of the keys
    is_order_known: bool = True
    # Whether it may work on ragged tensors. That takes time to find out.
    uses_ragged: Callable[[], bool] = bool

    def rows(self) -> list[tuple[str, ...]]:
        roles = (("input", listed_ones(self.inputs)), ("output", self.outputs))
        return [(role, *field.row()) for role, fields in roles for field in fields]


def listed_ones(fields: Iterable[Field]) -> list[Field]:
    return [field for field in fields if not field.is_implied]


def records_of(fields: Iterable[Field]) -> Records:
    rows = (
        (p.key, list(p.tensors) if p.parts else p.tensors[0], p.dtype.tf_name, p.shape)
        for p in listed_ones(fields)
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
    dtype = dtypes.from_code(components[int(is_sparse)].dtype)
    names = tuple(component.name for component in components)
    return Field(
        key, names, dtype, shape, sparse.PARTS if is_sparse else ragged.part_names(len(names) - 1)
    )


def _signature(meta_graph: Message, name: str, keras_metadata: bytes) -> Signature:
    keys, is_known = ordering.of_inputs(meta_graph, name)
    definition = meta_graph.signature_def[name]
    inputs = [
        _field(key, definition.inputs[key])._replace(default=definition.defaults.get(key))
        for key in keys
    ]
    keys = ordering.of_outputs(meta_graph, name, keras_metadata)
    outputs = [_field(key, definition.outputs[key]) for key in keys]
    return Signature(
        name, inputs, outputs, is_known, lambda: b"Ragged" in meta_graph.SerializeToString()
    )


def names_in(meta_graph: Message) -> list[str]:
    names = ordering.natural_order(meta_graph.signature_def)
    return [name for name in names if name not in (INIT_SIGNATURE, "__saved_model_train_op")]


def signatures_of(meta_graph: Message, keras_metadata: bytes) -> dict[str, Signature]:
    return {name: _signature(meta_graph, name, keras_metadata) for name in names_in(meta_graph)}


def usual_value(key: str) -> str:
    """What an input of this name usually is at inference, if it is a switch for training; or ""."""
    name = key.rpartition("/")[2].lower()
    return next((text for pattern, text in _SWITCHES.items() if re.search(pattern, name)), "")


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


def _is_splits(field: Field, values: Field) -> bool:
    is_vector = field.shape is not None and len(field.shape) == 1 and not field.parts
    stem = re.sub(r"(_\d+)+$", "", values.key)
    return (
        is_vector
        and field.dtype in (dtypes.INT64, dtypes.INT32)
        and bool(re.fullmatch(rf"{re.escape(stem)}(_\d+)+", field.key))
    )


def with_parts_joined(fields: Sequence[Field], count: int, ragged_count: int) -> list[Field]:
    """TensorFlow saves a sparse or ragged input x as plain ones: x, x_1 and so on. Join those.

    There are `count` values for them, of which `ragged_count` may be ragged.
    """
    joined: list[Field] = []
    rest = list(fields)
    while rest:
        group, first = rest[:3], rest[0]
        ranks = [None if each.shape is None or each.parts else len(each.shape) for each in group]
        splits = list(itertools.takewhile(lambda each: _is_splits(each, rest[0]), rest[1:]))
        # A plain vector of integers looks just like more splits, so only the count tells.
        del splits[max(len(joined) + len(rest) - count - (ragged_count - 1), 1) :]
        if ragged_count and splits and not first.parts:
            ragged_count -= 1
            group, parts = [first, *splits], ragged.part_names(len(splits))
            joined.append(Field(first.key, tuple(tensors_of(group)), first.dtype, None, parts))
        elif ranks == [2, 1, 1] and first.dtype is group[2].dtype is dtypes.INT64:
            joined.append(
                Field(first.key, tuple(tensors_of(group)), group[1].dtype, None, sparse.PARTS)
            )
        else:
            joined += (group := [first])
        del rest[: len(group)]
    return joined
