"""How bytes travel between Octave and the core. inst/private/transport.m is the other end.

Frames go through FIFOs or pipes. Large values go through private files, in RAM if they fit.
"""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pytf.base.errors import DataLossError, ResourceExhaustedError
from pytf.base.system import processes

# A pipe of Windows holds 4096 bytes. A reply that nobody reads must fit, after some heartbeats.
MOST_SENT_BYTES = 3072
MOST_RECEIVED_BYTES = 1 << 16
# Replies up to this size may reuse one file, whose pages then need no allocating.
MOST_SHARED_BYTES = 32 << 20


def open_private(path: str | Path, flags: int = os.O_RDWR | os.O_CREAT) -> int:
    return os.open(path, flags, 0o600)


def _new_folder(parent: Path) -> Path:
    """Its path starts as `parent` does, which Octave then knows too."""
    parent = parent if parent.root else parent.absolute()
    return parent / Path(tempfile.mkdtemp(prefix="pytf-", dir=parent)).name


class Channel:
    """The core's end of one link to Octave. A subclass carries the frames."""

    def __init__(self, temporary: str = "") -> None:
        self.disk = self.ram = _new_folder(Path(temporary or tempfile.gettempdir()))
        with contextlib.suppress(OSError):
            self.ram = _new_folder(Path(os.environ.get("PYTF_RAM_FOLDER", "/dev/shm")))
        self.folders = sorted({str(self.disk), str(self.ram)})

    def receive(self, awake_seconds: float = 0) -> bytes:
        """Whatever Octave sends next. The thread goes to sleep only after `awake_seconds`."""
        raise NotImplementedError

    def send(self, frame: bytes) -> None:
        raise NotImplementedError

    def send_if_room(self, frame: bytes) -> None:
        self.send(frame)

    def send_to_self(self, frame: bytes) -> None:
        """Make a request, to wake the thread that is reading."""
        raise NotImplementedError

    def shared_memory(self, size: int) -> Any:
        """The file "reply" at this size, or None. Only the current call may ask."""
        return None

    def _contents(self, path: Path) -> Any:
        return path.read_bytes()

    def take_request_file(self, serial: int, on_disk: bool) -> Any:
        """The contents of a file that Octave has written. The file is deleted."""
        path = (self.disk if on_disk else self.ram) / f"request-{serial}"
        try:
            return self._contents(path)
        except FileNotFoundError:
            raise DataLossError("the file of arguments is missing") from None
        finally:
            path.unlink(missing_ok=True)

    def write_reply_file(self, serial: int, parts: Callable[[], Iterable[Any]], size: int) -> Path:
        for folder in (self.ram, self.disk):
            path = folder / f"reply-{serial}"
            if shutil.disk_usage(folder).free < size:
                continue
            with contextlib.suppress(OSError), open(path, "wb", opener=open_private) as file:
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
        """Delete the files request-N and reply-N that interrupted calls left."""
        for folder in self.folders:
            for path in Path(folder).glob("re*-*"):
                if int(path.name.partition("-")[2]) <= last_serial:
                    with contextlib.suppress(OSError):
                        path.unlink()

    def wait_for_end_of(self, octave: int) -> None:
        """Return when the Octave that started this process has no more use for it."""
        processes.wait_for_end(octave)

    def remove(self) -> None:
        for folder in self.folders:
            shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        raise NotImplementedError
