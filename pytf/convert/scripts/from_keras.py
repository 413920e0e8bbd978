"""A Keras file as a SavedModel whose signature has the model's own names and order."""

import importlib
import json
import keyword
import re
from pathlib import Path
from typing import Any
from unittest import mock

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from pytf.base.errors import InvalidArgumentError
from pytf.convert import records
from pytf.convert.keras_trust import missing_class
from pytf.convert.scripts.keras_layers import Recorder

_MISSING = re.compile(
    r"(?:Could not locate \w+|Unknown [\w ]+:|Cannot deserialize object of type) \W?([\w>]+)"
)
# How many of these layers' weights, counted from the first, are kernels that Theano flips
_FLIPPED_BY_THEANO = {"Conv1D": 1, "Conv2D": 1, "Conv3D": 1, "Conv2DTranspose": 1, "ConvLSTM2D": 2}


def _load(keras: Any, file: str, trusted: bool) -> Any:
    try:
        # `compile=False` does not reach inner models, whose losses nothing has checked.
        with mock.patch.object(keras.Model, "compile_from_config"):
            return keras.models.load_model(file, compile=False, safe_mode=not trusted)
    except (TypeError, ValueError) as problem:
        if missing := _MISSING.findall(str(problem)):
            raise missing_class(missing[-1]) from None
        raise


def _input_structure(model: Any) -> Any:
    # A Sequential that was loaded but never called has `inputs` and no `input`.
    return getattr(model, "input", model.inputs[0])


def _flip_kernels(model: Any) -> None:
    """Theano convolves where TensorFlow correlates."""
    for layer in model._flatten_layers():  # noqa: SLF001 (nothing public reaches inner layers)
        if count := _FLIPPED_BY_THEANO.get(type(layer).__name__):
            for kernel in layer.weights[:count]:
                kernel.assign(tf.reverse(kernel, list(range(len(kernel.shape) - 2))))


def _as_arguments(keys: list[str]) -> list[str]:
    """Names fit for TensorFlow's arguments: ASCII identifiers that differ in more than case."""
    names: list[str] = []
    for key in keys:
        name = re.sub(r"^(?![A-Za-z])", "input_", re.sub(r"\W", "_", key, flags=re.ASCII))
        while keyword.iskeyword(name) or name.lower() in map(str.lower, names):
            name += "_"
        names.append(name)
    return names


def convert(
    folder: Path, file: str, library: str, trusted: bool, is_from_theano: bool = False
) -> None:
    keras = importlib.import_module(library)
    model = _load(keras, file, trusted)
    if is_from_theano:
        _flip_kernels(model)
    if not getattr(model, "inputs", None):
        raise InvalidArgumentError(
            "it does not say what input it takes; call the model once, then run "
            "model.export('folder') and open the folder"
        )
    structure = _input_structure(model)
    tensors = tf.nest.flatten(structure)
    keys = [tensor.name.partition(":")[0] for tensor in tensors]
    if isinstance(structure, dict) and len(structure) == len(tensors):
        keys = sorted(structure)
    output_keys: list[str] = []
    recorder, arguments = Recorder(keras), _as_arguments(keys)

    def serve(*inputs: Any) -> dict[str, Any]:
        with recorder.recording(model):
            result = model(tf.nest.pack_sequence_as(structure, list(inputs)), training=False)
        if not (isinstance(result, dict) and all(map(tf.is_tensor, result.values()))):
            result = {f"output_{k}": tensor for k, tensor in enumerate(tf.nest.flatten(result))}
        output_keys[:] = result
        return dict(result)

    specs = [
        tf.TensorSpec(tensor.shape, tensor.dtype, name)
        for name, tensor in zip(arguments, tensors, strict=True)
    ]
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serving_default", serve, input_signature=specs)
    archive.write_out(str(folder / "model"))
    added = {
        records.INPUT_ORDER: keys,
        records.OUTPUT_ORDER: output_keys,
        records.LAYERS: [json.dumps(recorder.paths())],
    }
    _amend(folder / "model" / "saved_model.pb", dict(zip(keys, arguments, strict=True)), added)


def _amend(file: Path, arguments: dict[str, str], added: dict[str, list[str]]) -> None:
    """Give the inputs their own keys back, and add what a SavedModel does not record."""
    saved = saved_model_pb2.SavedModel.FromString(file.read_bytes())
    meta_graph = saved.meta_graphs[0]
    inputs = meta_graph.signature_def["serving_default"].inputs
    spelled = {name.lower(): info.SerializeToString() for name, info in inputs.items()}
    inputs.clear()
    for key, argument in arguments.items():
        inputs[key].ParseFromString(spelled[argument.lower()])
    for name, texts in added.items():
        meta_graph.collection_def[name].bytes_list.value.extend(text.encode() for text in texts)
    file.write_bytes(saved.SerializeToString())
