"""From the values that a user gives a model to one array for each tensor, and back."""

import itertools
import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from pytf.arrays import formats, sparse
from pytf.arrays.specs import Slot
from pytf.arrays.values import as_array, is_sparse
from pytf.base.checks import as_list, is_empty, wrong
from pytf.base.errors import InvalidArgumentError, listed
from pytf.base.public import option
from pytf.base.tables import counted
from pytf.binding.tensors import Array
from pytf.formats import ordering
from pytf.formats.signature import Port, Signature, port_named, tensors_of, with_sparse_triples

# An input's port, the slots of its tensors, and the user's value for it
Feed = tuple[Port, list[Slot], Any]


def _is_frame(value: object) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


class Inputs:
    """`slots` has one item for each tensor of `ports`."""

    def __init__(self, signature: Signature, slots: list[Slot]) -> None:
        self.ports, self.slots = signature.inputs, slots
        self._joined = with_sparse_triples(self.ports)
        self._is_order_safe = signature.is_order_known

    def mistakable(self, ports: Sequence[Port]) -> tuple[str, ...]:
        """Two of these inputs that a call by position could swap unnoticed; or none."""
        if self._is_order_safe:
            return ()
        slot_of = dict(zip(tensors_of(self.ports), self.slots, strict=True))
        slots = [slot_of[port.tensors[0]] for port in ports]
        forms = [(port.parts, port.dtype) for port in ports]
        sizes = [p.shape if p.parts else slot.shape for p, slot in zip(ports, slots, strict=True)]
        return ordering.mistakable([port.key for port in ports], forms, sizes)

    def _check_order(self, ports: list[Port]) -> None:
        if pair := self.mistakable(ports):
            quoted = [json.dumps(port.key, ensure_ascii=False) for port in ports]
            fields = ", ".join(f"{key}, x{number}" for number, key in enumerate(quoted, 1))
            items = ", ".join(f"{key}: x{number}" for number, key in enumerate(quoted, 1))
            raise InvalidArgumentError(
                f"the file does not record the order of its inputs, and '{pair[0]}' and "
                f"'{pair[1]}' take the same arrays. Give them by key, as in predict (struct "
                f"({fields})) or predict({{{items}}}) in Python; or list the keys in your own "
                f"order with {option('InputNames')} when you open the model"
            )
        self._is_order_safe = self._is_order_safe or ports is self.ports

    def _ports_for(self, values: Any) -> list[Port]:
        if self._joined != self.ports and any(map(is_sparse, values)):
            return self._joined
        return self.ports

    def count_in(self, arguments: Sequence[Any]) -> int:
        """How many of these arguments the inputs take up."""
        by_key = arguments and isinstance(arguments[0], Mapping)
        return 1 if by_key else len(self._ports_for(arguments))

    def is_by_key(self, given: Sequence[Any]) -> bool:
        if len(given) != 1:
            return False
        if _is_frame(given[0]):
            # For a model with one input, a frame with no such column is simply a matrix.
            return len(self.ports) != 1 or self.ports[0].key in given[0]
        return isinstance(given[0], Mapping)

    def feeds(self, given: Sequence[Any], format: Any = None) -> list[Feed]:
        """The user's arguments in the order of the ports, with labelled axes moved into place."""
        if self.is_by_key(given):
            named = given[0]
            if _is_frame(named):
                named = {port.key: named[port.key] for port in self.ports if port.key in named}
            ports = self._ports_for(named.values())
            values = _in_order(ports, named)
        else:
            ports, values = self._ports_for(given), list(given)
            if len(values) == len(ports):
                self._check_order(ports)
        if len(values) != len(ports):
            raise InvalidArgumentError(
                f"the model takes {counted(len(ports), 'input')} "
                f"({listed(port.key for port in ports)}), not {len(values)}"
            )
        slots = iter(self.slots)
        feeds = []
        for port, value, labels in zip(ports, values, labels_for(ports, format), strict=True):
            own = list(itertools.islice(slots, len(port.tensors)))
            if labels:
                value = formats.arranged(as_array(value, own[0].what), labels, own[0].what)
            feeds.append((port, own, value))
        return feeds


def labels_for(ports: Sequence[Port], format: Any) -> list[Any]:
    """`Format` as one string for each input: from one for all, a list, or a struct by key."""
    if isinstance(format, Mapping):
        by_position = {port_named(ports, key, "input"): labels for key, labels in format.items()}
        labels = [by_position.get(position) for position in range(len(ports))]
    else:
        labels = as_list(format) if isinstance(format, list | tuple) else [format] * len(ports)
    if len(labels) != len(ports) or not all(isinstance(x, str) or is_empty(x) for x in labels):
        raise wrong(
            "Format", "labels such as 'SSCB', or a list of them with one for each input", format
        )
    return [None if is_empty(each) else each for each in labels]


def _in_order(ports: list[Port], named: Mapping[str, Any]) -> list[Any]:
    values: dict[int, Any] = {}
    keys = {port.key: position for position, port in enumerate(ports)}
    for name, value in named.items():
        key, _, part = str(name).rpartition("/")
        if name not in keys and key in keys and part in ports[keys[key]].parts:
            values.setdefault(keys[key], {})[part] = value
        else:
            values[keys[name] if name in keys else port_named(ports, name, "input")] = value
    if missing := [port.key for position, port in enumerate(ports) if position not in values]:
        raise InvalidArgumentError(f"no value is given for the input {listed(missing)}")
    return [values[position] for position in range(len(ports))]


def to_arrays(feeds: Sequence[Feed]) -> list[Array]:
    arrays = []
    for port, slots, value in feeds:
        if port.is_sparse:
            parts = sparse.to_parts(value, f"input '{port.key}'", port.shape)
        elif port.parts:
            if not isinstance(value, Mapping) or set(value) != set(port.parts):
                raise wrong(f"input '{port.key}'", f"a struct of {listed(port.parts)}", value)
            parts = [value[part] for part in port.parts]
        else:
            arrays.append(slots[0].take(value, or_sample=True))
            continue
        arrays += map(Slot.take, slots, parts)
    return arrays


def from_arrays(ports: Sequence[Port], arrays: Sequence[Array]) -> list[Any]:
    """One result for each output port."""
    rest = iter(arrays)
    results: list[Any] = []
    for port in ports:
        own = list(itertools.islice(rest, len(port.tensors)))
        if port.is_sparse:
            results.append(sparse.from_parts(*own))
        else:
            results.append(dict(zip(port.parts, own, strict=True)) if port.parts else own[0])
    return results
