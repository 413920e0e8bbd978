"""Attribute values, to and from AttrValue messages. The op definition says which kind is due."""

import re
from typing import Any

import numpy as np

from pytf.arrays import shapes
from pytf.arrays.casting import cast
from pytf.arrays.octave import natural
from pytf.arrays.values import as_array, type_of
from pytf.base.checks import as_bytes, as_flag, as_list, as_text, is_empty, wrong
from pytf.binding import dtypes, protos, tensors
from pytf.binding.dtypes import DataType
from pytf.binding.protos import Message
from pytf.graph.function import TF_Function

_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}
_DEVICE_PART = re.compile(r"|job:[\w*-]+|(replica|task):[\d*]+|(device:)?\w+:[\d*]+|device:\w+")


def as_device(value: object) -> str:
    """A device name, whole or partial. Empty means unconstrained."""
    name = "" if is_empty(value) else as_text(value, "the device")
    parts = name.split("/")
    if not all(map(_DEVICE_PART.fullmatch, parts)):
        raise wrong("the device", "a name such as '/device:CPU:0', or empty", name)
    whole = ("job:", "replica:", "task:", "device:")
    return "".join(f"/{p}" if p.startswith(whole) else f"/device:{p.upper()}" for p in parts if p)


def _number(value: Any, dtype: DataType, what: str) -> Any:
    array = as_array(value, what)
    if array.size != 1:
        raise wrong(what, "one number", value)
    return cast(array, dtype, what).item()


def _item(kind: str, value: Any, what: str, dtype: DataType | None) -> Any:
    match kind:
        case "string":
            return as_bytes(value, what)
        case "int":
            return _number(value, dtypes.INT64, what)
        case "float":
            return _number(value, dtypes.FLOAT, what)
        case "bool":
            return as_flag(value, what)
        case "type":
            return dtypes.from_user(value, what).code
        case "shape":
            return shapes.to_proto(shapes.from_user(value, what))
        case "tensor":
            array = natural(as_array(value, what))
            dtype = dtype or type_of(value, array)
            return tensors.to_proto(cast(array, dtype, what), dtype)
        case _:
            return {"name": value.name if isinstance(value, TF_Function) else as_text(value, what)}


def encode(kind: str, value: Any, what: str, dtype: DataType | None = None) -> Message:
    """An AttrValue of a kind such as "int" or "list(shape)". A tensor is cast to `dtype`."""
    item_kind = kind.removeprefix("list(").removesuffix(")")
    field = _FIELDS.get(item_kind, item_kind)
    if item_kind == kind:
        return protos.new("AttrValue", **{field: _item(kind, value, what, dtype)})
    if isinstance(value, np.ndarray) and item_kind in _FIELDS:
        value = value.ravel().tolist()
    items = [_item(item_kind, item, what, None) for item in as_list(value)]
    return protos.new("AttrValue", list={field: items})


def _plain(field: str, value: Any) -> Any:
    match field:
        case "s":
            return value.decode(errors="surrogateescape")
        case "type":
            return dtypes.from_code(value).tf_name
        case "shape":
            return shapes.UNKNOWN_RANK if value.unknown_rank else shapes.from_proto(value)
        case "tensor":
            return tensors.to_array(tensors.from_proto(value))
        case "func":
            return value.name
        case _:
            return value


def decode(value: Message) -> Any:
    """An AttrValue as a value that `encode` would take."""
    field = value.WhichOneof("value")
    if field != "list":
        return _plain(field, getattr(value, field)) if field else None
    return [_plain(kind.name, item) for kind, items in value.list.ListFields() for item in items]
