"""`CustomObjects`: the user's Python files, found without running them and watched for changes."""

import importlib.machinery
import json
import os
import sys
import types
from pathlib import Path
from typing import Any, NamedTuple

from pytf.base import caller
from pytf.base.checks import as_list, as_path, wrong
from pytf.base.errors import NotFoundError
from pytf.convert.cache import digest

# In a cache entry: the digest of each file that the user's code was made of
_RECORD = "custom-code.json"


class Module(NamedTuple):
    """What to import, and the file or package that the name leads to."""

    name: str
    origin: str


def _located(given: Any) -> Module:
    if isinstance(given, types.ModuleType):
        given = given.__name__ if "." in given.__name__ else getattr(given, "__file__", "")
    if not isinstance(given, str | os.PathLike):
        raise wrong("CustomObjects", "the name of a Python file or module that defines them", given)
    path = as_path(given, "CustomObjects")
    if path.is_file() or (path / "__init__.py").is_file():
        return Module(path.stem, str(path))
    search = [caller.current().folder or os.getcwd(), *sys.path]
    name = str(given)
    is_module = all(map(str.isidentifier, name.split("."))) and not name.endswith(".py")
    spec = (
        importlib.machinery.PathFinder.find_spec(name.partition(".")[0], search)
        if is_module
        else None
    )
    if spec is None:
        raise NotFoundError(
            f"CustomObjects names no file '{path}', and no module that is installed"
        )
    return Module(
        name, os.path.abspath(next(iter(spec.submodule_search_locations or [str(spec.origin)])))
    )


def located(custom_objects: Any) -> list[Module]:
    return list(map(_located, as_list(custom_objects)))


def record(folder: Path, digests: dict[str, str]) -> None:
    (folder / _RECORD).write_text(json.dumps(digests))


def recorded(folder: Path) -> dict[str, str]:
    """The digests of the code that a cache entry was made with."""
    return json.loads((folder / _RECORD).read_bytes())


def has_changed(digests: dict[str, str]) -> bool:
    try:
        return any(digest([Path(file)]) != then for file, then in digests.items())
    except OSError:
        return True
