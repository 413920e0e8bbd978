"""Requests from Octave, cut out of the stream of bytes."""

import functools
import os
import secrets
from typing import NamedTuple

from pytf.base.errors import Error
from pytf.base.system.channel import Channel
from pytf.remote.octave import binary_reader
from pytf.remote.octave.binary_reader import MAGIC, NotExpanded
from pytf.remote.octave.protocol import MOST_REQUEST_BYTES, NO_OBJECT, REQUEST, Request

# Shortcut: in a loop, Octave's next call comes sooner than this thread could wake up for it.
_AWAKE_SECONDS = 250e-6


# In a saved call, the first cell within is that of the arguments.
_CELL = b"\4\0\0\0cell"


class Head(NamedTuple):
    """All of a request but its serial and its arguments. Only a call has a name."""

    kind: int
    handle: int = 0
    outputs: int = 0
    size: int = 0
    name: str = ""
    folder: str = ""


@functools.lru_cache(maxsize=256)
def _head_of(start: bytes, size: int) -> Head:
    """For a saved call of this size, from its bytes before the arguments."""
    try:
        name, handle, outputs, folder = binary_reader.first_items(start, 4)
        numbers = int(handle.item()), int(outputs.item())
        return Head(Request.CALL, *numbers, size, str(name) or "pytf", str(folder))
    except (Error, NotExpanded, AttributeError, ValueError, OverflowError):
        return Head(Request.CALL, NO_OBJECT, 0, size, "pytf")


class Stream:
    """What Octave has sent and the core has not yet read. One thread at a time may use it."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._unread = channel, b""
        self._serial, self._is_in_loop = 0, False
        # No argument holds this by chance.
        self.ending = secrets.token_hex(8).encode()

    def _take(self, size: int) -> bytes:
        taken, self._unread = self._unread[:size], self._unread[size:]
        return taken

    def _take_text(self) -> bytes:
        while (end := self._unread.find(b"\0")) < 0:
            self._unread = self._unread[:MOST_REQUEST_BYTES] + self._channel.receive()
        return self._take(end + 1)[:-1]

    def next(self) -> tuple[int, Head, bytes]:
        """The next request's serial, its head, and the arguments that came in its frame."""
        while len(self._unread) < REQUEST.size:
            self._unread += self._channel.receive(_AWAKE_SECONDS if self._is_in_loop else 0)
        if self._unread.startswith(MAGIC):
            self._is_in_loop = True
            while (end := self._unread.find(self.ending)) < 0:
                self._unread = self._unread[-MOST_REQUEST_BYTES:] + self._channel.receive()
            end += len(self.ending)
            saved, self._unread = self._unread[:end], self._unread[end:]
            self._serial += 1
            return self._serial, _head_of(saved[: saved.find(_CELL, 32)], end), saved
        serial, kind, handle, outputs = REQUEST.unpack(self._take(REQUEST.size))
        self._is_in_loop &= kind == Request.RELEASE
        if kind not in (Request.CALL_FROM_RAM, Request.CALL_FROM_DISK):
            self._serial = serial if kind == Request.SYNC else self._serial
            return serial, Head(kind, handle), b""
        name = self._take_text().decode(errors="replace") or "pytf"
        head = Head(kind, handle, outputs, 0, name, os.fsdecode(self._take_text()))
        self._serial = serial
        return serial, head, b""
