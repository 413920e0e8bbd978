"""A .tflite model, which LiteRT runs. It can predict, and nothing more."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pytf.arrays import shapes
from pytf.arrays.casting import cast
from pytf.arrays.specs import ArraySpec
from pytf.arrays.values import as_array
from pytf.base.errors import InvalidArgumentError, UnimplementedError
from pytf.binding import dtypes, library
from pytf.binding.tensors import Array, row_major
from pytf.formats.litert import LiteRtFile, needs_flex, translated
from pytf.formats.options import Options
from pytf.formats.signature import Field, Signature
from pytf.graph.effects import Effects
from pytf.model import chosen_names
from pytf.model.backend import Backend
from pytf.model.engines.base import left_as_it_is
from pytf.model.feeding import Inputs


class _QuantizedSpec(ArraySpec):
    """Takes integers as they are, and keeps floats for the engine to quantize."""

    def fit(self, value: Any, *, or_sample: bool = False) -> Array:
        array = as_array(value, self.what)
        if array.dtype.kind in "iubO":
            return super().fit(array, or_sample=or_sample)
        array = cast(shapes.fit_batch(array, self.shape, self.what), dtypes.FLOAT, self.what)
        if np.isnan(array).any():
            raise InvalidArgumentError(f"{self.what} is quantized, and NaN has no quantized value")
        return array


def _quantized(array: Array, field: Field) -> Array:
    limits = np.iinfo(field.dtype.numpy)
    steps = np.rint(array / np.float32(field.scale)) + field.zero
    return np.clip(steps, limits.min, limits.max).astype(limits.dtype)


def _dequantized(array: Array, field: Field) -> Array:
    return np.asarray((array.astype(np.float32) - np.float32(field.zero)) * np.float32(field.scale))


class LiteRtEngine:
    """Runs one signature of the file, one call at a time."""

    name = "litert"

    def __init__(self, file: LiteRtFile, chosen: Signature) -> None:
        # With several signatures, the chosen one may not need them.
        if len(file.signature_names) < 2 and (ops := file.flex_ops()):
            raise needs_flex(ops)
        self.file = file
        inputs, outputs = file.details(chosen.name)
        self._inputs = [inputs[field.key] for field in chosen.inputs]
        self._outputs = [outputs[field.key] for field in chosen.outputs]
        self._keys = [[field.key for field in side] for side in (chosen.inputs, chosen.outputs)]
        self.specs: list[ArraySpec] = []
        for field in chosen.inputs:
            kind = _QuantizedSpec if field.scale else ArraySpec
            self.specs.append(kind(f"input '{field.key}'", field.dtype, field.shape))
        self._lock = threading.Lock()
        self._chosen = chosen
        self._starts_afresh = file.has_inner_fused_state()
        if self._starts_afresh and file.effects.on_state:
            raise UnimplementedError(
                "it has both variables and a fused recurrent op whose state LiteRT cannot reset"
            )
        self._start(file.interpreter)

    def _start(self, interpreter: Any) -> None:
        try:
            with library.silenced():
                interpreter.allocate_tensors()
        except (RuntimeError, ValueError) as problem:
            # Any other failure may be of the file's default sizes only, and not of the user's.
            if isinstance(error := translated(problem), UnimplementedError):
                raise error from None
        self._interpreter = interpreter
        has_signatures = self.file.signature_names
        self._runner = (
            interpreter.get_signature_runner(self._chosen.name) if has_signatures else None
        )
        self._sizes: list[tuple[int, ...]] = []

    def start_afresh(self) -> None:
        with self._lock:
            self._start(self.file.new_interpreter())

    def _invoke(self, arrays: list[Array]) -> list[Array]:
        # A fused recurrent op goes on from its last call, though the layer that it was made from
        # did not. A stateful layer becomes variables of another kind, which this leaves alone.
        if self._starts_afresh:
            self._start(self.file.new_interpreter())
        else:
            self._interpreter.reset_all_variables()
        interpreter = self._interpreter
        if self._runner:
            results = self._runner(**dict(zip(self._keys[0], arrays, strict=True)))
            return [results[key] for key in self._keys[1]]
        sizes = [array.shape for array in arrays]
        if sizes != self._sizes:
            self._sizes = []
            for details, size in zip(self._inputs, sizes, strict=True):
                interpreter.resize_tensor_input(details["index"], size)
            interpreter.allocate_tensors()
            self._sizes = sizes
        for details, array in zip(self._inputs, arrays, strict=True):
            interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
        return [interpreter.get_tensor(details["index"]) for details in self._outputs]

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        fed, as_integers = [], False
        for array, field in zip(arrays, self._chosen.inputs, strict=True):
            if field.scale:
                as_integers = as_integers or array.dtype.kind != "f"
                array = _quantized(array, field) if array.dtype.kind == "f" else array
            fed.append(row_major(array))
        try:
            with self._lock:
                results = self._invoke(fed)
        except (RuntimeError, ValueError) as problem:
            raise translated(problem) from None
        return [
            _dequantized(result, field) if field.scale and not as_integers else np.asarray(result)
            for result, field in zip(results, self._chosen.outputs, strict=True)
        ]


def _needs_graph(purpose: str) -> Any:
    def refuse(*_: object) -> None:
        raise UnimplementedError(
            f"{purpose} needs a TensorFlow graph, which a .tflite file lacks; open the "
            "SavedModel or Keras file that it was made from"
        )

    return refuse


class LiteRtBackend(Backend):
    """The backend for .tflite files."""

    def __init__(self, file: LiteRtFile, options: Options) -> None:
        if options.is_double:
            raise UnimplementedError(
                "Precision 'double' needs a TensorFlow graph, which a .tflite file lacks"
            )
        self._file, offered = file, file.signatures()
        self.signature = chosen_names.among_keys(offered, options)
        self.signature_names, self.tags = list(offered), []
        self.engine = self.reference = self._engine = engine = LiteRtEngine(file, self.signature)
        self.inputs = Inputs(self.signature, engine.specs)

    def effects(self) -> Effects:
        return self._file.effects

    def may_use_16_bits(self) -> bool:
        return True

    def revision(self) -> int:
        return 0

    def optimize(self, arrays: list[Array], in_8_bits: bool) -> str:
        return left_as_it_is(self.engine, "only LiteRT runs a .tflite file")

    session, derivative = _needs_graph("a session"), _needs_graph("a derivative")
    layers, save = _needs_graph("reading layers"), _needs_graph("saving")
    trainer, noisy_engine = _needs_graph("training"), _needs_graph("Training")

    def reset_state(self) -> None:
        self._engine.start_afresh()

    def write_copy(self, folder: Path) -> tuple[Path, dict[str, Any]]:
        (folder / "model.tflite").write_bytes(self._file.content)
        return folder / "model.tflite", {}
