"""Which parts of an oct2py call's values travel on pytf's link, and finding them in containers."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pytf.base.public import Object


def mapped(value: Any, swap: Callable[[Any], Any]) -> Any:
    """Nested containers with `swap` applied to each part, before looking inside it.

    A container in which nothing is swapped is returned itself, so oct2py sees what it always did.
    """
    if (swapped := swap(value)) is not value:
        return swapped
    if isinstance(value, dict) and (changes := _changes(value.items(), swap)):
        is_struct = isinstance(value, sys.modules["oct2py"].Struct)
        value = (type(value) if is_struct else dict)({**value, **changes})
    elif isinstance(value, list | tuple | set) and (changes := _changes(enumerate(value), swap)):
        items = [changes.get(position, item) for position, item in enumerate(value)]
        value = tuple(items) if isinstance(value, tuple) else items
    elif isinstance(value, np.ndarray) and value.dtype.hasobject:
        value = value.copy()
        plain = value.view(np.ndarray)
        for cells in [plain[name] for name in plain.dtype.names or ()] or [plain]:
            for index, item in _changes(np.ndenumerate(cells), swap).items():
                cells[index] = item
    return value


def _changes(items: Iterable[tuple[Any, Any]], swap: Callable[[Any], Any]) -> dict[Any, Any]:
    return {key: new for key, item in items if (new := mapped(item, swap)) is not item}


def holds_object(value: Any) -> bool:
    found: list[bool] = []

    def look(part: Any) -> Any:
        found.append(isinstance(part, Object))
        return part

    mapped(value, look)
    return any(found)


def for_link(value: Any, settings: Any, converts_integers: bool) -> Any:
    """The value in the form for the link, or None if it is left to oct2py."""
    if is_number_list(value):
        numbers = np.array(value, object)
        is_logical = numbers.size and all(isinstance(number, bool) for number in numbers.flat)
        return for_link(numbers.astype(bool), settings, False) if is_logical else None
    if isinstance(value, bytes):
        return np.array(value, object)
    if isinstance(value, np.ndarray | np.generic):
        kind = "f" if value.dtype.name == "bfloat16" else value.dtype.kind
        is_strings = kind == "O" and value.size and all(isinstance(s, bytes) for s in value.flat)
        is_carried = is_strings or kind in ("fbc" if converts_integers else "fbciu")
        if not is_carried or isinstance(value, np.ma.MaskedArray):
            return None
        return value.reshape(-1, 1) if value.ndim == 1 and settings.oned_as == "column" else value
    if isinstance(value, str):
        return None if value.isascii() and "\0" not in value else value
    if isinstance(value, int) and 2**53 < abs(value) < 2**63 and not converts_integers:
        return np.int64(value)
    return value if isinstance(value, Object | bool) else None


def is_number_list(value: Any) -> bool:
    """oct2py makes a matrix of such a list, so its items must stay as they are."""
    return isinstance(value, list) and all(
        isinstance(item, int | float | complex) or is_number_list(item) for item in value
    )
