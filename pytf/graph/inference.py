"""Working out an op's type and length attributes from its inputs, for graphs and eager ops."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pytf.arrays.octave import OctaveArray
from pytf.arrays.values import type_of
from pytf.base.checks import as_list
from pytf.base.errors import InvalidArgumentError, listed
from pytf.base.public import Object
from pytf.base.tables import counted
from pytf.binding import dtypes, protos
from pytf.binding.dtypes import DataType
from pytf.binding.protos import Message
from pytf.binding.tensors import Array
from pytf.graph.opdefs import OpSpec

# How firmly an input holds to its type: a tensor, a typed array, or a plain number (a Python
# literal or an Octave double), which takes the type of its neighbours.
TENSOR, TYPED, PLAIN = range(3)
_FOR_PLAIN_NUMBERS = ("float64", "float32", "int64", "int32", "complex128", "complex64")


class GivenType(NamedTuple):
    """The type that an input comes with, and how firmly it holds to that."""

    firmness: int
    dtype: DataType


def given_type(value: object, array: Array) -> GivenType:
    if isinstance(value, OctaveArray):
        is_plain = value.dtype in (np.float64, np.complex128)
    else:
        is_plain = not (hasattr(value, "dtype") or isinstance(value, Object))
    return GivenType(PLAIN if is_plain else TYPED, type_of(value, array))


def grouped(spec: OpSpec, inputs: Sequence[Any]) -> list[list[Any]]:
    """The inputs as one list for each of the op's arguments."""
    if spec.takes_list == [True] and not (len(inputs) == 1 and isinstance(inputs[0], list | tuple)):
        inputs = [inputs]
    if len(inputs) != len(spec.inputs):
        raise InvalidArgumentError(
            f"{spec.name} takes {counted(len(spec.inputs), 'input')} "
            f"({listed(arg.name for arg in spec.inputs)}), not {len(inputs)}"
        )
    pairs = zip(spec.takes_list, inputs, strict=True)
    return [as_list(value) if is_list else [value] for is_list, value in pairs]


def _chosen(attr: Message, given_types: list[GivenType]) -> int:
    """The code of the type for a type attribute that these inputs share."""
    firmest = min(given_types, key=lambda each: each.firmness)
    if firmest.firmness != PLAIN or any(each.dtype is dtypes.STRING for each in given_types):
        return firmest.dtype.code
    common = dtypes.from_numpy(np.result_type(*(each.dtype.numpy for each in given_types)))
    allowed, default = attr.allowed_values.list.type, attr.default_value.type
    if common is dtypes.INT64 and default == dtypes.INT32.code:
        return default
    if not allowed or common.code in allowed:
        return common.code
    preferred = (dtypes.from_user(name, "").code for name in _FOR_PLAIN_NUMBERS)
    return default or next((code for code in preferred if code in allowed), allowed[0])


def settle(
    spec: OpSpec, given: Mapping[str, Message], given_types: Sequence[Sequence[GivenType]]
) -> tuple[dict[str, Message], list[list[DataType]]]:
    """All the attributes that inputs decide, added to `given`, and the type of each input."""
    attrs = dict(given)
    sharing: dict[str, list[GivenType]] = {}
    for arg, group in zip(spec.inputs, given_types, strict=True):
        if arg.number_attr:
            attrs.setdefault(arg.number_attr, protos.new("AttrValue", i=len(group)))
        if arg.type_list_attr:
            codes = [_chosen(spec.attrs[arg.type_list_attr], [each]) for each in group]
            attrs.setdefault(arg.type_list_attr, protos.new("AttrValue", list={"type": codes}))
        if arg.type_attr and group:
            sharing.setdefault(arg.type_attr, []).extend(group)
    for name, shared in sharing.items():
        attrs.setdefault(name, protos.new("AttrValue", type=_chosen(spec.attrs[name], shared)))
    missing = [
        f"{name} ({attr.type})"
        for name, attr in spec.attrs.items()
        if name not in attrs and not attr.HasField("default_value")
    ]
    if missing:
        raise InvalidArgumentError(f"{spec.name} needs a value for {', '.join(missing)}")
    pairs = zip(spec.inputs, given_types, strict=True)
    return attrs, [_types(spec, arg, attrs, len(group)) for arg, group in pairs]


def _types(spec: OpSpec, arg: Message, attrs: Mapping[str, Message], count: int) -> list[DataType]:
    if arg.type_list_attr:
        codes = list(attrs[arg.type_list_attr].list.type)
    else:
        length = attrs[arg.number_attr].i if arg.number_attr else 1
        code = attrs[arg.type_attr].type if arg.type_attr in attrs else arg.type
        codes = [code] * min(length, count + 1)
    if len(codes) != count:
        raise InvalidArgumentError(
            f"{spec.name} input '{arg.name}' has {counted(count, 'item')}, which does not agree "
            f"with attribute {arg.type_list_attr or arg.number_attr}"
        )
    return [dtypes.from_code(code) for code in codes]
