"""Saving functions as signatures that have their author's own keys, in the author's order."""

import keyword
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.saved_model.nested_structure_coder import encode_structure

from pytf.base.errors import InvalidArgumentError
from pytf.convert import records


def _as_arguments(keys: list[str]) -> list[str]:
    """Names fit for TensorFlow's arguments: ASCII identifiers that differ in more than case."""
    names: list[str] = []
    for key in keys:
        name = re.sub(r"^(?![A-Za-z])", "input_", re.sub(r"\W", "_", key, flags=re.ASCII))
        while keyword.iskeyword(name) or name.lower() in map(str.lower, names):
            name += "_"
        names.append(name)
    return names


class Endpoint:
    """`serve` is the function as TensorFlow can save it: on plain tensors, giving a dict."""

    def __init__(self, function: Callable[..., Any], inputs: dict[str, Any]) -> None:
        self._function, self.inputs = function, inputs
        self.output_keys: list[str] = []
        # A ragged or sparse input has several parts.
        self._parts = {key: tf.nest.flatten(spec, True) for key, spec in inputs.items()}
        labels = [
            f"{key}_{k}" if k else key
            for key, parts in self._parts.items()
            for k in range(len(parts))
        ]
        parts = [part for each in self._parts.values() for part in each]
        pairs = zip(parts, _as_arguments(labels), strict=True)
        self.specs = [tf.TensorSpec(part.shape, part.dtype, name) for part, name in pairs]

    def serve(self, *tensors: Any) -> dict[str, Any]:
        result = self._function(
            *tf.nest.pack_sequence_as(list(self.inputs.values()), list(tensors), True)
        )
        if not (isinstance(result, dict) and all(map(tf.is_tensor, result.values()))):
            parts = [part for part in tf.nest.flatten(result) if part is not None]
            result = {f"output_{k}": tensor for k, tensor in enumerate(parts)}
        self.output_keys = list(result)
        return dict(result)

    def in_order(
        self, inputs: list[str], outputs: list[str]
    ) -> tuple[list[Any], Callable[[Sequence[Any]], list[Any]]]:
        """The specs of the tensors for these keys, and a function from those to these outputs."""
        unknown = InvalidArgumentError(
            "Keras knows only the model's own inputs and outputs; open it without InputNames or "
            "OutputNames that name inner tensors"
        )
        if sorted(inputs) != sorted(self.inputs):
            raise unknown
        owners = [key for key in inputs for _ in self._parts[key]]

        def call(given: Sequence[Any]) -> list[Any]:
            pairs = list(zip(owners, given, strict=True))
            results = self.serve(*(t for key in self.inputs for owner, t in pairs if owner == key))
            if not set(outputs) <= set(results):
                raise unknown
            return [results[key] for key in outputs]

        return [part for key in inputs for part in self._parts[key]], call

    def restore_keys(self, inputs: Any) -> None:
        """Give a saved signature's inputs their own keys back, each with all its parts."""
        saved = {
            name.lower(): type(info).FromString(info.SerializeToString())
            for name, info in inputs.items()
        }
        infos = iter([saved[spec.name.lower()] for spec in self.specs])
        inputs.clear()
        for key, spec in self.inputs.items():
            if isinstance(spec, tf.TensorSpec):
                inputs[key].CopyFrom(next(infos))
            else:
                inputs[key].composite_tensor.type_spec.CopyFrom(
                    encode_structure(spec).type_spec_value
                )
                inputs[key].composite_tensor.components.extend(
                    next(infos) for _ in self._parts[key]
                )


def amend(
    folder: Path, offered: dict[str, Endpoint], more: Callable[[Any], dict[str, list[str]]]
) -> None:
    """Add to a SavedModel what it does not record. `more` gives further collections."""
    file = folder / "saved_model.pb"
    saved = saved_model_pb2.SavedModel.FromString(file.read_bytes())
    meta_graph, first = saved.meta_graphs[0], next(iter(offered.values()))
    for name, endpoint in offered.items():
        endpoint.restore_keys(meta_graph.signature_def[name].inputs)
    orders = {records.INPUT_ORDER: list(first.inputs), records.OUTPUT_ORDER: first.output_keys}
    for name, texts in (orders | more(meta_graph)).items():
        meta_graph.collection_def[name].bytes_list.value.extend(text.encode() for text in texts)
    file.write_bytes(saved.SerializeToString())


def save(root: Any, offered: dict[str, Endpoint], folder: Path) -> None:
    signatures = {
        name: tf.function(e.serve, input_signature=e.specs, autograph=False)
        for name, e in offered.items()
    }
    tf.saved_model.save(root, str(folder), signatures)
    amend(folder, offered, lambda _: {})
