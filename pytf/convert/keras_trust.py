"""Whether a part of a Keras file is known to do nothing but compute."""

from pathlib import Path
from typing import Any

from pytf.base.errors import Error, PermissionDeniedError
from pytf.base.public import option
from pytf.convert import keras_allowed as allowed
from pytf.convert.keras_configs import Item, settings_of


def untrusted(what: str) -> Error:
    return PermissionDeniedError(f"{what}; if you trust its author, pass {option('Trusted')}")


def _matches(pattern: Any, name: object) -> bool:
    return isinstance(name, str) and bool(pattern.fullmatch(name))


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


def name_of(item: Item) -> str:
    """The name of the class or function."""
    key = {"function": "config", "__typespec__": "spec_name"}.get(str(item.get("class_name")))
    return str(item.get(key or "class_name"))


def is_kerases(name: str) -> bool:
    """Whether it is a class of Keras's own that is not allowed without `Trusted`."""
    return _matches(allowed.ACTIVE_CLASSES, name)


def only_computes(item: Item) -> bool:
    """Whether it names a class or function of Keras's own that is allowed without `Trusted`."""
    kind, module, name = str(item["class_name"]), item.get("module"), name_of(item)
    names = {"function": allowed.ACTIVATIONS, "__typespec__": allowed.TYPE_SPECS}.get(
        kind, allowed.CLASSES
    )
    if kind == "function" and module == "builtins":
        names = allowed.KERAS_ACTIVATIONS
    is_operation = _matches(allowed.OPERATION_MODULES, module)
    is_listed = names.fullmatch(name) or _callee(kind, settings_of(item))
    # Keras falls back on the registered name.
    registered = item.get("registered_name")
    return bool(
        (not module or _matches(allowed.MODULES, module))
        and (is_listed or (is_operation and name.isidentifier() and name[0] != "_"))
        and (registered in (None, kind, name) or _matches(names, registered))
    )


def check_settings(item: Item) -> None:
    """Refuse a layer whose settings would make it do more than compute."""
    kind, settings = str(item["class_name"]), settings_of(item)
    if (callee := _callee(kind, settings)) and not _matches(callee[1], callee[0]):
        raise untrusted(
            f"its {kind} layer calls '{callee[0]!s:.80}', which is not known only to compute"
        )
    if isinstance(settings.get("vocabulary"), str):
        raise untrusted(f"its {kind} layer would read the file '{settings['vocabulary'][:200]}'")


def _check_hdf5(file: Path) -> None:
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
                raise untrusted(f"its weights '{item.name:.80}' would be read from another file")


def check_weights(folder: Path) -> None:
    """`folder` has the private copies of a model's files."""
    for file in filter(Path.is_file, folder.rglob("*")):
        if file.suffix == ".npz":
            raise untrusted("its weights are pickled, which can run Python code")
        if file.suffix == ".h5":
            _check_hdf5(file)
