"""A Keras file of a model, with the weights in the folder's "values.npz"."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from pytf.base.errors import UnimplementedError
from pytf.convert.scripts import keras_calls


def _on_a_sample(model: Any) -> list[Any]:
    """Its results for inputs that are the same in every process. Empty if it takes no such."""
    endpoint = keras_calls.endpoint(model, lambda given: model(given, training=False))
    if not all(
        isinstance(s, tf.TensorSpec) and s.dtype.is_numeric for s in endpoint.inputs.values()
    ):
        return []
    random = np.random.default_rng(0)
    sizes = [
        [spec.shape[0] or 2, *(size or 32 for size in spec.shape[1:])] for spec in endpoint.specs
    ]
    given = [
        tf.cast(random.uniform(0, 2, size), s.dtype)
        for size, s in zip(sizes, endpoint.specs, strict=True)
    ]
    try:
        return [np.asarray(result, float) for result in endpoint.serve(*given).values()]
    except (tf.errors.OpError, ValueError):
        return []


def _check_like_keras_2(model: Any, folder: Path) -> None:
    with np.load(folder / "results.npz") as results:
        pairs = zip(_on_a_sample(model), results.values(), strict=True)
        if not (results and all(np.allclose(a, b, 1e-3, 1e-4 * abs(b).max()) for a, b in pairs)):
            raise UnimplementedError("Keras 3 gives other results")


def use_model(keras: Any, model: Any, folder: Path, captured: Any) -> None:
    """Without `captured`, this is Keras 3 with the weights that Keras 2 has just written."""
    for layer in keras_calls.layers_in(model):
        if type(layer).__module__.startswith("pytf.convert."):
            raise UnimplementedError(
                f"its layer '{layer.name}' computes as an old Keras did, which today's cannot; "
                "save it as a SavedModel folder"
            )
    names = keras_calls.live_names(model, captured) if captured else {}
    changed = [each for each in keras_calls.variables_of(model) if id(each.handle) in names]
    before = [variable.numpy() for variable in changed]
    try:
        with np.load(folder / "values.npz") as values:
            for variable in changed:
                position = captured["variables"].index(names[id(variable.handle)])
                variable.assign(values[str(position)])
        model.save(draft := folder / "draft.keras")
        if keras.__name__ == "tf_keras":
            model.save_weights(folder / "weights.h5")
            np.savez(folder / "results.npz", *_on_a_sample(model))
        elif not captured:
            _check_like_keras_2(model, folder)
    finally:
        for variable, value in zip(changed, before, strict=True):
            variable.assign(value)
    draft.replace(folder / "model.keras")
