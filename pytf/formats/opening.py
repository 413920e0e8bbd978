"""The table of formats. To add one, write a module that is a `Format`, and add it to `FORMATS`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from pytf.base.errors import Error, InvalidArgumentError, NotFoundError
from pytf.formats import keras, litert, saved_model
from pytf.formats.description import Description
from pytf.formats.options import Options
from pytf.formats.tf1 import frozen
from pytf.session.restoring import LoadedModel


class Format(Protocol):
    """One kind of model file."""

    NAME: str
    SUFFIXES: list[str]

    def recognize(self, path: Path) -> bool: ...

    def describe(self, path: Path, options: Options) -> list[Description]:
        """What the file offers, found without running any of its graphs."""

    def open(self, path: Path, options: Options) -> LoadedModel | litert.LiteRtFile: ...


FORMATS: list[Format] = [saved_model, keras, frozen, litert]
SUFFIXES = [suffix for kind in FORMATS for suffix in kind.SUFFIXES]


def format_of(path: Path) -> Format:
    if not path.exists():
        raise NotFoundError(f"'{path}' does not exist")
    for kind in FORMATS if path.is_file() or path.is_dir() else ():
        if kind.recognize(path):
            return kind
    raise InvalidArgumentError(
        f"'{path}' is not a model that pytf knows; it opens a SavedModel's folder, and "
        f"{', '.join(SUFFIXES)} files"
    )


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Make sure that an error in opening a file names it."""
    try:
        yield
    except Error as error:
        if str(path) in error.reason:
            raise
        raise type(error)(f"cannot open '{path}': {error.reason}") from None
