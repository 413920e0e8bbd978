"""A model as files in memory, so that it can go to a machine with no shared disk."""

import weakref
from typing import Any

from pytf.base.public import inner_of
from pytf.base.scratch import Scratch
from pytf.model.backend import Backend


def packed(backend: Backend) -> tuple[dict[str, bytes], str, dict[str, Any]]:
    """A model's files by name, its path among them, and the options to open it with."""
    with Scratch() as folder:
        path, options = backend.write_copy(folder)
        files = (file for file in folder.rglob("*") if file.is_file())
        contents = {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
        return contents, str(path.relative_to(folder)), options


def unpacked(kind: Any, files: dict[str, bytes], path: str, options: dict[str, Any]) -> Any:
    """Stored pickles name this function, so it must keep its place and its arguments."""
    scratch = Scratch()
    for name, content in files.items():
        (scratch.path / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch.path / name).write_bytes(content)
    model = kind(scratch.path / path, **options)
    # Only assets are read after loading.
    if any(name.startswith("assets") for name in files):
        # The lambda keeps `scratch` alive, which its method `remove` alone would not.
        weakref.finalize(inner_of(model), lambda: scratch.remove())
    else:
        scratch.remove()
    return model
