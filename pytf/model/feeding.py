"""From the values that a user gives a model to one array for each tensor, and back."""

import functools
import itertools
import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pytf.arrays import formats, frames, ragged, sparse
from pytf.arrays.specs import ArraySpec
from pytf.arrays.values import as_array, is_sparse
from pytf.base.checks import as_list, is_empty, wrong
from pytf.base.errors import InvalidArgumentError, listed
from pytf.base.public import option
from pytf.base.tables import counted
from pytf.binding import dtypes, tensors
from pytf.binding.tensors import Array
from pytf.formats import ordering
from pytf.formats.signature import (
    Field,
    Signature,
    listed_ones,
    position_of,
    tensors_of,
    usual_value,
    with_parts_joined,
)
from pytf.model.engines.base import Engine


class Feed(NamedTuple):
    """A user's value for one input, with the spec of each tensor that it fills."""

    field: Field
    specs: list[ArraySpec]
    value: Any


class Inputs:
    """Matches the values of a call to a model's inputs. `specs` has one item for each tensor."""

    def __init__(self, signature: Signature, specs: list[ArraySpec], note: str = "") -> None:
        """`note` says what else the model could give, which may explain its inputs."""
        self.fields, self.specs, self.note = signature.inputs, specs, note
        self._uses_ragged = functools.cache(signature.uses_ragged)
        self._is_order_known = self._is_order_safe = signature.is_order_known
        self._defaults = {
            field.key: tensors.to_array(tensors.from_proto(field.default))
            for field in self.fields
            if field.default is not None
        }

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

    def _fields_for(self, values: Collection[Any]) -> list[Field]:
        """With too few values, one sparse matrix or cell of rows may stand for several inputs."""
        if len(values) >= len(self.fields):
            return self.fields
        rows = [value for value in values if ragged.is_rows(value) and self._uses_ragged()]
        if rows or any(map(is_sparse, values)):
            return with_parts_joined(self.fields, len(values), len(rows))
        return self.fields

    def count_in(self, arguments: Sequence[Any]) -> int:
        """How many of Octave's arguments are inputs. Names and options come after those."""
        if arguments and isinstance(arguments[0], Mapping):
            return 1
        fields = self._fields_for(arguments[: len(self.fields) - 1])
        count = sum(field.default is None for field in fields)
        for field in [field for field in fields if field.default is not None]:
            # Options come in pairs, so a string that is left over is an input.
            is_text = count >= len(arguments) or isinstance(arguments[count], str | list)
            is_left_over = field.dtype is dtypes.STRING and (len(arguments) - count) % 2
            count += bool(is_left_over or not is_text)
        return count

    def _wrong_inputs(self, problem: str, wanted: Sequence[Field]) -> InvalidArgumentError:
        """Switches such as keep_prob are never guessed, but their usual value is worth saying."""
        usual = [(field.key, usual_value(field.key)) for field in wanted if not field.shape]
        hints = [f"for inference, '{key}' is usually {value}" for key, value in usual if value]
        return InvalidArgumentError("; ".join(filter(None, [problem, *hints, self.note])))

    def _by_position(self, fields: list[Field], given: Sequence[Any]) -> dict[str, Any]:
        """Optional inputs are left out from the last, or all at once if their order is unknown."""
        optional = [field for field in fields if field.default is not None]
        left_out = len(fields) - len(given)
        if left_out in (range(len(optional) + 1) if self._is_order_known else (0, len(optional))):
            fields = (
                [f for f in fields if f not in optional[len(optional) - left_out :]]
                if left_out
                else fields
            )
            self._check_order(fields)
            return dict(zip((field.key for field in fields), given, strict=True))
        required = [field for field in fields if field.default is None]
        more = (
            f" and optionally {listed(f.key for f in shown)}"
            if (shown := listed_ones(optional))
            else ""
        )
        raise self._wrong_inputs(
            f"the model takes {counted(len(required), 'input')} "
            f"({listed(field.key for field in required)}){more}, not {len(given)}",
            required,
        )

    def is_by_key(self, given: Sequence[Any]) -> bool:
        if len(given) != 1:
            return False
        if frame := frames.of(given[0]):
            if len(required := listed_ones(self.fields)) != 1:
                return True
            # Unless one of its columns can be the only input, a frame is simply a matrix.
            key, width = required[0].key, required[0].width
            columns = [np.asarray(column) for name, column in frame.columns if name == key]
            return bool(columns) and (width in (1, None) or ragged.is_rows(columns[0]))
        return isinstance(given[0], Mapping)

    def feeds(self, given: Sequence[Any], format: Any = None) -> list[Feed]:
        """The user's arguments in the order of the inputs, with labelled axes moved into place."""
        if self.is_by_key(given):
            named = given[0]
            if frame := frames.of(named):
                named = frame.by_name(field.key for field in self.fields)
            fields = self._fields_for(named.values())
            values = _by_key(fields, named)
        else:
            fields = self._fields_for(given)
            values = self._by_position(fields, given)
        if missing := [f for f in fields if f.key not in values and f.default is None]:
            keys = listed(field.key for field in missing)
            raise self._wrong_inputs(f"no value is given for the input {keys}", missing)
        specs = iter(self.specs)
        feeds = []
        for field, labels in zip(fields, _labels_for(fields, format), strict=True):
            own = list(itertools.islice(specs, len(field.tensors)))
            value = values[field.key] if field.key in values else self._defaults[field.key]
            # One string of labels for all inputs is not meant for a switch.
            if (
                labels
                and field.key in values
                and not (field.shape == () and isinstance(format, str))
            ):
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
        if len(labels) == sum(field.default is None for field in fields):
            rest = iter(labels)
            labels = [next(rest) if field.default is None else None for field in fields]
    if len(labels) != len(fields) or not all(isinstance(x, str) or is_empty(x) for x in labels):
        raise wrong(
            "Format", "labels such as 'SSCB', or a list of them with one for each input", format
        )
    return [None if is_empty(each) else each for each in labels]


def _by_key(fields: list[Field], named: Mapping[str, Any]) -> dict[str, Any]:
    """A name may also be a tensor's, or KEY/PART for a part of a sparse or ragged input."""
    values: dict[str, Any] = {}
    parts = {field.key: field.parts for field in fields}
    for name, value in named.items():
        key, _, part = str(name).rpartition("/")
        if name in parts:
            values[name] = value
        elif part in parts.get(key, ()):
            values.setdefault(key, {})[part] = value
        else:
            # An implied input is in the scope of whichever layer first needed it.
            implied = [f for f in fields if f.is_implied and f.key.endswith(f"/{name}")]
            for field in implied or [fields[position_of(fields, name, "input")]]:
                values[field.key] = value
    return values


def to_arrays(feeds: Sequence[Feed]) -> list[Array]:
    arrays = []
    for field, specs, value in feeds:
        if field.is_sparse:
            parts = sparse.to_parts(value, f"input '{field.key}'", field.shape)
        elif field.parts:
            parts = ragged.to_parts(value, f"input '{field.key}'", specs[0], len(specs) - 1)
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
            results.append(ragged.from_parts(own[0], own[1:]) if field.parts else own[0])
    return results
