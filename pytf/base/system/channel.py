"""The private folders of one link, and the files that carry large values through them."""

import contextlib
import mmap
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pytf.base.errors import DataLossError, ResourceExhaustedError, UnimplementedError

# Replies up to this size reuse one file, whose pages then need no allocating.
MOST_SHARED_BYTES = 32 << 20


def _open_private(path: Path) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


class Janitor:
    """Removes folders when this process ends, however it ends, unless it is dismissed first."""

    def __init__(self, folders: list[str]) -> None:
        self._process = subprocess.Popen(
            ["sh", "-c", 'read _ || rm -rf -- "$@"', "pytf-janitor", *folders],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )

    def dismiss(self) -> None:
        self._process.communicate(b"\n")


class Spool:
    def __init__(self) -> None:
        if os.name == "nt":
            raise UnimplementedError("pytf does not run on native Windows; use it under WSL")
        self.disk = self.ram = Path(tempfile.mkdtemp(prefix="pytf-"))
        with contextlib.suppress(OSError):
            ram = os.environ.get("PYTF_RAM_FOLDER", "/dev/shm")
            self.ram = Path(tempfile.mkdtemp(prefix="pytf-", dir=ram)).absolute()
        self.folders = sorted({str(self.disk), str(self.ram)})
        # Open at both ends, a FIFO neither blocks an open nor ends when Octave closes it.
        for name in ("requests", "replies"):
            os.mkfifo(self.disk / name, 0o600)
        self.requests = os.open(self.disk / "requests", os.O_RDWR)
        self.replies = os.open(self.disk / "replies", os.O_RDWR)
        self._shared = _open_private(self.ram / "reply")
        os.ftruncate(self._shared, MOST_SHARED_BYTES)
        self._mapped = mmap.mmap(self._shared, MOST_SHARED_BYTES)
        os.ftruncate(self._shared, 0)
        self._shared_size = 0

    def read_request(self, serial: int, ending: bytes, on_disk: bool) -> Any:
        suffix = ending.decode() if ending.isalnum() else ""
        path = f"{self.disk if on_disk else self.ram}/request-{serial}.{suffix}"
        try:
            file = os.open(path, os.O_RDONLY)
        except FileNotFoundError:
            raise DataLossError("the file of arguments is missing") from None
        try:
            os.unlink(path)
            size = os.fstat(file).st_size
            if size < 1 << 18:
                return os.read(file, size)
            flags = mmap.MAP_SHARED | getattr(mmap, "MAP_POPULATE", 0)
            return mmap.mmap(file, size, flags, mmap.PROT_READ)
        finally:
            os.close(file)

    def shared_memory(self, size: int) -> mmap.mmap | None:
        """The shared file at this size, if there is room. Only the current call may ask."""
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

    def write_own(self, serial: int, buffers: Callable[[], Iterable[Any]], size: int) -> Path:
        """Put a reply in a file of its own, in RAM if it fits."""
        for folder in (self.ram, self.disk):
            path = folder / f"reply-{serial}"
            if shutil.disk_usage(folder).free < size:
                continue
            with contextlib.suppress(OSError), open(_open_private(path), "wb") as file:
                file.writelines(buffers())
                file.flush()
                return path
            path.unlink(missing_ok=True)
        raise self.no_room(f"a result of {size} bytes")

    def no_room(self, what: str) -> ResourceExhaustedError:
        return ResourceExhaustedError(
            f"no room for {what} in '{self.disk.parent}'; set TMPDIR to a folder with more"
        )

    def sweep(self, up_to: int) -> None:
        """Delete what interrupted calls left."""
        for folder in self.folders:
            for path in Path(folder).glob("re*-*"):
                if int(path.name.partition("-")[2].partition(".")[0]) <= up_to:
                    path.unlink(missing_ok=True)

    def remove(self) -> None:
        for folder in self.folders:
            shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        self._mapped.close()
        for file in (self.requests, self.replies, self._shared):
            os.close(file)
