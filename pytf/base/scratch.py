"""Private folders for work in progress. One that a killed process leaves is swept by the next."""

import contextlib
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pytf.base.system import files, processes

_PREFIX = ".pytf-scratch-"
# The owner locks the first file for as long as it lives, and makes the second once it has the lock.
_LOCK, _WAS_LOCKED = "lock", "was-locked"


def _locked(folder: Path) -> Any:
    import filelock

    lock = filelock.FileLock(folder / _LOCK, thread_local=False)
    lock.acquire(blocking=False)
    return lock


def _remove(folder: Path, lock: Any) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    # Windows deletes no file that is open.
    shutil.rmtree(folder, ignore_errors=True)


def is_scratch(path: Path) -> bool:
    return path.name.startswith(_PREFIX)


def sweep(parent: Path, rescue: Callable[[Path], None] = lambda work: None) -> None:
    """Remove this user's scratch folders whose owners have died, after `rescue` has seen each."""
    for mark in parent.glob(f"{_PREFIX}*/{_WAS_LOCKED}"):
        folder = mark.parent
        # A lock that is held raises TimeoutError, which is an OSError.
        with contextlib.suppress(OSError):
            if files.is_own(folder):
                lock = _locked(folder)
                rescue(folder / "work")
                _remove(folder, lock)


class Scratch:
    """An empty folder, `path`, that lasts until `remove` is called or this object is dropped."""

    def __init__(self, parent: Path | None = None) -> None:
        if parent is None:
            sweep(parent := Path(tempfile.gettempdir()))
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        remove = processes.not_in_forks(_remove)
        self.remove = weakref.finalize(self, remove, folder, _locked(folder))
        (folder / _WAS_LOCKED).touch()
        self.path = folder / "work"
        self.path.mkdir()

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *exception: object) -> None:
        self.remove()
