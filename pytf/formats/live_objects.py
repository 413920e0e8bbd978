"""A Keras model or tf.function of this very process, which is saved and then opened as a file."""

import importlib
import sys
from pathlib import Path
from typing import Any

from pytf.base.errors import Error, InvalidArgumentError
from pytf.convert.keras_origins import KerasObject


def _library_of(model: object) -> Any:
    """The Keras that it is a model of, or None. One that is not yet imported has made none."""
    libraries = filter(None, map(sys.modules.get, ("keras", "tf_keras")))
    return next((keras for keras in libraries if isinstance(model, keras.Model)), None)


def recognize(value: object) -> bool:
    is_tensorflows = any(k.__module__.startswith("tensorflow.") for k in type(value).__mro__)
    return bool(_library_of(value)) or (is_tensorflows and callable(value))


def origin_of(value: Any) -> KerasObject | None:
    keras = _library_of(value)
    return KerasObject(keras, value) if keras and keras.backend.backend() == "tensorflow" else None


def saved(value: Any, folder: Path) -> Path:
    """Fill an empty folder, and return the path to open. This uses the user's own TensorFlow."""
    keras = _library_of(value)
    if keras and keras.backend.backend() != "tensorflow":
        value.save(folder / "model.keras")
        return folder / "model.keras"
    script = importlib.import_module(
        f"pytf.convert.scripts.from_{'keras' if keras else 'functions'}"
    )
    try:
        script.export(*([keras] if keras else []), value, folder)
    except Error:
        raise
    except Exception as problem:
        raise InvalidArgumentError(
            "TensorFlow cannot trace and save it as a graph; the exception above says why"
        ) from problem
    return folder / "model"
