"""Protobuf options that users give as serialized bytes or as a struct (dict)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pytf.base.checks import as_bytes, as_flag, as_list, is_empty
from pytf.base.errors import InvalidArgumentError, not_found
from pytf.base.public import snake_case
from pytf.binding import protos
from pytf.binding.protos import Message


def message_from(name: str, value: Any, what: str) -> Message:
    if is_empty(value):
        return protos.new(name)
    if hasattr(value, "SerializeToString"):
        value = value.SerializeToString()
    if not isinstance(value, Mapping):
        return protos.parse(name, as_bytes(value, what), what, error=InvalidArgumentError)
    from google.protobuf import json_format

    message = protos.new(name)
    try:
        return json_format.ParseDict(_fields(message.DESCRIPTOR, value), message)
    except (json_format.ParseError, TypeError, ValueError) as problem:
        raise InvalidArgumentError(f"{what}: {str(problem).splitlines()[0]}") from None


def _fields(descriptor: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """A struct in the form that protobuf's JSON parser takes. Octave's numbers are all arrays."""
    fields: dict[str, Any] = {}
    for key, value in given.items():
        field = descriptor.fields_by_name.get(snake_case(str(key)))
        if field is None:
            raise not_found(f"{descriptor.name} field", str(key), descriptor.fields_by_name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            item = field.message_type.fields_by_name["value"]
            fields[field.name] = {name: _item(item, each) for name, each in dict(value).items()}
        elif isinstance(field.default_value, list):
            items = value.ravel().tolist() if isinstance(value, np.ndarray) else as_list(value)
            fields[field.name] = [_item(field, each) for each in items]
        else:
            fields[field.name] = _item(field, value)
    return fields


def _item(field: Any, value: Any) -> Any:
    if field.message_type and isinstance(value, Mapping):
        return _fields(field.message_type, value)
    if field.type == field.TYPE_BOOL:
        return as_flag(value, field.name)
    if isinstance(value, np.ndarray | np.generic):
        value = value.item()
    return int(value) if isinstance(value, float) and value.is_integer() else value
