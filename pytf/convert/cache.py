"""The cache of converted models. An entry appears whole or not at all, and can be thrown away."""

import json
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import blake3
import platformdirs

from pytf.base import caller
from pytf.base.installation import installed_version, tensorflow, version
from pytf.base.public import Record

_MANIFEST = "manifest.json"
_THREADED_BYTES = 1 << 22


def cache_folder() -> Path:
    return Path(os.environ.get("PYTF_CACHE") or platformdirs.user_cache_dir("pytf")).absolute()


def digest(parts: Iterable[Any]) -> str:
    """A hash of files (given as paths), buffers and strings."""
    whole = blake3.blake3()
    for part in parts:
        size = part.stat().st_size if isinstance(part, Path) else len(part)
        one = blake3.blake3(max_threads=blake3.blake3.AUTO if size > _THREADED_BYTES else 1)
        if isinstance(part, Path):
            one.update_mmap(part)
        else:
            one.update(part.encode(errors="surrogateescape") if isinstance(part, str) else part)
        whole.update(one.digest())
    return whole.hexdigest(16)


def _fingerprints(folder: Path) -> dict[str, str]:
    files = (p for p in folder.rglob("*") if p.is_file() and p.name != _MANIFEST)
    # TensorFlow checks a checkpoint's data itself as it reads it, and that is most of a model.
    return {
        str(p.relative_to(folder)): str(p.stat().st_size) if ".data-" in p.name else digest([p])
        for p in files
    }


class Entry:
    """The place for what `kind` makes of `content` with this TensorFlow and these `tools`."""

    def __init__(self, kind: str, content: Iterable[Any], tools: Iterable[str] = ()) -> None:
        versions = [version(), *tensorflow(), *map(installed_version, tools)]
        self.folder = cache_folder() / f"{kind}-{digest([*content, *versions])}"

    def is_whole(self) -> bool:
        try:
            return json.loads((self.folder / _MANIFEST).read_bytes()) == _fingerprints(self.folder)
        except (OSError, ValueError):
            return False

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def get(self, fill: Callable[[Path], object]) -> Path:
        """The entry's folder, filled first if need be. One process fills while others wait."""
        if self.is_whole():
            return self.folder
        import filelock

        work = self.folder.parent / ".work"
        self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        work.mkdir(exist_ok=True)
        lock = filelock.FileLock(work / f"{self.folder.name}.lock")
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.2)
            except filelock.Timeout:
                caller.checkpoint()
        draft = work / self.folder.name
        try:
            if not self.is_whole():
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                fill(draft)
                (draft / _MANIFEST).write_text(json.dumps(_fingerprints(draft)))
                self.discard()
                draft.rename(self.folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            lock.release()
        return self.folder


def entries() -> list[Record]:
    """Only what pytf made: the cache folder may be one that holds other files too."""
    folders = sorted(cache_folder().glob("*-" + "[0-9a-f]" * 32))
    return [
        Record(name=folder.name, bytes=sum(p.stat().st_size for p in folder.rglob("*")))
        for folder in folders
        if folder.is_dir()
    ]


def clear() -> None:
    for entry in entries():
        shutil.rmtree(cache_folder() / entry.name)
