"""Shortcut: a call that Octave repeats with other numbers, as in a loop, is decoded only once.

A decoded call's arrays are views of a buffer. Copying new arguments there gives it their numbers.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from pytf.remote.octave.dispatch import Call
from pytf.remote.octave.requests import Head

_MOST_KEPT = 64


def _arrays(value: Any) -> Iterator[np.ndarray]:
    """Raises TypeError for what is neither a view nor text: objects and sparse matrices."""
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _arrays(item)
    elif not isinstance(value, str):
        raise TypeError


def _fixed_parts(buffer: bytearray, arguments: list[Any]) -> list[tuple[bytes, int]]:
    """The bytes between the arrays' numbers, each piece with its position."""
    origin, parts, at = np.frombuffer(buffer, np.uint8).ctypes.data, [], 0
    for start, size in sorted((a.ctypes.data - origin, a.nbytes) for a in _arrays(arguments)):
        if size:
            parts.append((bytes(buffer[at:start]), at))
            at = start + size
    return [*parts, (bytes(buffer[at:]), at)]


class RepeatedCalls:
    """The calls that have come twice. Each thread needs its own, as a call reads its buffer."""

    def __init__(self) -> None:
        self._kept: dict[Head, tuple[Call, bytearray, list[tuple[bytes, int]]] | None] = {}

    def remember(self, head: Head, call: Call, buffer: bytearray, arguments: list[Any]) -> None:
        if len(self._kept) > _MOST_KEPT:
            self._kept.clear()
        if head in self._kept:
            with contextlib.suppress(TypeError):
                self._kept[head] = call, buffer, _fixed_parts(buffer, arguments)
        self._kept.setdefault(head, None)

    def find(self, head: Head, saved: bytes) -> Call | None:
        """The call for these arguments, if they differ from its last only in their numbers."""
        if not (kept := self._kept.get(head)):
            return None
        call, buffer, fixed_parts = kept
        for part, at in fixed_parts:
            if not saved.startswith(part, at):
                return None
        buffer[:] = saved
        return call
