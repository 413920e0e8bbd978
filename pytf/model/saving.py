"""Writing a live model as a SavedModel."""

import shutil
import tempfile
from pathlib import Path

from pytf.base.errors import AlreadyExistsError
from pytf.base.public import option
from pytf.binding import protos
from pytf.model.subject import Subject
from pytf.runtime import saved_model

_COPIED_FOLDERS = ("assets", "assets.extra")


def write(subject: Subject, source: Path | None, folder: Path) -> None:
    """Fill an empty folder. `source` is the SavedModel that was loaded, if there was one."""
    meta_graph = subject.meta_graph
    model = protos.new("SavedModel", saved_model_schema_version=1, meta_graphs=[meta_graph])
    (folder / "saved_model.pb").write_bytes(model.SerializeToString())
    (folder / "variables").mkdir()
    if (saver := meta_graph.saver_def).save_tensor_name:
        with saved_model.checkpoint_prefix(folder) as prefix:
            feeds = {saver.filename_tensor_name: prefix}
            saved_model.run_targets(subject.session._core, feeds, [saver.save_tensor_name])
    if source is None:
        return
    for file in (
        *source.glob("keras_metadata.pb"),
        *(f for n in _COPIED_FOLDERS for f in (source / n).rglob("*")),
    ):
        if file.is_file():
            copy = folder / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    for asset in saved_model.assets_of(meta_graph):
        if not (folder / "assets" / asset.filename).exists():
            raise FileNotFoundError(f"the asset '{source / 'assets' / asset.filename}' is gone")


def save(subject: Subject, source: Path | None, destination: Path, overwrite: bool) -> None:
    """Build the model beside its destination, and only then move it there."""
    occupied = destination.exists() and not (
        destination.is_dir() and not any(destination.iterdir())
    )
    if occupied and not overwrite:
        raise AlreadyExistsError(
            f"'{destination}' exists; to replace it, pass {option('Overwrite')}"
        )
    if occupied and not any((destination / name).is_file() for name in saved_model.FILE_NAMES):
        raise AlreadyExistsError(f"'{destination}' is not a SavedModel, so it will not be replaced")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".pytf-", dir=destination.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        write(subject, source, new)
        try:
            if occupied:
                destination.rename(old)
            new.rename(destination)
        finally:
            if old.exists() and not destination.exists():
                old.rename(destination)
