"""Requests from Octave, cut out of the byte stream and decoded."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pytf.link import frames
from pytf.link.frames import Request


class Frame(NamedTuple):
    serial: int
    kind: int
    handle: int
    name: str
    folder: str
    # The whole frame, whose arguments start at `start`. None if it was too large to keep.
    data: bytes | None
    start: int


class Stream:
    """Only the current reader thread uses it."""

    def __init__(self, file: int) -> None:
        self._file = file
        self.unread = b""

    def read_more(self) -> None:
        self.unread += os.read(self._file, frames.MOST_REQUEST_BYTES)

    def _end_of_text(self, start: int) -> int:
        while (end := self.unread.find(b"\0", start)) < 0:
            if len(self.unread) > frames.MOST_REQUEST_BYTES:
                self.unread = self.unread[:start]
            self.read_more()
        return end

    def next_frame(self) -> Frame:
        while len(self.unread) < frames.REQUEST.size:
            self.read_more()
        serial, kind, handle, size = frames.REQUEST.unpack_from(self.unread)
        if kind not in (Request.CALL, Request.CALL_FROM_RAM, Request.CALL_FROM_DISK):
            self.unread = self.unread[frames.REQUEST.size :]
            return Frame(serial, kind, handle, "", "", b"", 0)
        name_end = self._end_of_text(frames.REQUEST.size)
        start = self._end_of_text(name_end + 1) + 1
        name = self.unread[frames.REQUEST.size : name_end].decode(errors="replace") or "pytf"
        folder = os.fsdecode(self.unread[name_end + 1 : start - 1])
        end, keep = start + size, size <= frames.MOST_REQUEST_BYTES
        while len(self.unread) < end:
            if not keep:
                end, self.unread = end - len(self.unread), b""
            self.read_more()
        data, self.unread = self.unread[:end], self.unread[end:]
        return Frame(serial, kind, handle, name, folder, data if keep else None, start)


def _arrays(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _arrays(item)
    elif not isinstance(value, str):
        raise TypeError


class Repeat:
    """A call that Octave is likely to make again with other numbers, as it does in a loop.

    Its arrays are views of `buffer`, so copying a like frame there decodes that frame.
    """

    def __init__(self, frame: Frame, buffer: bytearray, arguments: list[Any], call: Any) -> None:
        """Raises TypeError for arguments that are not views: objects and sparse matrices."""
        self.frame, self.buffer, self.call = frame, buffer, call
        origin = np.frombuffer(buffer, np.uint8).ctypes.data
        self._fixed: list[tuple[bytes, int]] = []
        at = frames.SERIAL.size
        for start, size in sorted((a.ctypes.data - origin, a.nbytes) for a in _arrays(arguments)):
            if size:
                self._fixed.append((bytes(buffer[at:start]), at))
                at = start + size
        self._fixed.append((bytes(buffer[at:]), at))

    def take(self, data: bytes) -> bool:
        """Adopt a frame of the same length, if it differs only in its serial and numbers."""
        for part, at in self._fixed:
            if not data.startswith(part, at):
                return False
        self.buffer[:] = data
        return True
