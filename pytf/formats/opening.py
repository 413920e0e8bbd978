"""The table of formats, and finding the model that a path leads to.

To add a format, write a module that is a `Format`, and add it to `FORMATS`.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from pytf.base.checks import is_empty
from pytf.base.errors import Error, InvalidArgumentError, NotFoundError, listed
from pytf.convert import archives
from pytf.formats import contents, keras, litert, saved_model
from pytf.formats.description import Description
from pytf.formats.options import Options
from pytf.formats.tf1 import checkpoint, frozen
from pytf.session.storage.restoring import LoadedModel

_MOST_NESTED_ARCHIVES = 3


class Format(Protocol):
    """One kind of model file."""

    NAME: str
    # A file that no format recognizes is taken for a damaged one of the format that its name says.
    SUFFIXES: list[str]

    def recognize(self, path: Path) -> bool:
        """Whether the path leads to such a model, or to a part of one. Its content decides."""

    def models_among(self, files: list[Path]) -> list[Path]:
        """One path for each whole model among the files of one folder."""

    def describe(self, path: Path, options: Options) -> list[Description]:
        """What the file offers, found without running any of its graphs."""

    def open(self, path: Path, options: Options) -> LoadedModel | litert.LiteRtFile: ...


FORMATS: list[Format] = [saved_model, keras, checkpoint, frozen, litert]
SUFFIXES = [suffix for kind in FORMATS for suffix in kind.SUFFIXES]


def _files_by_folder(top: Path) -> list[list[Path]]:
    """Hidden files are left out, and so is the inside of a folder that is a model."""
    found, count = [], 0
    for folder, folders, names in os.walk(top):
        if (count := count + len(folders) + len(names)) > archives.MOST_FILES:
            raise InvalidArgumentError(
                f"'{top}' holds more than {archives.MOST_FILES} files, which is too many to "
                "search; name the model itself"
            )
        inside = [Path(folder, n) for n in sorted(folders) if not n.startswith((".", "__MACOSX"))]
        models = [path for path in inside if any(kind.recognize(path) for kind in FORMATS)]
        folders[:] = [path.name for path in inside if path not in models]
        found.append(models + [Path(folder, n) for n in sorted(names) if not n.startswith(".")])
    return found


def _only_model_in(folder: Path) -> Path:
    groups = _files_by_folder(folder)
    models = sorted(m for files in groups for kind in FORMATS for m in kind.models_among(files))
    files = [file for group in groups for file in group]
    others = {file: contents.other_kind(file) for file in ([] if models else files)}
    # With no whole model, an archive may hold one, or a part of one can say what it lacks.
    for is_wanted in (
        lambda file: archives.is_archive(contents.head(file)) and not others[file],
        lambda file: file.suffix.lower() in SUFFIXES,
    ):
        models = models or list(filter(is_wanted, files))
    if len(models) == 1:
        return models[0]
    names = listed(str(path.relative_to(folder)) for path in models or files)
    if models:
        raise InvalidArgumentError(
            f"'{folder}' holds several models: {names}; name one, as in '{models[0]}'"
        )
    hints = (f". '{file.name}' {kind}" for file, kind in others.items() if "ask" in kind)
    raise NotFoundError(
        f"'{folder}' holds no model that pytf knows; its files: {names}{next(hints, '')}"
    )


def _found(path: Path, unpacked: dict[Path, Path]) -> tuple[Format, Path]:
    """`unpacked` gets each archive on the way, under the folder in the cache that stands for it."""
    if kind := next((kind for kind in FORMATS if kind.recognize(path)), None):
        return kind, path
    if path.is_dir():
        return _found(_only_model_in(path), unpacked)
    if other := contents.other_kind(path):
        raise InvalidArgumentError(f"'{path}' {other}")
    # A path may go on inside an archive.
    file = next(each for each in (path, *path.parents) if each.exists())
    by_name = [kind for kind in FORMATS if path.suffix.lower() in kind.SUFFIXES]
    if archives.is_archive(contents.head(file)) and len(unpacked) < _MOST_NESTED_ARCHIVES:
        folder = archives.unpacked(file)
        unpacked[folder] = file
        return _found(Path(os.path.normpath(folder / path.relative_to(file))), unpacked)
    if file != path:
        raise NotFoundError(f"'{path}' does not exist")
    if by_name and path.is_file():
        return by_name[0], path
    names = ", ".join(kind.NAME for kind in FORMATS)
    raise InvalidArgumentError(f"'{path}' is not a model that pytf knows; the kinds are: {names}")


@contextlib.contextmanager
def found(path: Path, options: Options) -> Iterator[tuple[Format, Path]]:
    """The model's format and path. Errors in the block are made to name the user's path."""
    unpacked: dict[Path, Path] = {}
    try:
        kind, model = _found(path, unpacked)
        if not is_empty(options.weights_file) and kind not in (keras, checkpoint):
            raise InvalidArgumentError(
                f"a {kind.NAME} has its own weights, so takes no WeightsFile"
            )
        yield kind, model
    except Error as error:
        reason = error.reason
        for folder, archive in reversed(unpacked.items()):
            reason = reason.replace(str(folder), str(archive))
        raise type(error)(
            reason if str(path) in reason else f"cannot open '{path}': {reason}"
        ) from None
