"""The cache of converted models. An entry appears whole or not at all, and can be thrown away."""

import contextlib
import json
import os
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import blake3
import platformdirs

from pytf.base import caller, scratch
from pytf.base.errors import InvalidArgumentError
from pytf.base.installation import installed_version, tensorflow, version
from pytf.base.results import Record

_ENTRY_NAME = re.compile(r"\w+-[0-9a-f]{32}")
# It marks a folder as pytf's, and lists its files. Its time of change is that of the last use.
_MANIFEST = "pytf-manifest.json"
LOG = "pytf-converter.log"
# In an entry: a copy of the files that it was made from, which is seldom read
SOURCE = "source"
_LOCKS = ".pytf-locks"
_PIECE_BYTES = 1 << 22
_USUAL_GIGABYTES = "5"
# Another process may still be reading an entry that was used this recently.
_IN_USE_SECONDS = 60


def cache_folder() -> Path:
    return Path(os.environ.get("PYTF_CACHE") or platformdirs.user_cache_dir("pytf")).absolute()


def most_bytes() -> float:
    gigabytes = os.environ.get("PYTF_CACHE_GB") or _USUAL_GIGABYTES
    if not re.fullmatch(r"\d*\.?\d+", gigabytes):
        raise InvalidArgumentError(f"PYTF_CACHE_GB must be a number, not {gigabytes!r}")
    return float(gigabytes) * 1e9


def digest(parts: Iterable[Any]) -> str:
    """A hash of files (given as paths), buffers and strings."""
    whole = blake3.blake3()
    for part in parts:
        size = part.stat().st_size if isinstance(part, Path) else len(part)
        one = blake3.blake3(max_threads=blake3.blake3.AUTO if size > _PIECE_BYTES else 1)
        if isinstance(part, Path):
            # A mapped file would end the process if its author saved over it meanwhile.
            piece = memoryview(bytearray(min(size + 1, _PIECE_BYTES)))
            with part.open("rb", buffering=0) as file:
                while count := file.readinto(piece):
                    one.update(piece[:count])
        else:
            one.update(part.encode(errors="surrogateescape") if isinstance(part, str) else part)
        whole.update(one.digest())
    return whole.hexdigest(16)


def _fingerprints(folder: Path) -> dict[str, str]:
    files = (p for p in folder.rglob("*") if p.is_file() and p.name != _MANIFEST)
    names = {path.relative_to(folder).as_posix(): path for path in files}
    # These are most of an entry. TensorFlow checks a checkpoint's data itself as it reads it.
    return {
        name: str(p.stat().st_size)
        if ".data-" in p.name or name.startswith(SOURCE)
        else digest([p])
        for name, p in names.items()
    }


def _remove(folder: Path) -> None:
    # Moved first, it cannot be left half deleted under its own name.
    with contextlib.suppress(FileNotFoundError), scratch.Scratch(folder.parent) as work:
        folder.rename(work / folder.name)


class Entry:
    """The place for what `kind` makes of `content` with this TensorFlow and these `tools`."""

    def __init__(self, kind: str, content: Iterable[Any], tools: Iterable[str] = ()) -> None:
        versions = [version(), *tensorflow(), *map(installed_version, tools)]
        self.folder = cache_folder() / f"{kind}-{digest([*content, *versions])}"

    def is_whole(self) -> bool:
        with contextlib.suppress(OSError):  # The cache may be read-only.
            os.utime(self.folder / _MANIFEST)
        try:
            return json.loads((self.folder / _MANIFEST).read_bytes()) == _fingerprints(self.folder)
        except (OSError, ValueError):
            return False

    def discard(self) -> None:
        _remove(self.folder)

    def get(self, fill: Callable[[Path], object]) -> Path:
        """The entry's folder, filled first if need be. One process fills while others wait."""
        if self.is_whole():
            return self.folder
        import filelock

        cache, limit = self.folder.parent, most_bytes()
        cache.mkdir(0o700, parents=True, exist_ok=True)
        (cache / _LOCKS).mkdir(exist_ok=True)
        lock = filelock.FileLock(cache / _LOCKS / self.folder.name)
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.2)
            except filelock.Timeout:
                caller.checkpoint()
        try:
            if not self.is_whole():
                scratch.sweep(cache)
                self._fill(fill)
                _trim(limit)
        finally:
            # Without its file the lock may let two fill at once, which only wastes work.
            with contextlib.suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()
        return self.folder

    def _fill(self, fill: Callable[[Path], object]) -> None:
        with scratch.Scratch(self.folder.parent) as draft:
            fill(draft)
            (draft / _MANIFEST).write_text(json.dumps(_fingerprints(draft)))
            if not self.is_whole():
                self.discard()
                draft.rename(self.folder)


def entries() -> list[Record]:
    """Only what pytf made, least recently used first. The folder may hold other files too."""
    found = []
    for manifest in cache_folder().glob(f"*/{_MANIFEST}"):
        folder = manifest.parent
        if _ENTRY_NAME.fullmatch(folder.name) and not folder.is_symlink():
            # Another process may be removing it.
            with contextlib.suppress(FileNotFoundError):
                size = sum(path.lstat().st_size for path in folder.rglob("*"))
                found.append(Record(name=folder.name, bytes=size, used=manifest.stat().st_mtime))
    return sorted(found, key=lambda entry: entry.used)


def _trim(limit: float) -> None:
    kept = entries()
    excess = sum(entry.bytes for entry in kept) - limit
    for entry in kept:
        if excess > 0 and entry.used < time.time() - _IN_USE_SECONDS:
            with contextlib.suppress(PermissionError):  # On Windows, a file in it is open.
                _remove(cache_folder() / entry.name)
                excess -= entry.bytes


def clear() -> None:
    (cache_folder() / LOG).unlink(missing_ok=True)
    scratch.sweep(cache_folder())
    for entry in entries():
        _remove(cache_folder() / entry.name)
