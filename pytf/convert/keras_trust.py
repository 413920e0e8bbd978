"""Refusing a Keras file that could do more than compute, unless the user trusts it.

Keras 2 ignores `safe_mode` for .h5 files, so this check is the only one.
"""

import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytf.base.errors import Error, PermissionDeniedError, UnimplementedError
from pytf.base.public import option
from pytf.convert import keras_allowed as allowed

# Only for the wording of a refusal: these are Keras's own, and hold Python code.
_CODE_CARRIERS = {
    "Lambda", "__lambda__", "TorchModuleWrapper", "ResidualWrapper", "DropoutWrapper",
}  # fmt: skip


def missing_class(name: str, advice: str = "") -> Error:
    return UnimplementedError(
        f"it needs the Python code of '{name}', which the file lacks; where that is defined, "
        f"run model.export('folder') and open the folder{advice}"
    )


def _untrusted(what: str) -> Error:
    return PermissionDeniedError(f"{what}; if you trust its author, pass {option('Trusted')}")


def _matches(pattern: Any, name: object) -> bool:
    return isinstance(name, str) and bool(pattern.fullmatch(name))


def _objects(config: Any) -> Iterator[dict[str, Any]]:
    """Every part of a config that Keras would turn into an object or a function."""
    pending = [config]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending.extend(item)
        elif isinstance(item, dict):
            if "class_name" in item:
                yield item
            # The converter never reads a model's optimizer and losses.
            is_model = _matches(allowed.MODELS, item.get("class_name")) and "config" in item
            pending.extend(v for k, v in item.items() if not (is_model and k == "compile_config"))


def _callee(kind: str, settings: dict[str, Any]) -> tuple[Any, Any] | None:
    """For a layer that calls whatever its settings name: that name, and the names allowed."""
    match kind:
        case "TFOpLambda" | "SlicingOpLambda":
            name = str(settings.get("function")).removeprefix("compat.v1.")
            if name.startswith("raw_ops."):
                return name.removeprefix("raw_ops."), allowed.TENSORFLOW_OPS
            return name, allowed.TENSORFLOW_FUNCTIONS
        case "TensorFlowOpLayer":
            node = settings.get("node_def")
            return isinstance(node, dict) and node.get("op"), allowed.TENSORFLOW_OPS
        case "InstanceProperty" | "InstanceMethod":
            return settings.get("attr_name"), allowed.TENSOR_MEMBERS
        case "ClassMethod" if settings.get("cls_symbol") == "RaggedTensor":
            return settings.get("method_name"), allowed.TENSOR_MEMBERS
    return None


def _check_object(item: dict[str, Any]) -> None:
    kind, module, config = str(item["class_name"]), item.get("module"), item.get("config")
    settings = config if isinstance(config, dict) else {}
    name, names = {
        "function": (str(config), allowed.ACTIVATIONS),
        "__typespec__": (str(item.get("spec_name")), allowed.TYPE_SPECS),
    }.get(kind, (kind, allowed.CLASSES))
    if kind in _CODE_CARRIERS:
        layer = kind.replace("__lambda__", "Lambda")
        raise _untrusted(f"its {layer} layer would run Python code as it loads")
    is_library = str(module).partition(".")[0] in ("keras", "tf_keras", "tensorflow")
    if module and not _matches(allowed.MODULES, module):
        if is_library:
            raise _untrusted(f"it uses '{module!s:.80}', which is not known only to compute")
        raise missing_class(name[:80], f". To import '{module!s:.80}', pass {option('Trusted')}")
    if callee := _callee(kind, settings):
        if not _matches(callee[1], callee[0]):
            raise _untrusted(
                f"its {kind} layer calls '{callee[0]!s:.80}', which is not known only to compute"
            )
    elif not (
        names.fullmatch(name)
        or (_matches(allowed.OPERATION_MODULES, module) and name.isidentifier() and name[0] != "_")
    ):
        if is_library:
            raise _untrusted(f"it uses '{name[:80]}', which is not known only to compute")
        raise missing_class(name[:80], f". If it is Keras's own, pass {option('Trusted')}")
    # Keras falls back on this name.
    registered = item.get("registered_name")
    if registered not in (None, kind, name) and not _matches(names, registered):
        raise missing_class(str(registered)[:80])
    if isinstance(settings.get("vocabulary"), str):
        raise _untrusted(f"its {kind} layer would read the file '{settings['vocabulary'][:200]}'")


def _check_weights(file: Path) -> None:
    """HDF5 can take a part of its data from any other file."""
    import h5py

    with h5py.File(file, "r", locking=False) as root:
        pending, seen = [root["/"]], set()
        while pending:
            if (item := pending.pop()) in seen:
                continue
            seen.add(item)
            if isinstance(item, h5py.Dataset):
                is_outside = item.is_virtual or item.external
            else:
                links = [item.get(name, getlink=True) for name in item]
                is_outside = not all(isinstance(link, h5py.HardLink) for link in links)
                pending += () if is_outside else item.values()
            if is_outside:
                raise _untrusted(f"its weights '{item.name:.80}' would be read from another file")


def check(file: Path, config: Any) -> None:
    """`file` is a private copy, beside which other files may be made."""
    for item in _objects(config):
        _check_object(item)
    if file.suffix == ".h5":
        return _check_weights(file)
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            if name.endswith(".npz"):
                raise _untrusted("its weights are pickled, which can run Python code")
            if name.endswith(".h5"):
                with archive.open(name) as packed, file.with_suffix(".h5").open("wb") as weights:
                    shutil.copyfileobj(packed, weights)
                _check_weights(file.with_suffix(".h5"))
