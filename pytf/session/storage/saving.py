"""Writing a live model as a SavedModel, without touching any file that is not a model's own."""

import contextlib
import filecmp
import os
import re
from collections.abc import Callable
from pathlib import Path

from pytf.base import scratch
from pytf.base.errors import AlreadyExistsError, Error, InvalidArgumentError
from pytf.base.public import option
from pytf.binding import protos
from pytf.binding.protos import Message
from pytf.session.native import NativeSession
from pytf.session.storage import restoring

_OTHER_FORMATS = re.compile(
    r"\.(keras|h5|hdf5|pb|pbtxt|meta|index|(tf)?lite|onnx|mat|npz|pickle|pkl|pt|zip)"
)
_OWN_PATTERNS = (
    *restoring.FILE_NAMES, "fingerprint.pb", restoring.KERAS_METADATA,
    "variables/variables.index", "variables/variables.data-?????-of-?????",
)  # fmt: skip


def write(session: NativeSession, meta_graph: Message, folder: Path, scope: str = "") -> None:
    """Put a graph and its weights in an empty folder. The session has its saver under `scope`."""
    model = protos.new("SavedModel", saved_model_schema_version=1, meta_graphs=[meta_graph])
    (folder / "saved_model.pb").write_bytes(model.SerializeToString())
    (folder / "variables").mkdir()
    if (saver := meta_graph.saver_def).save_tensor_name:
        feeds = {scope + saver.filename_tensor_name: str(folder / restoring.WEIGHTS)}
        restoring.run_targets(session, feeds, [scope + saver.save_tensor_name])


def _is_model(folder: Path) -> bool:
    return any((folder / name).is_file() for name in restoring.FILE_NAMES)


def _files_in(folder: Path) -> list[Path]:
    files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    # Without its graph a folder is no model, so the graph is the last to come and the first to go.
    return sorted(
        (file.relative_to(folder) for file in files),
        key=lambda name: str(name) in restoring.FILE_NAMES,
    )


def _own_files(folder: Path) -> list[Path]:
    """The names of the files that make up the SavedModel in a folder, with its graph first."""
    found = [file for pattern in _OWN_PATTERNS for file in folder.glob(pattern)]
    listed: set[Path] = set()
    with contextlib.suppress(Error):  # A damaged model cannot say which assets are its own.
        for meta_graph in restoring.read(restoring.locate(folder)):
            listed |= {folder / "assets" / a.filename for a in restoring.assets_of(meta_graph)}
    # A link leads to a folder that may serve other models too.
    assets = () if (folder / "assets").is_symlink() else (folder / "assets").rglob("*")
    found += [file for file in assets if listed & {file, *file.parents}]
    return [file.relative_to(folder) for file in found if not file.is_dir()]


def _move(name: Path, source: Path, target: Path) -> None:
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    (source / name).replace(target / name)


def _set_aside(name: Path, destination: Path, old: Path) -> None:
    # If a folder on the way is a link, its files may be another model's, so only the link moves.
    ways = [*reversed(name.parents[:-1]), name]
    name = next((way for way in ways if (destination / way).is_symlink()), name)
    if os.path.lexists(destination / name):
        _move(name, destination, old)


def _put_back(work: Path) -> None:
    """Bring back the model that an unfinished save had set aside in its scratch folder."""
    destination, old = work.parents[1], work / "old"
    if not _is_model(destination):
        for name in _files_in(old):
            if (old / name).is_symlink() and (destination / name).is_dir():
                _move(name, destination, work / "unwanted")
            _move(name, old, destination)


def _save_into(destination: Path, fill: Callable[[Path], None]) -> None:
    with scratch.Scratch(destination) as work:
        new, old = work / "new", work / "old"
        new.mkdir()
        fill(new)
        replaced = _own_files(destination)
        names = [n for n in _files_in(new) if n in replaced or not os.path.lexists(destination / n)]
        for name in set(_own_files(new)) - set(names):
            if not filecmp.cmp(new / name, destination / name, shallow=False):
                raise AlreadyExistsError(
                    f"the model needs the name '{destination / name}', which another file has; "
                    "move that file, or name a new folder"
                )
        try:
            for name in replaced:
                _set_aside(name, destination, old)
            for name in names:
                _move(name, new, destination)
        finally:
            _put_back(work)


def save(destination: Path, overwrite: bool, fill: Callable[[Path], None]) -> None:
    """Have `fill` write the model in a scratch folder, and only then move it to its place."""
    for folder in (destination, destination.parent):
        scratch.sweep(folder, _put_back)
    is_model = _is_model(destination)
    suffix = destination.suffix.lower()
    if _OTHER_FORMATS.fullmatch(suffix) and not is_model:
        raise InvalidArgumentError(
            f"pytf saves only SavedModel folders of this, not {destination.suffix} files; "
            f"leave the suffix out of '{destination}'"
        )
    if not destination.exists():
        destination.parent.mkdir(parents=True, exist_ok=True)
        with scratch.Scratch(destination.parent) as work:
            fill(work)
            work.rename(destination)
        return
    occupied = not (destination.is_dir() and all(map(scratch.is_scratch, destination.iterdir())))
    if occupied and not overwrite:
        raise AlreadyExistsError(
            f"'{destination}' exists; to replace it, pass {option('Overwrite')}"
        )
    if occupied and not is_model:
        raise AlreadyExistsError(
            f"'{destination}' is not a SavedModel, so it will not be replaced; name a new folder"
        )
    _save_into(destination, fill)
