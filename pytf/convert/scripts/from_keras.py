"""A Keras file as a SavedModel whose signature has the model's own names and order."""

import importlib
import re
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from pytf.base.errors import InvalidArgumentError
from pytf.convert.keras_files import missing_class

_MISSING = re.compile(
    r"(?:Could not locate \w+|Unknown [\w ]+:|Cannot deserialize object of type) \W?([\w>]+)"
)


def _load(keras: Any, file: Path, trusted: bool) -> Any:
    try:
        return keras.models.load_model(str(file), compile=False, safe_mode=not trusted)
    except (TypeError, ValueError) as problem:
        if missing := _MISSING.findall(str(problem)):
            raise missing_class(missing[-1]) from None
        raise


def _input_structure(model: Any) -> Any:
    # A Sequential that was loaded but never called has `inputs` and no `input`.
    return getattr(model, "input", model.inputs[0])


def _as_argument(key: str) -> str:
    return re.sub(r"^(?=[^A-Za-z])", "input_", re.sub(r"\W", "_", key, flags=re.ASCII))


def convert(folder: Path, file: str, suffix: str, library: str, trusted: bool) -> None:
    keras = importlib.import_module(library)
    # Keras goes by the suffix, in lower case.
    link = folder / f"source{suffix}"
    link.symlink_to(file)
    model = _load(keras, link, trusted)
    link.unlink()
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

    def serve(*inputs: Any) -> dict[str, Any]:
        result = model(tf.nest.pack_sequence_as(structure, list(inputs)), training=False)
        if not (isinstance(result, dict) and all(map(tf.is_tensor, result.values()))):
            result = {f"output_{k}": tensor for k, tensor in enumerate(tf.nest.flatten(result))}
        output_keys[:] = result
        return dict(result)

    specs = [
        tf.TensorSpec(tensor.shape, tensor.dtype, _as_argument(key))
        for key, tensor in zip(keys, tensors, strict=True)
    ]
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serving_default", serve, input_signature=specs)
    archive.write_out(str(folder / "model"))
    _record_keys(folder / "model" / "saved_model.pb", keys, output_keys)


def _record_keys(file: Path, input_keys: list[str], output_keys: list[str]) -> None:
    """TensorFlow respells keys that are no identifiers, and keeps no order."""
    saved = saved_model_pb2.SavedModel.FromString(file.read_bytes())
    meta_graph = saved.meta_graphs[0]
    inputs = meta_graph.signature_def["serving_default"].inputs
    for key in set(input_keys) - set(inputs):
        spelled = next(name for name in inputs if name.lower() == _as_argument(key).lower())
        inputs[key].CopyFrom(inputs[spelled])
        del inputs[spelled]
    for name, keys in {"pytf_input_order": input_keys, "pytf_output_order": output_keys}.items():
        meta_graph.collection_def[name].bytes_list.value.extend(key.encode() for key in keys)
    file.write_bytes(saved.SerializeToString())
