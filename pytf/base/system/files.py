"""Files whose names or rights differ between systems."""

import os
import re
import sys
from pathlib import Path


def tensorflow_library(wheel_folder: Path) -> Path:
    if sys.platform == "win32":
        # Older wheels have the C API in the second.
        names = ("_pywrap_tensorflow_common.dll", "_pywrap_tensorflow_internal.pyd")
        newer, older = (wheel_folder / "python" / name for name in names)
        return newer if newer.exists() else older
    ending = "2.dylib" if sys.platform == "darwin" else "so.2"
    return wheel_folder / f"libtensorflow_cc.{ending}"


def is_own(path: Path) -> bool:
    """Whether it is this user's, and no link to something else."""
    if sys.platform == "win32":
        # There, its rights already keep another user's temporary folder shut.
        return not path.lstat().st_reparse_tag
    return path.lstat().st_uid == os.geteuid() and not path.is_symlink()


def is_pattern(path: Path) -> bool:
    """Whether TensorFlow would read this path as a pattern for several."""
    return bool(re.search(r"[*?\[\\]", path.as_posix()))
