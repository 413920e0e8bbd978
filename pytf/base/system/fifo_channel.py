"""The link on Unix: two FIFOs which, unlike pipes, Octave can open again after `fclose all`."""

import mmap
import os
import select
import time
from pathlib import Path
from typing import Any

from pytf.base.system.channel import MOST_RECEIVED_BYTES, MOST_SHARED_BYTES, Channel, open_private

_LEAST_MAPPED_BYTES = 1 << 18


class FifoChannel(Channel):
    """Its large files are mapped, not read."""

    def __init__(self) -> None:
        super().__init__()
        # Open at both ends, a FIFO neither blocks an open nor ends when Octave closes it.
        for name in ("requests", "replies"):
            os.mkfifo(self.disk / name, 0o600)
        self._requests = open_private(self.disk / "requests")
        self._replies = open_private(self.disk / "replies")
        self._readable, self._writable = select.poll(), select.poll()
        self._readable.register(self._requests, select.POLLIN)
        self._writable.register(self._replies, select.POLLOUT)
        self._shared = open_private(self.ram / "reply")
        os.ftruncate(self._shared, MOST_SHARED_BYTES)
        self._mapped = mmap.mmap(self._shared, MOST_SHARED_BYTES)
        os.ftruncate(self._shared, 0)
        self._shared_size = 0

    def receive(self, awake_seconds: float = 0) -> bytes:
        deadline = time.perf_counter() + awake_seconds
        while time.perf_counter() < deadline and not self._readable.poll(0):
            os.sched_yield()
        return os.read(self._requests, MOST_RECEIVED_BYTES)

    def send(self, frame: bytes) -> None:
        os.write(self._replies, frame)

    def send_if_room(self, frame: bytes) -> None:
        if self._writable.poll(0):
            self.send(frame)

    def send_to_self(self, frame: bytes) -> None:
        os.write(self._requests, frame)

    def _contents(self, path: Path) -> Any:
        with open(path, "rb", buffering=0) as file:
            if (size := os.fstat(file.fileno()).st_size) < _LEAST_MAPPED_BYTES:
                return file.read(size)
            flags = mmap.MAP_SHARED | getattr(mmap, "MAP_POPULATE", 0)
            return mmap.mmap(file.fileno(), size, flags, mmap.PROT_READ)

    def shared_memory(self, size: int) -> Any:
        missing = size - self._shared_size
        try:
            # Touching a page that a full folder cannot supply would end the process.
            if missing > 0 and os.pwrite(self._shared, bytes(missing), self._shared_size) < missing:
                size = 0
        except OSError:
            size = 0
        if missing < 0 or not size:
            os.ftruncate(self._shared, size)
        self._shared_size = size
        return self._mapped if size else None

    def close(self) -> None:
        self._mapped.close()
        for file in (self._requests, self._replies, self._shared):
            os.close(file)
