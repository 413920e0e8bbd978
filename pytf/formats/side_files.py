"""The files of a SavedModel besides its graph and weights, as they were when it was loaded."""

import shutil
from pathlib import Path

from pytf.base.errors import FailedPreconditionError
from pytf.session.storage.restoring import KERAS_METADATA

_FOLDERS = ("assets", "assets.extra")
_MOST_HELD_BYTES = 64 << 20


def _stamp(file: Path) -> tuple[int, ...]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns


class SideFiles:
    """Small files are held in memory. A large one is left on disk, and must not change there."""

    def __init__(self, folder: Path | None) -> None:
        self._held: dict[Path, bytes] = {}
        self._left: dict[Path, tuple[Path, tuple[int, ...]]] = {}
        if folder is None:
            return
        inside = (file for name in _FOLDERS for file in (folder / name).rglob("*"))
        files = [file for file in (folder / KERAS_METADATA, *inside) if file.is_file()]
        room = _MOST_HELD_BYTES
        for stamp, file in sorted((_stamp(file), file) for file in files):
            room -= stamp[0]
            if room >= 0:
                self._held[file.relative_to(folder)] = file.read_bytes()
            else:
                self._left[file.relative_to(folder)] = file, stamp

    @property
    def keras_metadata(self) -> bytes:
        return self._held.get(Path(KERAS_METADATA), b"")

    def write(self, folder: Path) -> None:
        for name in (*self._held, *self._left):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        for name, content in self._held.items():
            (folder / name).write_bytes(content)
        for name, (file, stamp) in self._left.items():
            # With its time of change kept, a copy saved over the original still counts as it.
            if not file.exists() or _stamp(Path(shutil.copy2(file, folder / name))) != stamp:
                raise FailedPreconditionError(
                    f"the asset '{file}' has changed or gone since the model was loaded, and was "
                    "too large to keep in memory; load the model again"
                )
