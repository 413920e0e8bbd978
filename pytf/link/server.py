"""Serving one Octave: read a request, carry it out, reply.

The thread that reads a request also runs it, since handing it over would cost more than a small
model does. If it takes long, the watchdog starts a new reader, so that Octave can give up on the
call and make another.
"""

import contextlib
import os
import select
import threading
from collections.abc import Callable
from typing import Any

from pytf.base import caller
from pytf.base.errors import DataLossError, InvalidArgumentError, ResourceExhaustedError
from pytf.link import dispatch, frames, octave_reader, replies
from pytf.link.frames import Reply, Request
from pytf.link.handles import Handles
from pytf.link.requests import Frame, Repeat, Stream
from pytf.link.spool import Spool

HEARTBEAT_SECONDS = 0.05
_MOST_REPEATS = 64


class _Reader(caller.Caller):
    """One reader thread, and its view of Octave. Notices and progress go to Octave's terminal."""

    def __init__(self, server: "Server") -> None:
        self._server = server
        self.serial = 0
        # By length of frame. None marks a length seen once, which is not yet worth preparing for.
        self.repeats: dict[int, Repeat | None] = {}

    @property
    def gave_up(self) -> bool:  # type: ignore[override]
        return self._server.awaited != self.serial

    def write(self, text: str) -> None:
        if self._server.watched is None:
            return super().write(text)
        notice = frames.reply(self.serial, Reply.NOTICE, text.encode(errors="backslashreplace"))
        self._server.send_aside(self.serial, notice)

    def isatty(self) -> bool:
        return super().isatty() if self._server.watched is None else self._server.watched


class Server:
    """`watched` says whether someone sees Octave's output; None, that it is this process's own."""

    def __init__(self, spool: Spool, watched: bool | None = None) -> None:
        self.spool, self.watched = spool, watched
        self.handles = Handles()
        # Functions that this link offers besides pytf's own, or in their place.
        self.extras: dict[str, Callable[..., Any]] = {}
        self.on_new_folder: Callable[[str], None] = lambda folder: None
        # The serial of the call that Octave waits for, or 0.
        self.awaited = 0
        self._stream = Stream(spool.requests)
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._reader_is_busy = False
        self._start_reader()
        threading.Thread(target=self._watch, name="pytf-watchdog", daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self._stopped.set()
            self.awaited = 0
            os.write(self.spool.requests, frames.REQUEST.pack(0, Request.CANCEL, 0, 0))
        self.handles.clear()

    def _start_reader(self) -> None:
        self._reader = _Reader(self)
        threading.Thread(target=self._serve, args=[self._reader], name="pytf-link", daemon=True).start()

    def _watch(self) -> None:
        seen: object = None
        while not self._stopped.wait(HEARTBEAT_SECONDS):
            with self._lock:
                working = self._reader_is_busy and (self._reader, self._reader.serial)
                if working and working == seen and not self._stopped.is_set():
                    self._reader_is_busy = False
                    self._start_reader()
                seen = working
            if working or (self.awaited and not self._reader_is_busy):
                self.send_aside(self.awaited, frames.reply(self.awaited, Reply.HEARTBEAT))

    def send_aside(self, serial: int, frame: bytes) -> None:
        """Send a frame that may be dropped, if Octave has stopped reading."""
        with self._lock:
            if serial and self.awaited == serial == frames.REPLY.unpack_from(frame)[0]:
                ready = select.poll()
                ready.register(self.spool.replies, select.POLLOUT)
                if ready.poll(0):
                    os.write(self.spool.replies, frame)

    def _serve(self, reader: _Reader) -> None:
        caller.serve(reader)
        stream, repeats, spool = self._stream, reader.repeats, self.spool
        while True:
            if not stream.unread:
                stream.read_more()
            repeat = repeats.get(len(stream.unread))
            if repeat and repeat.frame.folder == reader.folder and repeat.take(stream.unread):
                frame, serial = repeat.frame, frames.SERIAL.unpack_from(stream.unread)[0]
                stream.unread = b""
            else:
                frame, repeat = stream.next_frame(), None
                serial = frame.serial
                if self._stopped.is_set():
                    break
            if frame.name:
                self.awaited = serial
            reader.serial, self._reader_is_busy = serial, True
            answer = self._answer(reader, frame, repeat) if frame.name else self._control(frame)
            with self._lock:
                if answer and self.awaited == serial:
                    if not isinstance(answer, bytes):
                        answer, _spent = replies.in_shared_file(serial, answer, spool), answer
                    # Before the write: after it, another reader may already have the next call.
                    self.awaited = 0
                    os.write(spool.replies, answer)
                elif answer:
                    spool.sweep(serial)
                if self._reader is not reader:
                    return
                self._reader_is_busy = False
            # Large buffers are freed only now, while Octave is busy with the reply.
            _spent = None
            if self._stopped.is_set():
                break
        spool.close()

    def _control(self, frame: Frame) -> None:
        if frame.kind == Request.RELEASE:
            self.handles.release(frame.handle)
            return
        with self._lock:
            self.awaited = 0
            if frame.kind == Request.SYNC:
                os.write(self.spool.replies, frames.sync_marker(frame.serial))
        self.spool.sweep(frame.serial)

    def _answer(self, reader: _Reader, frame: Frame, repeat: Repeat | None) -> Any:
        serial = reader.serial
        try:
            call = repeat.call if repeat else self._decoded(reader, frame)
            if call is None:
                return frames.reply(serial, Reply.SEND_ON_DISK)
            result = call(self.handles)
            if self.awaited != serial:
                return None
            return replies.for_result(serial, result, self.handles, self.spool)
        except octave_reader.CompactForm:
            return frames.reply(serial, Reply.SEND_EXPANDED)
        except Exception as problem:
            return replies.for_error(serial, problem, frame.name)

    def _decoded(self, reader: _Reader, frame: Frame) -> dispatch.Call | None:
        """None if the arguments did not fit in RAM, which Octave's `save` does not report."""
        if frame.data is None:
            raise ResourceExhaustedError(f"a frame may hold {frames.MOST_REQUEST_BYTES} bytes at most")
        if frame.folder != reader.folder:
            reader.folder = frame.folder
            self.on_new_folder(frame.folder)
        if frame.kind == Request.CALL:
            buffer = bytearray(frame.data)
            arguments = octave_reader.read(buffer, frame.start, self.handles.get)
        else:
            try:
                saved = self.spool.read_request(frame.serial, frame.kind == Request.CALL_FROM_DISK)
                arguments = octave_reader.read(saved, 0, self.handles.get)
            except DataLossError:
                if frame.kind == Request.CALL_FROM_RAM:
                    return None
                raise self.spool.no_room("the arguments") from None
        if not isinstance(arguments, list):
            raise InvalidArgumentError("the arguments must come as a cell")
        call = dispatch.prepare(frame.name, frame.handle, arguments, self.handles, self.extras)
        if frame.kind == Request.CALL and frame.handle != frames.NO_OBJECT:
            if len(reader.repeats) > _MOST_REPEATS:
                reader.repeats.clear()
            if len(buffer) in reader.repeats:
                with contextlib.suppress(TypeError):
                    reader.repeats[len(buffer)] = Repeat(frame, buffer, arguments, call)
            reader.repeats.setdefault(len(buffer), None)
        return call
