"""From the values that a user gives a model to one array for each tensor, and back."""

import itertools
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pytf.arrays import formats, sparse
from pytf.arrays.specs import ArraySpec
from pytf.arrays.values import as_array, is_frame, is_sparse
from pytf.base.checks import as_list, is_empty, wrong
from pytf.base.errors import InvalidArgumentError, listed
from pytf.base.public import option
from pytf.base.tables import counted
from pytf.binding.tensors import Array
from pytf.formats import ordering
from pytf.formats.signature import Field, Signature, position_of, tensors_of, with_sparse_triples
from pytf.model.engines.base import Engine


class Feed(NamedTuple):
    """A user's value for one input, with the spec of each tensor that it fills."""

    field: Field
    specs: list[ArraySpec]
    value: Any


class Inputs:
    """Matches the values of a call to a model's inputs. `specs` has one item for each tensor."""

    def __init__(self, signature: Signature, specs: list[ArraySpec]) -> None:
        self.fields, self.specs = signature.inputs, specs
        self._joined = with_sparse_triples(self.fields)
        self._is_order_safe = signature.is_order_known

    def confusion(self, fields: Sequence[Field]) -> str:
        """Why a call by position could swap two of these inputs unnoticed, or "" if it cannot."""
        if self._is_order_safe:
            return ""
        spec_of = dict(zip(tensors_of(self.fields), self.specs, strict=True))
        specs = [spec_of[field.tensors[0]] for field in fields]
        forms = [(field.parts, field.dtype) for field in fields]
        sizes = [p.shape if p.parts else spec.shape for p, spec in zip(fields, specs, strict=True)]
        pair = ordering.confusable_pair([field.key for field in fields], forms, sizes)
        if not pair:
            return ""
        return (
            f"the file does not record the order of its inputs, and '{pair[0]}' and '{pair[1]}' "
            "take the same arrays"
        )

    def _check_order(self, fields: list[Field]) -> None:
        if clash := self.confusion(fields):
            quoted = [json.dumps(field.key, ensure_ascii=False) for field in fields]
            pairs = ", ".join(f"{key}, x{number}" for number, key in enumerate(quoted, 1))
            items = ", ".join(f"{key}: x{number}" for number, key in enumerate(quoted, 1))
            raise InvalidArgumentError(
                f"{clash}. Give them by key, as in predict (struct ({pairs})) or "
                f"predict({{{items}}}) in Python; or list the keys in your own order with "
                f"{option('InputNames')} when you open the model"
            )
        self._is_order_safe = self._is_order_safe or fields is self.fields

    def _fields_for(self, values: Any) -> list[Field]:
        if self._joined != self.fields and any(map(is_sparse, values)):
            return self._joined
        return self.fields

    def count_in(self, arguments: Sequence[Any]) -> int:
        by_key = arguments and isinstance(arguments[0], Mapping)
        return 1 if by_key else len(self._fields_for(arguments))

    def is_by_key(self, given: Sequence[Any]) -> bool:
        if len(given) != 1:
            return False
        if is_frame(given[0]):
            # For a model with one input, a frame with no such column is simply a matrix.
            return len(self.fields) != 1 or self.fields[0].key in given[0]
        return isinstance(given[0], Mapping)

    def feeds(self, given: Sequence[Any], format: Any = None) -> list[Feed]:
        """The user's arguments in the order of the inputs, with labelled axes moved into place."""
        if self.is_by_key(given):
            named = given[0]
            if is_frame(named):
                named = {field.key: named[field.key] for field in self.fields if field.key in named}
            fields = self._fields_for(named.values())
            values = _in_order(fields, named)
        else:
            fields, values = self._fields_for(given), list(given)
            if len(values) == len(fields):
                self._check_order(fields)
        if len(values) != len(fields):
            raise InvalidArgumentError(
                f"the model takes {counted(len(fields), 'input')} "
                f"({listed(field.key for field in fields)}), not {len(values)}"
            )
        specs = iter(self.specs)
        feeds = []
        for field, value, labels in zip(fields, values, _labels_for(fields, format), strict=True):
            own = list(itertools.islice(specs, len(field.tensors)))
            if labels:
                value = formats.arranged(as_array(value, own[0].what), labels, own[0].what)
            feeds.append(Feed(field, own, value))
        return feeds


def shaped_like(array: Array, key: str, feeds: list[Feed], format: Any) -> Array:
    """An array of the input `key`'s shape, with the axes and the size of the user's value."""
    fields = [feed.field for feed in feeds]
    position = position_of(fields, key, "input")
    if format is not None and (labels := _labels_for(fields, format)[position]):
        array = formats.restored(array, labels)
    return array.reshape(as_array(feeds[position].value, "x").shape)


def _labels_for(fields: Sequence[Field], format: Any) -> list[Any]:
    """`Format` as one string for each input: from one for all, a list, or a struct by key."""
    if isinstance(format, Mapping):
        by_position = {position_of(fields, key, "input"): labels for key, labels in format.items()}
        labels = [by_position.get(position) for position in range(len(fields))]
    else:
        labels = as_list(format) if isinstance(format, list | tuple) else [format] * len(fields)
    if len(labels) != len(fields) or not all(isinstance(x, str) or is_empty(x) for x in labels):
        raise wrong(
            "Format", "labels such as 'SSCB', or a list of them with one for each input", format
        )
    return [None if is_empty(each) else each for each in labels]


def _in_order(fields: list[Field], named: Mapping[str, Any]) -> list[Any]:
    values: dict[int, Any] = {}
    keys = {field.key: position for position, field in enumerate(fields)}
    for name, value in named.items():
        key, _, part = str(name).rpartition("/")
        if name not in keys and key in keys and part in fields[keys[key]].parts:
            values.setdefault(keys[key], {})[part] = value
        else:
            values[keys[name] if name in keys else position_of(fields, name, "input")] = value
    if missing := [field.key for position, field in enumerate(fields) if position not in values]:
        raise InvalidArgumentError(f"no value is given for the input {listed(missing)}")
    return [values[position] for position in range(len(fields))]


def to_arrays(feeds: Sequence[Feed]) -> list[Array]:
    arrays = []
    for field, specs, value in feeds:
        if field.is_sparse:
            parts = sparse.to_parts(value, f"input '{field.key}'", field.shape)
        elif field.parts:
            if not isinstance(value, Mapping) or set(value) != set(field.parts):
                raise wrong(f"input '{field.key}'", f"a struct of {listed(field.parts)}", value)
            parts = [value[part] for part in field.parts]
        else:
            arrays.append(specs[0].fit(value, or_sample=True))
            continue
        arrays += map(ArraySpec.fit, specs, parts)
    return arrays


def run(engine: Engine, feeds: Sequence[Feed], fields: Sequence[Field]) -> list[Any]:
    """The result for each of the output `fields`."""
    rest = iter(engine.run(to_arrays(feeds)))
    results: list[Any] = []
    for field in fields:
        own = list(itertools.islice(rest, len(field.tensors)))
        if field.is_sparse:
            results.append(sparse.from_parts(*own))
        else:
            results.append(dict(zip(field.parts, own, strict=True)) if field.parts else own[0])
    return results
