"""Calling a Keras model on plain tensors, and telling which of its variables is which."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from pytf.base.errors import InvalidArgumentError, UnimplementedError
from pytf.convert.scripts import endpoints


def _spec_of(tensor: Any) -> Any:
    if spec := getattr(tensor, "type_spec", None):
        return spec
    kind = tf.SparseTensorSpec if tensor.sparse else tf.TensorSpec
    return (tf.RaggedTensorSpec if getattr(tensor, "ragged", False) else kind)(
        tensor.shape, tensor.dtype
    )


def _from_shapes(shapes: Any, dtype: str) -> Any:
    """Specs with a free batch axis, for a shape or for a list or dict of them."""
    if isinstance(shapes, dict):
        return {key: _from_shapes(shape, dtype) for key, shape in shapes.items()}
    if all(isinstance(size, int | None) for size in shapes):
        return tf.TensorSpec([None, *list(shapes)[1:]], dtype)
    return [_from_shapes(shape, dtype) for shape in shapes]


def _inputs(model: Any) -> tuple[Any, list[str]]:
    """The specs in the structure that the model takes, and a key for each."""
    if getattr(model, "inputs", None):
        # A Sequential that was loaded but never called has `inputs` and no `input`.
        tensors = getattr(model, "input", model.inputs[0])
        structure = tf.nest.map_structure(_spec_of, tensors)
        keys = [tensor.name.partition(":")[0] for tensor in tf.nest.flatten(tensors)]
    else:
        # A subclass of Model notes only the shapes that it was first called on.
        built = model.get_build_config() or {}
        shapes = built.get("input_shape") or next(iter(built.get("shapes_dict", {}).values()), None)
        if len(built.get("shapes_dict", ())) > 1:
            raise UnimplementedError(
                "its call takes several arguments; wrap it in a keras.Model with an Input for each"
            )
        if not shapes:
            raise InvalidArgumentError(
                "it does not say what input it takes; call it once before it is saved or opened"
            )
        structure = _from_shapes(shapes, "float64" if model.dtype == "float64" else "float32")
        keys = [f"input_{k}" for k in range(len(tf.nest.flatten(structure)))]
    is_by_key = isinstance(structure, dict) and len(structure) == len(keys)
    return structure, sorted(structure) if is_by_key else keys


def endpoint(model: Any, call: Callable[[Any], Any]) -> endpoints.Endpoint:
    """`call` gets the inputs in the structure that the model takes."""
    structure, keys = _inputs(model)
    specs = dict(zip(keys, tf.nest.flatten(structure), strict=True))
    return endpoints.Endpoint(lambda *each: call(tf.nest.pack_sequence_as(structure, each)), specs)


def layers_in(model: Any) -> list[Any]:
    """The model, and each layer before the layers within it."""
    return list(model._flatten_layers())  # noqa: SLF001 (nothing public reaches inner layers)


def plain(variable: Any) -> Any:
    """The tf.Variable, which Keras 3 keeps inside a variable of its own."""
    return variable if isinstance(variable, tf.Variable) else variable.value


def _weights_of(layer: Any) -> list[Any]:
    """Keras 2 counts a vocabulary among the weights, though it is no variable."""
    return [weight for weight in layer.weights if hasattr(weight, "assign")]


def variables_of(model: Any) -> list[Any]:
    """Its weights and states, in an order that is the same each time that it is loaded."""
    states = tf.nest.flatten([getattr(layer, "states", None) for layer in layers_in(model)])
    return list(map(plain, [*_weights_of(model), *(s for s in states if hasattr(s, "assign"))]))


def live_names(model: Any, captured: dict[str, Any]) -> dict[int, str]:
    """By the id of a variable's handle: its name in the graph."""
    if len(variables := variables_of(model)) != len(captured["variables"]):
        raise InvalidArgumentError("its layers have changed since it was opened; open it again")
    pairs = zip(variables, captured["variables"], strict=True)
    return {id(variable.handle): name for variable, name in pairs if name}


@contextlib.contextmanager
def only_trainable(model: Any, is_chosen: Callable[[Any], bool]) -> Iterator[None]:
    """Freeze each layer with no chosen weight. Its batch statistics then stay, as in Keras."""
    layers = [(layer, layer.trainable) for layer in layers_in(model)]
    weights = [(weight, weight.trainable) for weight in _weights_of(model)]
    try:
        for layer, _ in layers:
            layer.trainable = not (own := _weights_of(layer)) or any(map(is_chosen, own))
        yield
    finally:
        for thing, was_trainable in layers + weights:
            if thing.trainable != was_trainable:
                thing.trainable = was_trainable
