"""Serving one Octave: read a request, carry it out, reply.

The thread that reads a request also runs it, since handing it over would cost more than a small
model does. If it takes long, the watchdog starts a new reader, so that Octave can give up on the
call and make another.
"""

import contextlib
import os
import select
import threading
import time
from collections.abc import Callable
from typing import Any

from pytf.base import caller
from pytf.base.errors import DataLossError, InvalidArgumentError, ResourceExhaustedError
from pytf.base.system.channel import Spool
from pytf.diagnosis import doctor
from pytf.remote.handles import Handles
from pytf.remote.octave import binary_reader, dispatch, protocol, replies
from pytf.remote.octave.protocol import Reply, Request
from pytf.remote.octave.requests import Frame, Prepared, Stream

HEARTBEAT_SECONDS = 0.05
_MOST_PREPARED = 64


class _Reader(caller.Caller):
    """One reader thread, and its view of Octave. Notices and progress go to Octave's terminal."""

    def __init__(self, server: "Server") -> None:
        self._server = server
        self.serial, self.frame = 0, Frame(Request.CANCEL, 0)
        self.spent: list[Any] = []
        self.prepared: dict[Frame, Prepared | None] = {}

    def remember(self, frame: Frame, buffer: bytearray, arguments: list[Any], call: Any) -> None:
        """Prepare for a call that has now come twice."""
        if len(self.prepared) > _MOST_PREPARED:
            self.prepared.clear()
        if frame in self.prepared:
            with contextlib.suppress(TypeError):
                self.prepared[frame] = Prepared(buffer, arguments, call)
        self.prepared.setdefault(frame, None)

    @property
    def folder(self) -> str:  # type: ignore[override]
        return self.frame.folder

    @property
    def gave_up(self) -> bool:  # type: ignore[override]
        return self._server.awaited != self.serial

    def write(self, text: str) -> None:
        if self._server.watched is None:
            return super().write(text)
        notice = protocol.reply(self.serial, Reply.NOTICE, text.encode(errors="backslashreplace"))
        self._server.send_aside(self.serial, notice)

    def isatty(self) -> bool:
        return super().isatty() if self._server.watched is None else self._server.watched


