"""Checks of plain arguments, in the forms that Python and Octave give them."""

import contextlib
import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from pytf.base import caller
from pytf.base.errors import InvalidArgumentError

# No NUL, and no surrogates but those that stand for undecodable bytes
_PATH = "[^\0\ud800-\udc7f\udd00-\udfff]{1,4096}"


def wrong(what: str, wanted: str, value: object) -> InvalidArgumentError:
    if isinstance(value, np.ndarray):
        size = "x".join(map(str, value.shape))
        given = repr(value.item()) if value.size == 1 else f"a {size} array"
    elif value is None or isinstance(value, str | int | float):
        given = ascii(value)[:60]
    else:
        given = f"a {type(value).__name__}"
    return InvalidArgumentError(f"{what} must be {wanted}, not {given}")


def is_empty(value: object) -> bool:
    """Whether a value says "none": None, or Octave's [], "" or {}."""
    if isinstance(value, np.ndarray):
        return value.size == 0
    return value is None or (isinstance(value, str | bytes | list | tuple) and not value)


def as_list(value: object) -> list[Any]:
    """The items of a list or cell; anything else is one item, or none if it is empty."""
    if isinstance(value, list | tuple):
        return list(value)
    return [] if is_empty(value) else [value]


def as_text(value: object, what: str) -> str:
    """Text that TensorFlow can hold as a name: valid UTF-8 with no NUL."""
    if not isinstance(value, str):
        raise wrong(what, "a string", value)
    if "\0" in value or value.encode(errors="replace").decode() != value:
        raise wrong(what, "valid UTF-8 text without NUL", value)
    return value


def as_texts(value: object, what: str) -> list[str]:
    items = sorted(value, key=str) if isinstance(value, set | frozenset) else as_list(value)
    return [as_text(item, what) for item in items]


def _unboxed(value: Any) -> Any:
    return value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value


def as_integer(value: object, what: str, least: int = 0, most: int = 2**31 - 1) -> int:
    number = _unboxed(value)
    if not (isinstance(number, int | float) and least <= number <= most and number % 1 == 0):
        raise wrong(what, f"a whole number from {least} to {most}", value)
    return int(number)


def as_number(value: object, what: str) -> float:
    if not isinstance(number := _unboxed(value), int | float):
        raise wrong(what, "a number", value)
    return float(number)


def as_seconds(value: object, what: str) -> float:
    number = _unboxed(value)
    if not (isinstance(number, int | float) and 0 <= number <= math.inf):
        raise wrong(what, "a number of seconds, zero or more", value)
    return min(float(number), 1e9)


def as_flag(value: object, what: str) -> bool:
    flag = _unboxed(value)
    if not (isinstance(flag, int | float) and flag in (0, 1)):
        raise wrong(what, "true or false", value)
    return bool(flag)


def as_bytes(value: object, what: str) -> bytes:
    """Serialized data: bytes, or Octave's uint8 or char row."""
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if isinstance(value, str):
        with contextlib.suppress(UnicodeError):
            return value.encode(errors="surrogateescape")
    if isinstance(value, np.ndarray) and (value.dtype == np.uint8 or not value.size):
        return value.tobytes()
    raise wrong(what, "serialized bytes (uint8 in Octave)", value)


def as_path(value: object, what: str) -> Path:
    """An absolute path. A relative one starts from the caller's current folder."""
    if not isinstance(value, str | os.PathLike) or not re.fullmatch(_PATH, str(value)):
        raise wrong(what, "a path", value)
    joined = os.path.join(caller.current().folder, os.path.expanduser(value))
    return Path(os.path.realpath(joined))
