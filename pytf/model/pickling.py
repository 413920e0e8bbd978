"""A model as files in memory, so that it can go to a machine with no shared disk."""

import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any


def packed(write: Callable[[Path], Path]) -> tuple[dict[str, bytes], str]:
    """The files that `write` puts in an empty folder, and the model's path among them."""
    with tempfile.TemporaryDirectory(prefix="pytf-") as scratch:
        folder = Path(scratch)
        model = write(folder).relative_to(folder)
        files = (file for file in folder.rglob("*") if file.is_file())
        return {str(file.relative_to(folder)): file.read_bytes() for file in files}, str(model)


class _Scratch:
    """A folder that lasts as long as this object."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="pytf-"))
        self.remove = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def unpacked(kind: Any, files: dict[str, bytes], path: str, options: dict[str, Any]) -> Any:
    scratch = _Scratch()
    for name, content in files.items():
        (scratch.path / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch.path / name).write_bytes(content)
    model = kind(scratch.path / path, **options)
    # Only assets are read after loading. A worker that is killed then leaves nothing behind.
    if any(name.startswith("assets") for name in files):
        model._scratch = scratch
    else:
        scratch.remove()
    return model
