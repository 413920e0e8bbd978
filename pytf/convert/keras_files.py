"""Keras files: what can be told from their description, and their conversion to a SavedModel."""

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pytf.base import installation
from pytf.base.errors import (
    DataLossError,
    Error,
    InvalidArgumentError,
    PermissionDeniedError,
    UnimplementedError,
)
from pytf.base.public import option
from pytf.convert import runner
from pytf.convert.cache import Entry

_CODE_CARRIERS = {"Lambda", "__lambda__", "TorchModuleWrapper"}
_KERAS_MODULES = {"keras", "tf_keras", "tensorflow", "builtins"}
# Keras 2 calls whichever TensorFlow function a TFOpLambda names, so it must be one that computes.
_COMPUTING_FUNCTION = re.compile(
    r"(compat\.v1\.)?(?!load_|py_|numpy_function|write_|read_)((__operators__|bitwise|dtypes|image"
    r"|linalg|math|nn|quantization|ragged|random|signal|sparse|strings|experimental\.numpy)\.)?\w+"
)
_MOST_CONFIG_BYTES = 1 << 28


class Description(NamedTuple):
    suffix: str
    is_keras2: bool
    config: Any


def missing_class(name: str) -> Error:
    return UnimplementedError(
        f"it needs the Python code of '{name}', which the file lacks; where that is defined, "
        "run model.export('folder') and open the folder"
    )


def _describe(path: Path) -> Description:
    import h5py

    try:
        if h5py.is_hdf5(path):
            with h5py.File(path, "r", locking=False) as file:
                suffix, config = ".h5", file.attrs.get("model_config")
                version = file.attrs.get("keras_version", "2")
        else:
            with zipfile.ZipFile(path) as archive, archive.open("config.json") as member:
                suffix, config = ".keras", member.read(_MOST_CONFIG_BYTES)
                version = json.loads(archive.read("metadata.json"))["keras_version"]
        parsed = config and json.loads(config)
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as problem:
        raise DataLossError(
            f"it is no whole Keras file; damaged or cut short? ({problem})"
        ) from None
    if not parsed:
        raise InvalidArgumentError(
            "it holds weights or other data, but no architecture; where the model is built, "
            "run model.save('model.keras') or model.export('folder')"
        )
    text = version.decode() if isinstance(version, bytes) else str(version)
    return Description(suffix, text.startswith(("1.", "2")), parsed)


def _objects(config: Any) -> Iterator[dict[str, Any]]:
    pending = [config]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending.extend(item.values())
        elif isinstance(item, list):
            pending.extend(item)


def _refuse_code(config: Any) -> None:
    """Keras runs a Lambda layer's code, and imports any module that a file names."""
    for item in _objects({k: v for k, v in config.items() if k != "compile_config"}):
        kind, module = item.get("class_name"), item.get("module")
        function = str(item["config"].get("function")) if kind == "TFOpLambda" else "add"
        if isinstance(kind, str) and (
            kind in _CODE_CARRIERS or not _COMPUTING_FUNCTION.fullmatch(function)
        ):
            layer = kind.replace("__lambda__", "Lambda")
            raise PermissionDeniedError(
                f"its {layer} layer would run Python code as it loads; "
                f"if you trust its author, pass {option('Trusted')}"
            )
        if kind and module and str(module).partition(".")[0] not in _KERAS_MODULES:
            raise missing_class(str(item.get("config") if kind == "function" else kind)[:80])


def _convert(path: Path, trusted: bool, folder: Path) -> None:
    description = _describe(path)
    if not trusted:
        _refuse_code(description.config)
    # Keras 3 reads some Keras 2 files, but gives hard_sigmoid another slope.
    if description.is_keras2 and "hard_sigmoid" in json.dumps(description.config):
        installation.require_extra("keras2", "a Keras 2 model with hard_sigmoid")
    library = "tf_keras" if description.is_keras2 and installation.has_extra("keras2") else "keras"
    runner.announce(f"converting '{path.name}'")
    try:
        runner.run(
            "from_keras", folder, file=str(path), suffix=description.suffix,
            library=library, trusted=trusted,
        )  # fmt: skip
    except Error as error:
        if description.is_keras2:
            installation.require_extra(
                "keras2", f"Keras 3 refuses it ({error.reason[:160]}), so it"
            )
        raise


def cache_entry(path: Path, trusted: bool) -> Entry:
    return Entry("keras", [path, str(trusted)], ["keras", "tf-keras"])


def converted(entry: Entry, path: Path, trusted: bool) -> Path:
    """The folder of a SavedModel that computes what the file's model does."""
    return entry.get(lambda folder: _convert(path, trusted, folder)) / "model"
