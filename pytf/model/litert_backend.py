"""LiteRT, the only engine for .tflite files."""

import contextlib
import functools
import re
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pytf.arrays import shapes
from pytf.arrays.casting import cast
from pytf.arrays.specs import Slot
from pytf.arrays.values import as_array
from pytf.base import installation
from pytf.base.errors import DataLossError, Error, InvalidArgumentError, UnimplementedError
from pytf.binding import dtypes, library
from pytf.binding.status import missing_op
from pytf.binding.tensors import Array, row_major
from pytf.formats import litert, ordering, signature
from pytf.formats.signature import Port, Signature
from pytf.graph.effects import Effects

Details = dict[str, Any]


def _error(problem: Exception) -> Error:
    text = " ".join(str(problem).split())
    if missing := re.search(r"unresolved custom op: (\w+)|\((Flex\w+)\)", text):
        return UnimplementedError(missing_op(missing[1] or missing[2].removeprefix("Flex")))
    return InvalidArgumentError(text[:400])


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError, TypeError, SystemError) as problem:
        if "op" in str(problem).lower().split():
            raise _error(problem) from None
        raise DataLossError("it is no whole LiteRT model: damaged or cut short?") from None


def _is_quantized(details: Details) -> bool:
    return details["quantization"][0] != 0 and np.dtype(details["dtype"]).kind in "iu"


def _port(key: str, details: Details) -> Port:
    kind = np.dtype(details["dtype"])
    dtype = dtypes.STRING if kind.kind in "SUO" else dtypes.from_numpy(kind)
    return Port(key, (details["name"],), dtype, shapes.from_sizes(details["shape_signature"]))


class _QuantizedSlot(Slot):
    """Takes integers as they are, and keeps floats for the engine to quantize."""

    def take(self, value: Any, *, or_sample: bool = False) -> Array:
        array = as_array(value, self.what)
        if array.dtype.kind in "iubO":
            return super().take(array, or_sample=or_sample)
        array = cast(shapes.fit_batch(array, self.shape, self.what), dtypes.FLOAT, self.what)
        if np.isnan(array).any():
            raise InvalidArgumentError(f"{self.what} is quantized, and NaN has no quantized value")
        return array


def _quantized(array: Array, details: Details) -> Array:
    scale, zero = details["quantization"]
    limits = np.iinfo(details["dtype"])
    return np.clip(np.rint(array / np.float32(scale)) + zero, limits.min, limits.max).astype(
        limits.dtype
    )


def _dequantized(array: Array, details: Details) -> Array:
    scale, zero = details["quantization"]
    return np.asarray((array.astype(np.float32) - np.float32(zero)) * np.float32(scale))


class LiteRtFile:
    def __init__(self, content: bytes, threads: int | None) -> None:
        installation.require_extra("litert", "a .tflite file")
        self.content, self._threads = content, threads or None
        self.interpreter = self.new_interpreter()
        with _reading():
            self.signature_names = ordering.natural_order(self.interpreter.get_signature_list())

    @functools.cached_property
    def effects(self) -> Effects:
        return litert.effects(self.content)

    def new_interpreter(self) -> Any:
        with library.silenced():
            from ai_edge_litert.interpreter import Interpreter

            with _reading():
                return Interpreter(model_content=self.content, num_threads=self._threads)

    def details(self, name: str) -> tuple[dict[str, Details], dict[str, Details]]:
        """A signature's inputs and outputs by key. LiteRT promises no order for them."""
        with _reading():
            if self.signature_names:
                runner = self.interpreter.get_signature_runner(name)
                return runner.get_input_details(), runner.get_output_details()
            main = self.interpreter.get_input_details(), self.interpreter.get_output_details()
        inputs, outputs = ({each["name"]: each for each in side} for side in main)
        return inputs, outputs

    def signatures(self) -> dict[str, Signature]:
        found = {}
        for name in self.signature_names or [signature.DEFAULT]:
            inputs, outputs = (
                [_port(key, side[key]) for key in ordering.natural_order(side)]
                for side in self.details(name)
            )
            found[name] = Signature(name, inputs, outputs, is_order_known=False)
        return found


class LiteRtEngine:
    name = "litert"

    def __init__(self, file: LiteRtFile, chosen: Signature) -> None:
        self.file = file
        inputs, outputs = file.details(chosen.name)
        self._inputs = [inputs[port.key] for port in chosen.inputs]
        self._outputs = [outputs[port.key] for port in chosen.outputs]
        self._keys = [[port.key for port in side] for side in (chosen.inputs, chosen.outputs)]
        self.slots = [
            (_QuantizedSlot if _is_quantized(details) else Slot)(
                f"input '{p.key}'", p.dtype, p.shape
            )
            for p, details in zip(chosen.inputs, self._inputs, strict=True)
        ]
        self._lock = threading.Lock()
        self._name = chosen.name
        has_inner_graphs = file.interpreter.num_subgraphs() > 1
        self._starts_afresh = has_inner_graphs and litert.has_inner_fused_state(file.content)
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
            if isinstance(error := _error(problem), UnimplementedError):
                raise error from None
        self._interpreter = interpreter
        has_signatures = self.file.signature_names
        self._runner = interpreter.get_signature_runner(self._name) if has_signatures else None
        self._sizes: list[tuple[int, ...]] = []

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
        for array, details in zip(arrays, self._inputs, strict=True):
            if _is_quantized(details):
                as_integers = as_integers or array.dtype.kind != "f"
                array = _quantized(array, details) if array.dtype.kind == "f" else array
            fed.append(row_major(array))
        try:
            with self._lock:
                results = self._invoke(fed)
        except (RuntimeError, ValueError) as problem:
            raise _error(problem) from None
        return [
            _dequantized(result, details)
            if _is_quantized(details) and not as_integers
            else np.asarray(result)
            for result, details in zip(results, self._outputs, strict=True)
        ]
