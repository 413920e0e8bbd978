"""Importing the user's `CustomObjects`, and choosing which of its names a file may use."""

import importlib
import importlib.machinery
import importlib.util
import inspect
import sys
import traceback
from pathlib import Path
from typing import Any

from pytf.base.errors import InvalidArgumentError
from pytf.convert import custom_code, keras_allowed
from pytf.convert.cache import digest

_LIBRARIES = {"keras", "tf_keras", "tensorflow", "numpy", "scipy", "h5py"}
# Modules of Keras 2 that were once public, and that old code imports
_OLD_MODULES = {
    "engine": "layers", "engine.topology": "layers", "engine.base_layer": "layers",
    "layers.core": "layers", "layers.convolutional": "layers", "layers.merge": "layers",
    "layers.normalization": "layers", "layers.recurrent": "layers", "layers.wrappers": "layers",
    "layers.advanced_activations": "layers", "utils.generic_utils": "utils",
}  # fmt: skip


def _top(thing: Any) -> str:
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def _stand_in_for_keras(keras: Any) -> None:
    """Code for Keras 2 says `import keras`, and must get the Keras that loads the file."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "keras"]:
        del sys.modules[name]
    sys.modules["keras"] = keras
    for old, new in _OLD_MODULES.items():
        sys.modules[f"keras.{old}"] = getattr(keras, new)
    add_weight = keras.layers.Layer.add_weight

    def with_shape_first(layer: Any, *arguments: Any, **options: Any) -> Any:
        """Up to 2.2, Keras also took the shape before the name."""
        if arguments and isinstance(arguments[0], tuple | list):
            options |= dict(zip(("shape", "initializer"), arguments, strict=False))
            arguments = ()
        return add_weight(layer, *arguments, **options)

    keras.layers.Layer.add_weight = with_shape_first


def _imported(module: custom_code.Module) -> Any:
    origin = Path(module.origin)
    sys.path.insert(0, str(origin.parent))
    if origin.is_dir():
        return importlib.import_module(module.name)
    # Under a name of its own, since a file called layers.py or keras.py is no rarity
    loader = importlib.machinery.SourceFileLoader(f"pytf_custom_{origin.stem}", str(origin))
    made = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(loader.name, loader))
    made.__file__, sys.modules[loader.name] = str(origin), made
    loader.exec_module(made)
    return made


class UserCode:
    """`names` has all the top-level names of the user's modules."""

    def __init__(self, keras: Any, modules: list[custom_code.Module], folder: Path) -> None:
        self._keras, self._folder, self._before = keras, folder, set(sys.modules)
        self._homes = {
            path for each in modules for path in (Path(each.origin), Path(each.origin).parent)
        }
        self.names: dict[str, Any] = {}
        if not modules:
            return
        # Python's own cache misses a change that keeps a file's size and its second of change.
        sys.pycache_prefix, sys.dont_write_bytecode = str(folder / "none"), True
        if keras.__name__ != "keras":
            _stand_in_for_keras(keras)
        try:
            for module in modules:
                self.names |= vars(_imported(module))
        except (Exception, SystemExit) as problem:
            cause = self.fault_in(problem) or f"'{module.name}' cannot be imported"
            raise InvalidArgumentError(f"in CustomObjects, {cause}") from None
        self.names = keras.utils.get_custom_objects() | self.names

    def _files(self) -> set[str]:
        new = (m for n, m in list(sys.modules.items()) if n not in self._before)
        tops = _LIBRARIES | sys.stdlib_module_names | {"pytf"}
        files = (
            getattr(m, "__file__", None) for m in new if m.__name__.partition(".")[0] not in tops
        )
        found = {file for file in files if isinstance(file, str) and file.endswith(".py")}
        # TensorFlow makes modules of its own, as temporary files.
        return {file for file in found if not Path(file).name.startswith("__autograph_")}

    def record(self) -> None:
        """Note what the conversion depends on. A trusted file can import modules too."""
        custom_code.record(self._folder, {file: digest([Path(file)]) for file in self._files()})

    def fault_in(self, problem: BaseException | None) -> str:
        """Which line of the user's code failed and how, or "" if the fault was elsewhere."""
        if problem is None:
            return ""
        if isinstance(problem, SyntaxError):
            return f"line {problem.lineno} of '{problem.filename}' is not valid Python"
        # A module that failed is no longer among those imported, but lies beside the named one.
        files, frames = self._files(), traceback.extract_tb(problem.__traceback__)
        ours = [f for f in frames if f.filename in files or Path(f.filename).parent in self._homes]
        if deeper := self.fault_in(problem.__cause__ or problem.__context__):
            return deeper
        if not ours:
            return ""
        place = f"line {ours[-1].lineno} of '{ours[-1].filename}'"
        if isinstance(problem, ModuleNotFoundError):
            return f"{place} needs the module '{problem.name}', which {sys.executable} lacks"
        if isinstance(problem, NameError | AttributeError) and problem.name:
            return f"{place} uses '{problem.name}', which does not exist there"
        return f"{place} fails: {ours[-1].line}"

    def supplied(self) -> dict[str, Any]:
        """The layers and functions. A file must not reach a `system` that the user imports."""
        return {name: thing for name, thing in self.names.items() if self._is_offered(thing)}

    def _is_offered(self, thing: Any) -> bool:
        if inspect.isclass(thing):
            is_allowed = _top(thing) not in _LIBRARIES or keras_allowed.CLASSES.fullmatch(
                thing.__name__
            )
            return hasattr(thing, "from_config") and bool(is_allowed)
        if _top(thing) in _LIBRARIES:
            module = thing.__module__
            is_layer = isinstance(thing, self._keras.layers.Layer)
            return callable(thing) and (
                is_layer or bool(keras_allowed.FUNCTION_MODULES.fullmatch(module))
            )
        return callable(thing) and (
            _top(thing) == "functools" or _top(thing) not in {"", "None", *sys.stdlib_module_names}
        )
