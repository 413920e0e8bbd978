"""A model as files in memory, so that it can go to a machine with no shared disk."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pytf.base.scratch import Scratch


def packed(write: Callable[[Path], Path]) -> tuple[dict[str, bytes], str]:
    """The files that `write` puts in an empty folder, and the model's path among them."""
    with Scratch() as folder:
        model = write(folder).relative_to(folder)
        files = (file for file in folder.rglob("*") if file.is_file())
        return {str(file.relative_to(folder)): file.read_bytes() for file in files}, str(model)


def unpacked(kind: Any, files: dict[str, bytes], path: str, options: dict[str, Any]) -> Any:
    """Stored pickles name this function, so it must keep its place and its arguments."""
    scratch = Scratch()
    for name, content in files.items():
        (scratch.path / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch.path / name).write_bytes(content)
    model = kind(scratch.path / path, **options)
    # Only assets are read after loading.
    if any(name.startswith("assets") for name in files):
        model._scratch = scratch
    else:
        scratch.remove()
    return model
