"""Serving one Octave: read a request, carry it out, reply.

The thread that reads a request also runs it, as handing it over would take longer than a
small model does. If it takes long, a watchdog starts another thread to read, so that Octave can
give up on the call and make a new one.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from typing import Any

from pytf.base import caller, installation
from pytf.base.errors import DataLossError, InvalidArgumentError
from pytf.base.system.channel import Channel
from pytf.diagnosis import doctor
from pytf.remote.handles import Handles
from pytf.remote.octave import binary_reader, dispatch, protocol, replies
from pytf.remote.octave.protocol import Reply, Request
from pytf.remote.octave.repeats import RepeatedCalls
from pytf.remote.octave.requests import Head, Stream

_HEARTBEAT_SECONDS = 0.05


class _Worker(caller.Caller):
    """One thread, with the request that it works on. It sends notices to Octave's terminal."""

    def __init__(self, server: "Server") -> None:
        self._server, self.serial, self.is_busy = server, 0, False
        self.repeats = RepeatedCalls()
        # Large buffers are freed only after the reply, while Octave is busy with that.
        self.to_free: list[Any] = []

    def has_given_up(self) -> bool:
        return self._server.awaited != self.serial

    def write(self, text: str) -> None:
        if self._server.is_hosted:
            return super().write(text)
        self._server.send_notice(self.serial, Reply.NOTICE, text.encode(errors="backslashreplace"))

    def isatty(self) -> bool:
        return super().isatty() if self._server.is_hosted else "PYTF_WATCHED" in os.environ


class Server:
    """Serves until `stop`. Unless `is_hosted`, this process follows Octave's `cd` and terminal."""

    def __init__(self, channel: Channel, is_hosted: bool) -> None:
        self.channel, self.is_hosted, self.handles = channel, is_hosted, Handles()
        # Functions that this link offers besides pytf's own, or in their place
        self.extras: dict[str, Callable[..., Any]] = {"pytf.doctor": doctor.with_text}
        # The serial of the call that Octave waits for, or 0
        self.awaited = 0
        self._stream, self._lock, self._is_stopped = Stream(channel), threading.Lock(), False
        self._folder = ""
        self._start_worker()
        threading.Thread(target=self._watch, name="pytf-watchdog", daemon=True).start()

    def greeting(self) -> tuple[bytes, ...]:
        """What Octave needs to know to use this link."""
        facts = (
            installation.version(),
            os.getpid(),
            self.channel.disk.as_posix(),
            self.channel.ram.as_posix(),
        )
        return *(os.fsencode(str(fact)) for fact in facts), self._stream.ending

    def stop(self) -> None:
        with self._lock:
            self._is_stopped, self.awaited = True, 0
            self.channel.send_to_self(protocol.REQUEST.pack(0, Request.CANCEL, 0, 0))
        self.handles.clear()

    def send_notice(self, serial: int, kind: Reply, payload: bytes = b"") -> None:
        """Send a frame that is not the reply. It is dropped if Octave has stopped reading."""
        with self._lock:
            if serial and self.awaited == serial:
                self.channel.send_if_room(protocol.reply(serial, kind, payload))

    def _start_worker(self) -> None:
        self._worker = worker = _Worker(self)
        threading.Thread(target=self._serve, args=[worker], name="pytf-link", daemon=True).start()

    def _watch(self) -> None:
        """If a call is still running after a while, start another reader and send heartbeats."""
        last_work: object = None
        last_awaited = 0
        while not self._is_stopped:
            time.sleep(_HEARTBEAT_SECONDS)
            with self._lock:
                work = self._worker.is_busy and (self._worker, self._worker.serial)
                if work and work == last_work and not self._is_stopped:
                    self._start_worker()
            if (awaited := self.awaited) == last_awaited:
                self.send_notice(awaited, Reply.HEARTBEAT)
            last_work, last_awaited = work, awaited

    def _serve(self, worker: _Worker) -> None:
        caller.serve(worker)
        while not self._is_stopped:
            serial, head, saved = self._stream.next()
            started = time.perf_counter()
            if head.name:
                self.awaited = serial
            worker.serial, worker.folder, worker.is_busy = serial, head.folder, True
            answer = self._answer(worker, head, saved) if head.name else self._command(serial, head)
            with self._lock:
                if answer and self.awaited == serial:
                    if not isinstance(answer, bytes):
                        worker.to_free.append(answer)
                        answer = replies.in_shared_file(serial, answer, self.channel)
                    # Once the reply is sent, another thread may already have the next call.
                    self.awaited = 0
                    self.channel.send(protocol.with_time(answer, time.perf_counter() - started))
                elif answer and not self._is_stopped:
                    self.channel.sweep(serial)
                worker.is_busy, is_replaced = False, self._worker is not worker
            worker.to_free.clear()
            if is_replaced:
                return
        with self._lock:
            self.channel.close()

    def _command(self, serial: int, head: Head) -> Any:
        """Carry out a request that is no call, and has no reply."""
        if head.kind == Request.RELEASE:
            return self.handles.release(head.handle)
        with self._lock:
            self.awaited = 0
            if head.kind == Request.SYNC:
                self.channel.send(protocol.sync_marker(serial))
        if not self._is_stopped:
            self.channel.sweep(serial)

    def _answer(self, worker: _Worker, head: Head, saved: bytes) -> replies.Answer | None:
        """Decode a call, make it, and encode its result unless Octave has given up on it."""
        if not self.is_hosted and (
            head.folder != self._folder or head.handle == protocol.NO_OBJECT
        ):
            # The relative paths that a graph's own ops open then follow Octave's `cd`.
            with contextlib.suppress(OSError):
                os.chdir(head.folder)
            self._folder = head.folder
        try:
            call = worker.repeats.find(head, saved) or self._decoded(worker, head, saved)
            if isinstance(call, Reply):
                return protocol.reply(worker.serial, call)
            result = call()
            if self.awaited != worker.serial:
                return None
            return replies.for_result(
                worker.serial, result, head.outputs, self.handles, self.channel
            )
        except Exception as problem:
            return replies.for_error(worker.serial, problem, head.name)

    def _decoded(self, worker: _Worker, head: Head, saved: bytes) -> dispatch.Call | Reply:
        """The call; or, if its arguments cannot be read, how Octave should send them again."""
        data, is_in_frame = bytearray(saved), head.kind == Request.CALL
        is_on_disk = head.kind == Request.CALL_FROM_DISK
        try:
            if not is_in_frame:
                data = self.channel.take_request_file(worker.serial, is_on_disk)
                worker.to_free.append(data)
            frame = binary_reader.read(data, self.handles.get)
        except binary_reader.NotExpanded:
            return Reply.SEND_EXPANDED
        except DataLossError:
            # Octave's `save` does not report a full folder, but leaves its file short.
            if is_on_disk:
                raise self.channel.no_room("the arguments") from None
            if is_in_frame:
                raise
            return Reply.SEND_ON_DISK
        match frame:
            case [_, _, _, _, list(arguments), _]:
                call = dispatch.prepare(head, arguments, self.handles, self.extras)
            case _:
                raise InvalidArgumentError("a call must come as a cell of six")
        if is_in_frame and head.handle != protocol.NO_OBJECT:
            worker.repeats.remember(head, call, data, arguments)
        return call
