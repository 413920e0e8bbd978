"""Deciding what each name in a Keras file stands for: Keras's own, the user's, or nothing.

Keras 2 ignores `safe_mode` for .h5 files, so no other check keeps a file from running code.
"""

import builtins
import collections
import importlib.util
import keyword
import re
import types
from collections.abc import Callable, Mapping
from typing import Any

from pytf.base.errors import PermissionDeniedError, UnimplementedError, listed
from pytf.base.public import option
from pytf.convert import bytecode, keras_trust
from pytf.convert import keras_allowed as allowed
from pytf.convert.keras_configs import Item, items_in, rename, settings_of

_LIBRARIES = ("keras", "tf_keras", "tensorflow")
# These settings matter only for training, so a model opens without the code that they name.
_FOR_TRAINING = {"initializer": "zeros", "regularizer": None, "constraint": None}


def _as_identifier(layer: str) -> str:
    name = re.sub(r"^(?=\d)|\W", "_", layer)
    return f"{name}_" if keyword.iskeyword(name) else name


def _untagged(value: Any) -> Any:
    """Keras's JSON wraps each tuple in a dict."""
    if isinstance(value, dict) and value.get("class_name") == "__tuple__":
        return tuple(map(_untagged, value.get("items", settings_of(value).get("value")) or ()))
    return list(map(_untagged, value)) if isinstance(value, list) else value


def _stored_code(value: Any) -> list[Any] | None:
    """A function's bytecode, defaults and closure, in any of the forms that Keras has used."""
    if isinstance(value, dict) and value.get("class_name") == "__lambda__":
        value = list(map(settings_of(value).get, ("code", "defaults", "closure")))
    items = _untagged(value)
    return [*items, None, None][:3] if isinstance(items, list | tuple) and items else None


def _lambda_labels(config: Any) -> dict[int, str]:
    """Where Lambda layers of one name differ in code: MODEL_LAYER for each, by its item's id."""
    namesakes = collections.defaultdict(list)
    for model in items_in(config):
        layers = settings_of(model).get("layers")
        for item in layers if isinstance(layers, list) else ():
            if isinstance(item, dict) and item.get("class_name") == "Lambda":
                namesakes[str(settings_of(item).get("name"))].append((settings_of(model), item))
    return {
        id(item): f"{model.get('name')}_{name}"
        for name, pairs in namesakes.items()
        if len({str(settings_of(item).get("function")) for _, item in pairs}) > 1
        for model, item in pairs
    }


def _is_mere_import(function: Any, name: str) -> bool:
    """Importing Keras's softmax is no wish to replace a layer that is called "softmax"."""
    library = str(getattr(function, "__module__", "")).partition(".")[0]
    return library in _LIBRARIES and getattr(function, "__name__", "").startswith(name)


