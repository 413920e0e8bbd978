"""Loading a Keras model from a repaired config, and saying plainly why one does not load."""

import importlib
import inspect
import json
import math
import re
import traceback
import zipfile
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any
from unittest import mock

import h5py
import numpy as np
import tensorflow as tf

from pytf.base import installation
from pytf.base.errors import Error, InvalidArgumentError, UnimplementedError, listed
from pytf.convert import bytecode, keras_trust, runner
from pytf.convert.keras_names import Binder
from pytf.convert.scripts.user_code import UserCode

_UNKNOWN_SETTING = re.compile(
    r"(?:nrecognized keyword arguments?(?: passed to \w+)?: \W*|unexpected keyword argument '"
    r"|argument not understood:', ')(\w+)"
)


def _taken_by(function: Any, stored: dict[str, Any], layer: str) -> dict[str, Any]:
    """A Lambda layer's arguments. A replacement may leave them out, but not rename them."""
    taken = inspect.signature(function).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in taken.values())
    arguments = {
        name: np.array(value["value"])
        if isinstance(value, dict) and value.get("type") == "ndarray"
        else value
        for name, value in stored.items()
        if takes_all or name in taken
    }
    if len(arguments) < len(stored) and set(list(taken)[1:]) - {*stored, "mask", "training"}:
        raise InvalidArgumentError(
            f"the Lambda layer '{layer}' passes {listed(stored)} to its function; give the "
            "function in CustomObjects parameters of those names"
        )
    return arguments


def guarding_bytecode(keras: Any, trusted: bool) -> Any:
    """A class of the user's, such as a subclass of Lambda, may ask Keras to load a file's code."""
    name = "python_utils" if keras.__name__ == "keras" else "generic_utils"
    module: Any = importlib.import_module(f"{keras.__name__}.src.utils.{name}")
    load_code = module.func_load

    def checked(code: Any, *arguments: Any, **options: Any) -> Any:
        what = "one of its custom layers would load Python code that the file holds"
        if not bytecode.is_of_this_python(code[0] if isinstance(code, list | tuple) else code):
            raise UnimplementedError(
                f"{what}, which is for another version of Python; in CustomObjects, give that "
                "class a from_config that supplies the function itself"
            )
        if not trusted:
            raise keras_trust.untrusted(what)
        return load_code(code, *arguments, **options)

    return mock.patch.object(module, "func_load", checked)


def _stand_ins(keras: Any, objects: dict[str, Any]) -> dict[str, type]:
    """The classes that a repaired config names in place of Keras's."""

    class Lambda(keras.layers.Lambda):
        """Its functions are among the objects, so that Keras loads no code itself."""

        @classmethod
        def from_config(cls, config: dict[str, Any], **_: Any) -> Any:
            settings = {
                k: objects[v] if k in ("function", "mask") and isinstance(v, str) else v
                for k, v in config.items()
            }
            if isinstance(shape := settings["output_shape"], list):
                settings["output_shape"] = (
                    tuple(shape)
                    if np.ndim(np.array(shape, object)) == 1
                    and not isinstance(shape[0], list | tuple)
                    else None
                )
            arguments = (
                keras.utils.deserialize_keras_object(config.get("arguments"))
                if keras.__name__ == "keras"
                else config.get("arguments")
            )
            settings["arguments"] = _taken_by(settings["function"], arguments or {}, config["name"])
            return keras.layers.Lambda(**settings)

    class OldBilinearUpSampling2D(keras.layers.UpSampling2D):
        """TensorFlow 1 took a pixel to be at its top left corner, and not at its centre."""

        def call(self, inputs: Any) -> Any:
            is_first = self.data_format == "channels_first"
            images = tf.transpose(inputs, [0, 2, 3, 1]) if is_first else inputs
            images = tf.compat.v1.image.resize_bilinear(images, tf.shape(images)[1:3] * self.size)
            images = tf.transpose(images, [0, 3, 1, 2]) if is_first else images
            return tf.ensure_shape(images, self.compute_output_shape(inputs.shape))

    return {kind.__name__: kind for kind in (Lambda, OldBilinearUpSampling2D)}


def _bound(keras: Any, config: Any, code: UserCode, trusted: bool) -> dict[str, Any]:
    """The custom objects that the config names, once it has been rewritten to name them."""

    def imported(module: str, name: str) -> Any:
        if module.partition(".")[0] == "keras" and module.count(".") == 1:
            return _own_or_none(getattr(keras, module.removeprefix("keras."), None), name)
        if module in ("", "builtins", "__main__"):
            return getattr(keras.activations, name, None) or getattr(keras.layers, name, None)
        try:
            return getattr(
                importlib.import_module(re.sub(r"^keras\b", keras.__name__, module)), name, None
            )
        except ImportError:
            return None

    # The names that Lambda layers commonly use, which their own modules had imported
    variables = {"tf": tf, "tensorflow": tf, "np": np, "numpy": np, "math": math, "keras": keras}
    backend = tf.keras.backend if keras.__name__ == "keras" else keras.backend
    variables |= {"K": backend, "backend": backend, "layers": keras.layers}
    variables |= {"ops": keras.ops} if keras.__name__ == "keras" else {}
    binder = Binder(code.supplied(), imported, variables | code.names if trusted else None)
    binder.bind(config)
    return binder.objects | _stand_ins(keras, binder.objects)


