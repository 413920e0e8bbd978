"""Requests from Octave, cut out of the stream of bytes."""

import os
from typing import NamedTuple

from pytf.base.system.channel import Channel
from pytf.remote.octave.binary_reader import MAGIC
from pytf.remote.octave.protocol import MOST_REQUEST_BYTES, REQUEST, Request

# Shortcut: in a loop, Octave's next call comes sooner than this thread could wake up for it.
_AWAKE_SECONDS = 250e-6


class Head(NamedTuple):
    """All of a request but its serial and its arguments. Only a call has a name."""

    kind: int
    handle: int = 0
    outputs: int = 0
    size: int = 0
    name: str = ""
    folder: str = ""


class Stream:
    """What Octave has sent and the core has not yet read. One thread at a time may use it."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._unread = channel, b""
        self._serial, self._last_call, self._is_in_loop = 0, Head(Request.REPEAT), False

    def _take(self, size: int) -> bytes:
        """The next bytes. More than a frame may hold are dropped as they come."""
        too_many = size > MOST_REQUEST_BYTES
        while len(self._unread) < size:
            if too_many:
                size, self._unread = size - len(self._unread), b""
            self._unread += self._channel.receive()
        taken, self._unread = self._unread[:size], self._unread[size:]
        return b"" if too_many else taken

    def _take_text(self) -> bytes:
        while (end := self._unread.find(b"\0")) < 0:
            self._unread = self._unread[:MOST_REQUEST_BYTES] + self._channel.receive()
        return self._take(end + 1)[:-1]

    def next(self) -> tuple[int, Head, bytes]:
        """The next request's serial, its head, and the arguments that came in its frame."""
        while len(self._unread) < REQUEST.size:
            self._unread += self._channel.receive(_AWAKE_SECONDS if self._is_in_loop else 0)
        self._is_in_loop = self._unread.startswith(MAGIC) and self._last_call.size > 0
        if self._is_in_loop:
            self._serial += 1
            return self._serial, self._last_call, self._take(self._last_call.size)
        serial, kind, handle, outputs, size = REQUEST.unpack(self._take(REQUEST.size))
        if kind not in (Request.CALL, Request.CALL_FROM_RAM, Request.CALL_FROM_DISK):
            self._serial = serial if kind == Request.SYNC else self._serial
            return serial, Head(kind, handle), b""
        name = self._take_text().decode(errors="replace") or "pytf"
        head = Head(kind, handle, outputs, size, name, os.fsdecode(self._take_text()))
        # A call that is sent again, in another form, keeps its serial.
        if serial != self._serial:
            self._serial, self._last_call = serial, head._replace(kind=Request.REPEAT)
        return serial, head, self._take(size)
