"""ONNX Runtime, on the frozen graph converted by tf2onnx."""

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
from pytf.model.engines.base import Engine
from pytf.model.engines.source import Source

_FATAL_ONLY = 4


def runtime() -> Any:
    # ONNX Runtime reads this as it loads, and otherwise sends telemetry.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with library.silenced():
        import onnxruntime
    onnxruntime.disable_telemetry_events()
    return onnxruntime


class OnnxEngine:
    name = "onnx"

    def __init__(self, file: Path, inputs: list[str], outputs: list[str], threads: int) -> None:
        self._file, self._inputs, self._outputs, self._threads = file, inputs, outputs, threads
        self._session: Any = None

    def _start(self) -> Any:
        options = runtime().SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        options.intra_op_num_threads = self._threads
        # Threads that spin on after a run would take a core from Octave.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        session = runtime().InferenceSession(self._file, options, providers=["CPUExecutionProvider"])
        self._used = {given.name for given in session.get_inputs()}
        self._session = session
        return session

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        try:
            session = self._session or self._start()
            pairs = zip(self._inputs, arrays, strict=True)
            feeds = {name: row_major(array) for name, array in pairs if name in self._used}
            return [np.asarray(result) for result in session.run(self._outputs, feeds)]
        except Exception as problem:  # ONNX Runtime's errors have no base class of their own.
            raise UnimplementedError(" ".join(str(problem).split())) from None


def variants(source: Source) -> dict[str, Engine]:
    installation.require_extra("onnx", "it")
    subject = source.subject
    ports = (*subject.signature.inputs, *subject.signature.outputs)
    if any(port.dtype is dtypes.STRING for port in ports):
        raise UnimplementedError("ONNX Runtime's strings cannot hold every byte")
    inputs, outputs = subject.flat_inputs(), subject.flat_outputs()
    folder = Entry("onnx", [source.key], ["tensorflow", "tf2onnx"]).get(
        lambda draft: source.convert(
            "to_onnx", draft, source.frozen.SerializeToString(), inputs=inputs, outputs=outputs
        )
    )
    threads = source.config.intra_op_parallelism_threads
    return {
        label: OnnxEngine(folder / "model.onnx", inputs, outputs, count)
        for label, count in {"all threads": threads, "one thread": 1}.items()
    }