def _own_or_none(place: Any, name: str) -> Any:
    """Keras has some names only for its `get`, and others only as attributes."""
    try:
        return getattr(place, name, None) or place.get(name)
    except (AttributeError, ValueError, TypeError):
        return None


def _with_config(file: Path, config: Any) -> Path:
    """A whole Keras file with this config. `file` is a private .h5 file or unpacked .keras file."""
    if not file.is_dir():
        with h5py.File(file, "r+", locking=False) as root:
            root.attrs["model_config"] = json.dumps(config)
        return file
    (file / "config.json").write_text(json.dumps(config))
    with zipfile.ZipFile(packed := file.parent / "repaired.keras", "w") as archive:
        for member in filter(Path.is_file, file.rglob("*")):
            archive.write(member, member.relative_to(file))
    return packed


def _mended(keras: Any) -> Any:
    """A context in which Keras's loader lacks its own faults."""
    if keras.__name__ == "keras":
        # For an .h5 file, Keras 3.9 passes settings through JSON, which fails on a function.
        legacy = importlib.import_module("keras.src.legacy.saving.serialization")
        return mock.patch.object(legacy, "_find_replace_nested_dict", lambda c, *_: c, create=True)
    # On Windows, Keras 2 would look for its weights under names with backslashes.
    store = importlib.import_module("tf_keras.src.saving.saving_lib").H5IOStore
    get = store.get
    return mock.patch.object(store, "get", lambda self, path: get(self, path.replace("\\", "/")))


def load(
    keras: Any, config: Any, file: Path, weights: str | None, code: UserCode, trusted: bool
) -> Any:
    objects = _bound(keras, config, code, trusted)
    # `compile=False` does not reach inner models, whose losses nothing has checked.
    with (
        mock.patch.object(keras.Model, "compile_from_config"),
        keras.utils.custom_object_scope(objects),
        _mended(keras),
    ):
        if file.suffix == ".json":
            model = keras.models.model_from_json(json.dumps(config), objects)
        else:
            whole = _with_config(file, config)
            model = keras.models.load_model(whole, objects, False, safe_mode=not trusted)
            if whole != file:
                whole.unlink()
    if weights and weights.endswith(".index"):
        model.load_weights(
            weights.removesuffix(".index")
        ).expect_partial().assert_existing_objects_matched()
    elif weights:
        with _mended(keras):
            model.load_weights(weights)
    return model


def _causes(problem: BaseException | None) -> Iterator[BaseException]:
    """From the outermost to the one with which it first went wrong."""
    while problem is not None:
        yield problem
        problem = problem.__cause__ or problem.__context__


def _layer_in(keras: Any, frame: FrameType) -> str:
    kind, config, layer = map(frame.f_locals.get, ("cls", "config", "self"))
    if inspect.isclass(kind) and issubclass(kind, keras.layers.Layer) and isinstance(config, dict):
        name = config.get("name")
    elif isinstance(layer, keras.layers.Layer):
        kind, name = type(layer), getattr(layer, "name", None)
    else:
        return ""
    return (
        ""
        if name is None or issubclass(kind, keras.Model)
        else f"its layer '{name}' ({kind.__name__})"
    )


def failure(keras: Any, problem: Exception, version: str, code: UserCode) -> Exception:
    """What to raise in place of `problem`. Keras wraps pytf's own errors in its own."""
    ours = (type(each)(each.reason) for each in _causes(problem) if isinstance(each, Error))
    return next(ours, None) or runner.Failure(_explanation(keras, problem, version, code))


def _explanation(keras: Any, problem: Exception, version: str, code: UserCode) -> str:
    """What went wrong as a model was loaded or traced, and what to do about it."""
    if fault := code.fault_in(problem):
        return f"in CustomObjects, {fault}"
    frames = [f for each in _causes(problem) for f, _ in traceback.walk_tb(each.__traceback__)]
    part = next(filter(None, (_layer_in(keras, frame) for frame in reversed(frames))), "")
    if any(
        re.search(r"load_\w*weights|load_state|raise_loading", f.f_code.co_name) for f in frames
    ):
        return "its weights do not fit its architecture, or are damaged; are the two of one model?"
    if part.endswith("(Lambda)"):
        return f"the code of {part} fails; replace it by a function of that name in CustomObjects"
    setting = _UNKNOWN_SETTING.search(str(problem))
    cause = (
        f"has the setting '{setting[1]}', which is unknown to" if setting else "cannot be built by"
    )
    ours = installation.installed_version(keras.__name__)
    cause = f"{part or 'it'} {cause} Keras {ours}; Keras {version[:20]} wrote it"
    if [*map(int, re.findall(r"\d+", version))] > [*map(int, re.findall(r"\d+", ours))]:
        return f"{cause}. Upgrade with: {installation.install_command('--upgrade', keras.__name__)}"
    custom = (
        "If its author wrote that class, supply it with CustomObjects; otherwise ask"
        if part
        else "Ask"
    )
    return f"{cause}. {custom} for the model as a SavedModel"
