"""How bytes travel between Octave and the core. inst/private/operating_system.m is the other end.

Frames go through two FIFOs which, unlike pipes, Octave can open again after `fclose all`. Large
values go through files, in RAM if they fit. All of these are in private folders.
"""

import contextlib
import mmap
import os
import select
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pytf.base.errors import DataLossError, ResourceExhaustedError

# A write of this size to a FIFO is atomic, so Octave never reads half a frame.
MOST_SENT_BYTES = 4096
# Replies up to this size reuse one file, whose pages then need no allocating.
MOST_SHARED_BYTES = 32 << 20
_MOST_RECEIVED_BYTES = 1 << 16
_LEAST_MAPPED_BYTES = 1 << 18


def _open_private(path: Path) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


class Channel:
    """The core's end of one link to Octave."""

    def __init__(self) -> None:
        self.disk = self.ram = Path(tempfile.mkdtemp(prefix="pytf-"))
        with contextlib.suppress(OSError):
            ram = os.environ.get("PYTF_RAM_FOLDER", "/dev/shm")
            self.ram = Path(tempfile.mkdtemp(prefix="pytf-", dir=ram)).absolute()
        self.folders = sorted({str(self.disk), str(self.ram)})
        # Open at both ends, a FIFO neither blocks an open nor ends when Octave closes it.
        for name in ("requests", "replies"):
            os.mkfifo(self.disk / name, 0o600)
        self._requests = _open_private(self.disk / "requests")
        self._replies = _open_private(self.disk / "replies")
        self._readable, self._writable = select.poll(), select.poll()
        self._readable.register(self._requests, select.POLLIN)
        self._writable.register(self._replies, select.POLLOUT)
        self._shared = _open_private(self.ram / "reply")
        os.ftruncate(self._shared, MOST_SHARED_BYTES)
        self._mapped = mmap.mmap(self._shared, MOST_SHARED_BYTES)
        os.ftruncate(self._shared, 0)
        self._shared_size = 0

    def receive(self, awake_seconds: float = 0) -> bytes:
        """Whatever Octave sends next. The thread goes to sleep only after `awake_seconds`."""
        deadline = time.perf_counter() + awake_seconds
        while time.perf_counter() < deadline and not self._readable.poll(0):
            os.sched_yield()
        return os.read(self._requests, _MOST_RECEIVED_BYTES)

    def send(self, frame: bytes) -> None:
        os.write(self._replies, frame)

    def send_if_room(self, frame: bytes) -> None:
        if self._writable.poll(0):
            self.send(frame)

    def send_to_self(self, frame: bytes) -> None:
        """Write a request, to wake the thread that is reading."""
        os.write(self._requests, frame)

    def take_request_file(self, serial: int, ending: bytes, on_disk: bool) -> Any:
        """The contents of a file that Octave has written. The file is deleted."""
        suffix = ending.decode() if ending.isalnum() else ""
        path = f"{self.disk if on_disk else self.ram}/request-{serial}.{suffix}"
        try:
            file = os.open(path, os.O_RDONLY)
        except FileNotFoundError:
            raise DataLossError("the file of arguments is missing") from None
        try:
            os.unlink(path)
            size = os.fstat(file).st_size
            if size < _LEAST_MAPPED_BYTES:
                return os.read(file, size)
            flags = mmap.MAP_SHARED | getattr(mmap, "MAP_POPULATE", 0)
            return mmap.mmap(file, size, flags, mmap.PROT_READ)
        finally:
            os.close(file)

    def shared_memory(self, size: int) -> Any:
        """The shared file at this size, or None if RAM is full. Only the current call may ask."""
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

    def write_reply_file(self, serial: int, parts: Callable[[], Iterable[Any]], size: int) -> Path:
        for folder in (self.ram, self.disk):
            path = folder / f"reply-{serial}"
            if shutil.disk_usage(folder).free < size:
                continue
            with contextlib.suppress(OSError), open(_open_private(path), "wb") as file:
                file.writelines(parts())
                file.flush()
                return path
            path.unlink(missing_ok=True)
        raise self.no_room(f"a result of {size} bytes")

    def no_room(self, what: str) -> ResourceExhaustedError:
        return ResourceExhaustedError(
            f"no room for {what} in '{self.disk.parent}'; set TMPDIR to a folder with more"
        )

    def sweep(self, last_serial: int) -> None:
        """Delete the files request-N.XXXXXX and reply-N that interrupted calls left."""
        for folder in self.folders:
            for path in Path(folder).glob("re*-*"):
                if int(path.name.partition("-")[2].partition(".")[0]) <= last_serial:
                    path.unlink(missing_ok=True)

    def remove(self) -> None:
        for folder in self.folders:
            shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        self._mapped.close()
        for file in (self._requests, self._replies, self._shared):
            os.close(file)