class Server:
    """`watched` says whether someone sees Octave's output; None, that it is this process's own."""

    def __init__(self, spool: Spool, watched: bool | None = None) -> None:
        self.spool, self.watched = spool, watched
        self.handles = Handles()
        # Functions that this link offers besides pytf's own, or in their place.
        self.extras: dict[str, Callable[..., Any]] = {"pytf.doctor": doctor.with_text}
        # Whether this process is Octave's to move, so that a graph's relative paths follow `cd`
        self.follows_octave = False
        # The serial of the call that Octave waits for, or 0.
        self.awaited = 0
        self._stream = Stream(spool.requests)
        self._lock = threading.Lock()
        self._is_stopped = False
        self._reader_is_busy = False
        self._start_reader()
        threading.Thread(target=self._watch, name="pytf-watchdog", daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            self.awaited = 0
            os.write(self.spool.requests, protocol.REQUEST.pack(0, Request.CANCEL, 0, 0))
        self.handles.clear()

    def _start_reader(self) -> None:
        self._reader = _Reader(self)
        threading.Thread(
            target=self._serve, args=[self._reader], name="pytf-link", daemon=True
        ).start()

    def _watch(self) -> None:
        seen: object = None
        waited_for = 0
        while not self._is_stopped:
            time.sleep(HEARTBEAT_SECONDS)
            with self._lock:
                working = self._reader_is_busy and (self._reader, self._reader.serial)
                if working and working == seen and not self._is_stopped:
                    self._reader_is_busy = False
                    self._start_reader()
                seen = working
            if (serial := self.awaited) == waited_for:
                self.send_aside(serial, protocol.reply(serial, Reply.HEARTBEAT))
            waited_for = serial

    def send_aside(self, serial: int, frame: bytes) -> None:
        """Send a frame that may be dropped, if Octave has stopped reading."""
        with self._lock:
            if serial and self.awaited == serial:
                ready = select.poll()
                ready.register(self.spool.replies, select.POLLOUT)
                if ready.poll(0):
                    os.write(self.spool.replies, frame)

    def _serve(self, reader: _Reader) -> None:
        caller.serve(reader)
        next_request, spool, lock = self._stream.next, self.spool, self._lock
        while not self._is_stopped:
            serial, frame, saved = next_request()
            if frame.name:
                self.awaited = serial
            reader.serial, reader.frame, self._reader_is_busy = serial, frame, True
            answer = (self._answer if frame.name else self._control)(reader, frame, saved)
            with lock:
                if answer and self.awaited == serial:
                    if type(answer) is not bytes:
                        reader.spent.append(answer)
                        answer = replies.in_shared_file(serial, answer, spool)
                    # Before the write: after it, another reader may already have the next call.
                    self.awaited = 0
                    os.write(spool.replies, answer)
                elif answer and not self._is_stopped:
                    spool.sweep(serial)
                is_replaced = self._reader is not reader
                if not is_replaced:
                    self._reader_is_busy = False
            # Large buffers are freed only now, while Octave is busy with the reply.
            reader.spent.clear()
            if is_replaced:
                return
        with lock:
            spool.close()

    def _control(self, reader: _Reader, frame: Frame, _: bytes) -> None:
        if frame.kind == Request.RELEASE:
            self.handles.release(frame.handle)
            return
        with self._lock:
            self.awaited = 0
            if frame.kind == Request.SYNC:
                os.write(self.spool.replies, protocol.sync_marker(reader.serial))
        if not self._is_stopped:
            self.spool.sweep(reader.serial)

    def _answer(self, reader: _Reader, frame: Frame, saved: bytes) -> Any:
        serial = reader.serial
        if self.follows_octave and frame.kind != Request.REPEAT:
            with contextlib.suppress(OSError):
                os.chdir(frame.folder)
        try:
            prepared = reader.prepared.get(frame)
            if prepared and prepared.take(saved):
                result = prepared.call(self.handles)
            elif call := self._decoded(reader, frame, saved):
                result = call(self.handles)
            else:
                return protocol.reply(serial, Reply.SEND_ON_DISK)
            if self.awaited == serial:
                return replies.for_result(serial, result, self.handles, self.spool)
            return None
        except binary_reader.SendAgain:
            return protocol.reply(serial, Reply.SEND_IN_FULL)
        except Exception as problem:
            return replies.for_error(serial, problem, frame.name)

    def _decoded(self, reader: _Reader, frame: Frame, saved: bytes) -> dispatch.Call | None:
        """None if the arguments did not fit in RAM, which Octave's `save` does not report."""
        if frame.size > protocol.MOST_REQUEST_BYTES:
            raise ResourceExhaustedError(
                f"a frame may hold {protocol.MOST_REQUEST_BYTES} bytes at most"
            )
        buffer, is_inline = bytearray(saved), frame.kind in (Request.CALL, Request.REPEAT)
        on_disk = frame.kind == Request.CALL_FROM_DISK
        try:
            data = buffer if is_inline else self.spool.read_request(reader.serial, saved, on_disk)
            reader.spent.append(data)
            arguments = binary_reader.read(data, self.handles.get)
        except DataLossError:
            if is_inline:
                raise
            if on_disk:
                raise self.spool.no_room("the arguments") from None
            return None
        if not isinstance(arguments, list):
            raise InvalidArgumentError("the arguments must come as a cell")
        call = dispatch.prepare(frame.name, frame.handle, arguments, self.handles, self.extras)
        if is_inline and frame.handle != protocol.NO_OBJECT:
            reader.remember(frame, buffer, arguments, call)
        return call
