"""Requests from Octave, cut out of the byte stream and decoded."""

import os
import select
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pytf.remote.octave import protocol
from pytf.remote.octave.binary_reader import MAGIC
from pytf.remote.octave.protocol import Request

_AWAKE_SECONDS = 250e-6


class Frame(NamedTuple):
    kind: int
    handle: int
    name: str = ""
    folder: str = ""
    size: int = 0


class Stream:
    """Only the current reader thread uses it."""

    def __init__(self, file: int) -> None:
        self._file = file
        self._unread = b""
        self._repeat = Frame(Request.CANCEL, 0)
        self._serial = 0
        self._in_loop = False
        self._ready = select.poll()
        self._ready.register(file, select.POLLIN)

    def _stay_awake(self) -> None:
        """Octave's next call in a loop is moments away, and waking up would slow it by a tenth."""
        deadline = time.perf_counter() + _AWAKE_SECONDS
        while not self._ready.poll(0) and time.perf_counter() < deadline:
            os.sched_yield()

    def _read_more(self) -> None:
        self._unread += os.read(self._file, protocol.MOST_REQUEST_BYTES)

    def _take(self, size: int) -> bytes:
        """The next bytes. More than a frame may hold are dropped as they come."""
        too_many = size > protocol.MOST_REQUEST_BYTES
        while len(self._unread) < size:
            if too_many:
                size, self._unread = size - len(self._unread), b""
            self._read_more()
        taken, self._unread = self._unread[:size], self._unread[size:]
        return b"" if too_many else taken

    def _take_text(self) -> bytes:
        while (end := self._unread.find(b"\0")) < 0:
            self._unread = self._unread[: protocol.MOST_REQUEST_BYTES]
            self._read_more()
        return self._take(end + 1)[:-1]

    def next(self) -> tuple[int, Frame, bytes]:
        """The next request's serial, its frame, and the arguments that came in it."""
        if not self._unread:
            if self._in_loop:
                self._stay_awake()
            data = os.read(self._file, protocol.MOST_REQUEST_BYTES)
            self._in_loop = len(data) == self._repeat.size and data.startswith(MAGIC)
            if self._in_loop:
                self._serial += 1
                return self._serial, self._repeat, data
            self._unread = data
        while len(self._unread) < protocol.REQUEST.size:
            self._read_more()
        if self._unread.startswith(MAGIC) and self._repeat.size:
            self._serial, self._in_loop = self._serial + 1, True
            return self._serial, self._repeat, self._take(self._repeat.size)
        serial, kind, handle, size = protocol.REQUEST.unpack(self._take(protocol.REQUEST.size))
        if kind not in (Request.CALL, Request.CALL_FROM_RAM, Request.CALL_FROM_DISK):
            self._serial = serial if kind == Request.SYNC else self._serial
            return serial, Frame(kind, handle), b""
        name = self._take_text().decode(errors="replace") or "pytf"
        frame = Frame(kind, handle, name, os.fsdecode(self._take_text()), size)
        # A call that is sent again, in another form, keeps its serial.
        if serial != self._serial:
            self._serial, self._repeat = serial, frame._replace(kind=Request.REPEAT)
        return serial, frame, self._take(size)


def _arrays(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _arrays(item)
    elif not isinstance(value, str):
        raise TypeError


class Prepared:
    """A call that Octave is likely to make again with other numbers, as it does in a loop.

    Its arrays are views of `buffer`, so copying like arguments there decodes them.
    """

    def __init__(self, buffer: bytearray, arguments: list[Any], call: Any) -> None:
        """Raises TypeError for arguments that are not views: objects and sparse matrices."""
        self.buffer, self.call = buffer, call
        origin = np.frombuffer(buffer, np.uint8).ctypes.data
        self._fixed: list[tuple[bytes, int]] = []
        at = 0
        for start, size in sorted((a.ctypes.data - origin, a.nbytes) for a in _arrays(arguments)):
            if size:
                self._fixed.append((bytes(buffer[at:start]), at))
                at = start + size
        self._fixed.append((bytes(buffer[at:]), at))

    def take(self, data: bytes) -> bool:
        """Adopt arguments of the same size, if they differ only in their numbers."""
        for part, at in self._fixed:
            if not data.startswith(part, at):
                return False
        self.buffer[:] = data
        return True
