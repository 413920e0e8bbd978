"""ONNX Runtime, on the frozen graph converted by tf2onnx."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pytf.base import installation
from pytf.base.errors import UnimplementedError
from pytf.binding import dtypes, library
from pytf.binding.tensors import Array, row_major
from pytf.convert.cache import Entry
from pytf.model.engines import safeguards
from pytf.model.engines.base import Variants
from pytf.model.engines.frozen_copy import FrozenCopy

_FATAL_ONLY = 4


def runtime() -> Any:
    # ONNX Runtime reads this as it loads, and otherwise sends telemetry.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with library.silenced():
        import onnxruntime
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _refusal(problem: Exception) -> UnimplementedError:
    """ONNX Runtime's errors have no base class of their own."""
    return UnimplementedError(" ".join(str(problem).rpartition(" failed:")[2].split()))


class OnnxEngine:
    """Runs the converted graph. It raises if TensorFlow should take the input instead."""

    name = "onnx"

    def __init__(self, file: Path, inputs: list[str], outputs: list[str], threads: int) -> None:
        self._inputs, self._outputs = inputs, outputs
        options = runtime().SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        options.intra_op_num_threads = threads
        # Threads that spin on after a run would take a core from Octave.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = runtime().InferenceSession(file, options, ["CPUExecutionProvider"])
        except Exception as problem:
            raise _refusal(problem) from None
        self._used = {given.name for given in self._session.get_inputs()}

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        try:
            pairs = zip(self._inputs, arrays, strict=True)
            feeds = {name: row_major(array) for name, array in pairs if name in self._used}
            results = [np.asarray(result) for result in self._session.run(self._outputs, feeds)]
        except Exception as problem:
            raise _refusal(problem) from None
        return safeguards.checked(results)


def converted(copy: FrozenCopy) -> Path:
    installation.require_extra("onnx", "it")
    live = copy.live
    fields = (*live.signature.inputs, *live.signature.outputs)
    if any(field.dtype is dtypes.STRING for field in fields):
        raise UnimplementedError("ONNX Runtime's strings cannot hold every byte")
    inputs, outputs = live.flat_inputs(), [*live.flat_outputs(), safeguards.IS_SAFE]

    def convert(folder: Path) -> None:
        given = copy.safeguarded("onnx").SerializeToString()
        copy.convert("to_onnx", folder, given, inputs=inputs, outputs=outputs)

    return Entry("onnx", [copy.key], ["tf2onnx"]).get(convert) / "model.onnx"


def variants(copy: FrozenCopy) -> Variants:
    file, live = converted(copy), copy.live
    inputs, outputs = live.flat_inputs(), [*live.flat_outputs(), safeguards.IS_SAFE]
    threads = copy.config.intra_op_parallelism_threads
    return {
        label: functools.partial(OnnxEngine, file, inputs, outputs, count)
        for label, count in {"all threads": threads, "one thread": 1}.items()
    }
