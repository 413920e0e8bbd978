"""Files whose names or rights differ between systems."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pytf.base.errors import UnimplementedError


def tensorflow_library(wheel_folder: Path) -> Path:
    if os.name == "nt":
        raise UnimplementedError("pytf does not run on native Windows; use it under WSL")
    ending = "2.dylib" if sys.platform == "darwin" else "so.2"
    return wheel_folder / f"libtensorflow_cc.{ending}"


def is_own(path: Path) -> bool:
    """Whether it is this user's, and no link to something else."""
    return path.lstat().st_uid == os.geteuid() and not path.is_symlink()


@contextlib.contextmanager
def plainly_named(folder: Path) -> Iterator[Path]:
    """A temporary link to a folder, for when its own path has awkward characters."""
    with tempfile.TemporaryDirectory(prefix="pytf-") as parent:
        Path(parent, "folder").symlink_to(folder)
        yield Path(parent, "folder")