class Binder:
    """Rewrites a config to name only Keras's own objects and those that it puts in `objects`.

    `supplied` is what the user's code offers. `imported` gives a module's object by name, or None.
    `variables` are the global variables for a Lambda layer's bytecode, if the file is trusted.
    """

    def __init__(
        self,
        supplied: Mapping[str, Any],
        imported: Callable[[str, str], Any],
        variables: dict[str, Any] | None,
    ) -> None:
        self.objects: dict[str, Any] = {}
        self._supplied, self._imported, self._variables = supplied, imported, variables
        self._is_trusted = variables is not None
        self._missing: dict[str, None] = {}
        # For each Lambda layer that cannot run, whether trusting the file would let it
        self._lambdas: dict[str, bool] = {}
        self._modules: dict[str, None] = {}
        # The items that were added to the config here, and so need no check
        self._made: list[Item] = []
        self._labels: dict[int, str] = {}

    def bind(self, config: Any) -> None:
        self._labels = _lambda_labels(config)
        for item in items_in(config):
            if any(item is made for made in self._made):
                continue
            if item["class_name"] == "Lambda":
                self._bind_lambda(item)
            elif not self._bind_item(item):
                self._bind_settings(item)
            if not self._is_trusted:
                keras_trust.check_settings(item)
        self._refuse_what_is_missing()

    def _users(self, *names: Any) -> Any:
        """A registered name is "package>name"."""
        spellings = (each for name in names for each in (name, str(name).rpartition(">")[2]))
        return next(
            (self._supplied[each] for each in spellings if str(each) in self._supplied), None
        )

    def _keep(self, name: str, found: Any) -> str:
        """Two things of one name get different keys, as a custom "gelu" and Keras's own may."""
        key = f"pytf>{len(self.objects)}>{name}"
        self.objects[key] = found
        return key

    def _found(self, item: Item) -> Any:
        """The object that an item names, True if that is Keras's own, or None if it is missing."""
        name, module = keras_trust.name_of(item), str(item.get("module") or "")
        is_library = module.partition(".")[0] in _LIBRARIES
        if not is_library and (users := self._users(item.get("registered_name"), name)):
            return users
        if keras_trust.only_computes(item):
            # Keras saves TensorFlow's functions as activations, but refuses to load them.
            is_tensorflows = item["class_name"] == "function" and module.startswith("tensorflow")
            return (self._imported(module, name) if is_tensorflows else None) or True
        if self._is_trusted:
            return (
                self._imported(module, name) or (is_library or keras_trust.is_kerases(name)) or None
            )
        if is_library or keras_trust.is_kerases(name):
            raise keras_trust.untrusted(
                f"it uses '{name[:80]}', which is not known only to compute"
            )
        return None

    def _bind_item(self, item: Item) -> bool:
        """Returns whether its code is not Keras's own."""
        found, name = self._found(item), keras_trust.name_of(item)
        if found is None:
            self._missing[f"'{name.rpartition('>')[2][:80]}'"] = None
            top = str(item.get("module")).partition(".")[0]
            if (
                not self._is_trusted
                and top.isidentifier()
                and top not in ("builtins", "__main__")
                and importlib.util.find_spec(top)
            ):
                self._modules[str(item["module"])] = None
        elif found is not True:
            rename(item, self._keep(name, found))
            # The user's layer may look a function up by a name that is among its settings.
            for text in filter(lambda value: isinstance(value, str), settings_of(item).values()):
                if text != settings_of(item).get("name") and (users := self._users(text)):
                    self.objects[text] = users
        return found is not True

    def _bind_settings(self, item: Item) -> None:
        """Those of a class of Keras's own, which names some functions by a bare string."""
        for key, value in (settings := settings_of(item)).items():
            kind = key.rpartition("_")[2]
            if kind in _FOR_TRAINING and isinstance(value, dict) and "class_name" in value:
                settings[key] = _FOR_TRAINING[kind] if self._found(value) is None else value
            elif kind == "activation" and isinstance(value, str):
                settings[key] = self._activation(value, names_modules="module" in item)
            elif kind in _FOR_TRAINING and isinstance(value, str):
                is_own = self._imported(f"keras.{kind}s", value)
                settings[key] = value if is_own else _FOR_TRAINING[kind]

    def _activation(self, name: str, names_modules: bool) -> Any:
        is_own = self._imported("keras.activations", name)
        # In an .h5 file, the user's function may have the name of one of Keras's.
        found = None if is_own and names_modules else self._users(name)
        # Keras 2 lacks relu6, which its MobileNets name.
        found = found or (not is_own and name == "relu6" and self._imported("tensorflow.nn", name))
        if not found:
            self._missing |= {} if is_own else {f"'{name.rpartition('>')[2][:80]}'": None}
            return name
        if not names_modules:
            return self._keep(name, found)
        self._made.append(made := {"module": "", "class_name": "function"})
        rename(made, self._keep(name, found))
        return made

    def _bind_lambda(self, item: Item) -> None:
        """The converter has a Lambda class of its own, which takes keys of `objects`."""
        settings = settings_of(item)
        name = self._labels.get(id(item), str(settings.get("name")))
        for part, label in (("function", name), ("mask", f"{name}_mask")):
            value, kind = settings.get(part), settings.get(f"{part}_type")
            if part == "function" or kind in ("lambda", "function") or isinstance(value, dict):
                settings[part] = self._keep(label, self._function(label, value, kind))
        # Keras works the shape out by itself, so code for that is not needed.
        shape = settings.get("output_shape")
        is_code = settings.get("output_shape_type", "raw") != "raw" or isinstance(
            _untagged(shape), dict
        )
        settings["output_shape"] = None if is_code else shape
        for key in [key for key in settings if key.endswith(("_type", "module"))]:
            del settings[key]
        rename(item, "Lambda")

    def _function(self, layer: str, value: Any, kind: Any) -> Any:
        replacement = self._supplied.get(layer) or self._supplied.get(_as_identifier(layer))
        if replacement and not _is_mere_import(replacement, layer):
            return replacement
        stored = _stored_code([value] if kind == "lambda" and isinstance(value, str) else value)
        if stored is None:
            named = (
                value if isinstance(value, dict) else {"class_name": "function", "config": value}
            )
            found = self._found(named) if named.get("class_name") == "function" else None
            name = keras_trust.name_of(named)
            found = self._imported(str(named.get("module") or ""), name) if found is True else found
            if not found:
                self._missing[f"'{name[:80]}'" if value else f"'{_as_identifier(layer)}'"] = None
            return found
        text, defaults, closure = stored
        if not (is_runnable := bytecode.is_of_this_python(text)) or self._variables is None:
            self._lambdas[layer] = is_runnable
            return None
        code = bytecode.loaded(text)
        for name in bytecode.global_names(code):
            if name not in self._variables and not hasattr(builtins, name):
                self._missing[f"'{name}' (used by the Lambda layer '{layer}')"] = None
        cells = tuple(types.CellType(each) for each in closure or ())
        return types.FunctionType(code, self._variables, None, tuple(defaults or ()) or None, cells)

    def _refuse_what_is_missing(self) -> None:
        if not (self._missing or self._lambdas):
            return
        needs, steps = [], []
        if self._missing:
            needs.append(f"the Python code of {', '.join(self._missing)}, which the file lacks")
            steps.append("those names")
        if self._lambdas:
            are_runnable = all(self._lambdas.values())
            why = "would run as it loads" if are_runnable else "is for another version of Python"
            needs.append(f"the Lambda layer {listed(self._lambdas, 200)}, whose stored code {why}")
            steps.append(
                f"the function {listed(map(_as_identifier, self._lambdas), 200)} in its place"
            )
        message = (
            f"it needs {'; and '.join(needs)}. Write a Python file that defines "
            f"{', and '.join(steps)}, and pass it as {option('CustomObjects')}"
        )
        if self._modules:
            message += (
                f". To import {listed(self._modules)}, pass that name, or {option('Trusted')}"
            )
        if self._lambdas and are_runnable:
            raise PermissionDeniedError(
                f"{message}. Or, if you trust its author, pass {option('Trusted')}"
            )
        raise UnimplementedError(message)


def check_early(config: Any) -> None:
    """Refuse a file that is neither trusted nor given code, without waiting for a converter."""

    def imported(module: str, name: str) -> bool:
        return module != "keras.activations" or bool(allowed.KERAS_ACTIVATIONS.fullmatch(name))

    Binder({}, imported, None).bind(config)
