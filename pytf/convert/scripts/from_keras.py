"""A Keras model as a SavedModel whose signature has the model's own names and order."""

import contextlib
import importlib
import io
import json
from pathlib import Path
from typing import Any

import tensorflow as tf

from pytf.base.errors import InvalidArgumentError, UnimplementedError
from pytf.convert import custom_code, records
from pytf.convert.scripts import endpoints, keras_loading
from pytf.convert.scripts.keras_layers import Recorder
from pytf.convert.scripts.user_code import UserCode

# How many of these layers' weights, counted from the first, are kernels that Theano flips
_FLIPPED_BY_THEANO = {"Conv1D": 1, "Conv2D": 1, "Conv3D": 1, "Conv2DTranspose": 1, "ConvLSTM2D": 2}


def _flip_kernels(model: Any) -> None:
    """Theano convolves where TensorFlow correlates."""
    for layer in model._flatten_layers():  # noqa: SLF001 (nothing public reaches inner layers)
        if count := _FLIPPED_BY_THEANO.get(type(layer).__name__):
            for kernel in layer.weights[:count]:
                kernel.assign(tf.reverse(kernel, list(range(len(kernel.shape) - 2))))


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


def export(keras: Any, model: Any, folder: Path) -> None:
    (structure, keys), recorder = _inputs(model), Recorder(keras)

    def call(*inputs: Any) -> Any:
        with recorder.recording(model):
            return model(tf.nest.pack_sequence_as(structure, list(inputs)), training=False)

    endpoint = endpoints.Endpoint(call, dict(zip(keys, tf.nest.flatten(structure), strict=True)))
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serving_default", endpoint.serve, input_signature=endpoint.specs)
    with contextlib.redirect_stdout(io.StringIO()):
        archive.write_out(str(folder / "model"))
    more = {records.LAYERS: [json.dumps(recorder.paths())]}
    more |= {} if getattr(model, "inputs", None) else {records.GUESSED_TYPES: keys}
    endpoints.amend(folder / "model", {"serving_default": endpoint}, more)


def convert(
    folder: Path, file: str, weights: str | None, library: str, version: str, backend: str,
    trusted: bool, custom: list[list[str]],
) -> None:  # fmt: skip
    keras, config = importlib.import_module(library), json.loads((folder / "given").read_bytes())
    # Otherwise the frames that say which layer failed would be dropped.
    getattr(keras, "config", tf.debugging).disable_traceback_filtering()
    guard = keras_loading.guarding_bytecode(keras, trusted)
    with guard:
        code = UserCode(keras, [custom_code.Module(*module) for module in custom], folder)
    try:
        with guard:
            model = keras_loading.load(keras, config, Path(file), weights, code, trusted)
        if backend == "theano":
            _flip_kernels(model)
        count = len(model.weights)
        export(keras, model, folder)
        if len(model.weights) > count:
            # They were made only as it was traced, and so have random values.
            raise UnimplementedError(
                "some of its layers make their weights only when first called, too late for Keras "
                "to load them; give those layers a build method"
            )
    except Exception as problem:
        raise keras_loading.failure(keras, problem, version, code) from problem
    code.record()
