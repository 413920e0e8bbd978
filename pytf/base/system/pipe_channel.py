"""The link that needs only what Octave has on Windows: the two pipes of `popen2`, and files."""

import contextlib
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing import reduction
from typing import Any

from pytf.base.system import processes, sockets
from pytf.base.system.channel import MOST_RECEIVED_BYTES, Channel, open_private

# Octave cannot ask the system whether the core runs, so this file says it. Octave deletes it to
# end the core.
_RUNNING = "running"
_POLL_SECONDS = 0.1

if sys.platform == "win32":
    import _winapi
    import msvcrt

    def _probe_of(pipe: int) -> Callable[[], object]:
        handle = msvcrt.get_osfhandle(pipe)
        return lambda: _winapi.PeekNamedPipe(handle)[0]

    def _give_way() -> None:
        time.sleep(0)

    def _binary(pipe: int) -> int:
        msvcrt.setmode(pipe, os.O_BINARY)
        return pipe

    _handle_of = msvcrt.get_osfhandle

    def _pipe_of(handle: int) -> int:
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)

else:
    import select

    def _probe_of(pipe: int) -> Callable[[], object]:
        (readable := select.poll()).register(pipe, select.POLLIN)
        return lambda: readable.poll(0)

    _give_way = os.sched_yield
    _binary = _handle_of = int

    def _pipe_of(handle: int) -> int:
        os.set_inheritable(handle, False)
        return handle


class PipeChannel(Channel):
    """It has no pipes until `serve_parent`, or until some are handed over after `listen`."""

    def __init__(self, temporary: str = "") -> None:
        super().__init__(temporary)
        os.close(open_private(self.disk / _RUNNING))
        self._was_closed = threading.Event()
        # New pipes, or a request of the core's own
        self._news: queue.SimpleQueue[tuple[int, int] | bytes] = queue.SimpleQueue()
        self._requests = self._replies = -1
        self._has_request: Callable[[], object] = bool
        self._listener: Any = None

    def _attach(self, requests: int, replies: int) -> None:
        self._news.put((_binary(requests), _binary(replies)))

    def serve_parent(self, requests: int, replies: int) -> None:
        self._attach(requests, replies)
        # If this process is killed, Octave must learn of it, and may first want to read its log.
        self._remover = processes.FolderRemover(self.folders, str(self.disk / _RUNNING))

    def wait_for_end_of(self, octave: int) -> None:
        # On Unix, other children of Octave may hold its pipes open.
        is_watched = sys.platform != "win32" and os.getppid() == octave
        while not self._was_closed.wait(_POLL_SECONDS) and (self.disk / _RUNNING).exists():
            if is_watched and os.getppid() != octave:
                return

    def listen(self) -> str:
        """For a host. Returns the address at which a child of Octave can leave its pipes."""

        def take_pipes(connection: Any) -> None:
            self._attach(*(_pipe_of(reduction.recv_handle(connection)) for _ in range(2)))

        self._listener = sockets.Listener(take_pipes)
        return self._listener.address

    def receive(self, awake_seconds: float = 0) -> bytes:
        if self._requests >= 0:
            deadline = time.perf_counter() + awake_seconds
            with contextlib.suppress(OSError):  # The read will tell.
                while time.perf_counter() < deadline and not self._has_request():
                    _give_way()
            with contextlib.suppress(OSError):
                if data := os.read(self._requests, MOST_RECEIVED_BYTES):
                    return data
            self._was_closed.set()
        if isinstance(news := self._news.get(), bytes):
            return news
        self._close_pipes()
        (self._requests, self._replies), self._has_request = news, _probe_of(news[0])
        return b""

    def send(self, frame: bytes) -> None:
        with contextlib.suppress(OSError):  # Octave has closed its end.
            os.write(self._replies, frame)

    def send_to_self(self, frame: bytes) -> None:
        self._news.put(frame)

    def _close_pipes(self) -> None:
        pipes, self._requests, self._replies = (self._requests, self._replies), -1, -1
        for pipe in pipes if pipes[0] >= 0 else ():
            os.close(pipe)

    def remove(self) -> None:
        if listener := self._listener:
            self._listener = None
            listener.stop()
        super().remove()

    def close(self) -> None:
        self._close_pipes()


def hand_over(address: str, host: str) -> None:
    """Give this process's standard input and output to the host that listens at `address`."""
    with sockets.connect(address) as connection:
        for pipe in (0, 1):
            reduction.send_handle(connection, _handle_of(pipe), int(host))
