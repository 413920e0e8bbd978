"""LiteRT, on the frozen graph converted by TensorFlow."""

import contextlib
import functools
import os
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pytf.base import installation
from pytf.base.errors import FailedPreconditionError
from pytf.binding import library
from pytf.binding.tensors import Array, row_major
from pytf.convert.cache import Entry
from pytf.formats.litert import translated
from pytf.model.engines import safeguards
from pytf.model.engines.base import Variants
from pytf.model.engines.frozen_copy import FrozenCopy


def _is_ordinary(array: Array) -> bool:
    """Whether it has no NaN, infinity or subnormal number, for which LiteRT has its own answers."""
    if array.dtype != np.float32:
        return True
    sizes = array.view(np.uint32) << 1
    if sizes.max(initial=0) >= 0xFF00_0000:
        return False
    # Zero wraps around, to the largest number.
    return bool((sizes - np.ones(1, np.uint32)).min(initial=0xFF_FFFF) >= 0xFF_FFFF)


class ConvertedEngine:
    """Runs one call at a time. It raises if TensorFlow should take the input instead."""

    name = "litert"

    def __init__(self, file: Path, output_count: int, threads: int) -> None:
        self._outputs = [f"y{position}" for position in range(output_count)]
        self._lock = threading.Lock()
        try:
            with library.silenced():
                from ai_edge_litert.interpreter import Interpreter

                # The cache may drop the file, so it is not mapped.
                interpreter = Interpreter(model_content=file.read_bytes(), num_threads=threads)
                # It takes an open size to be 1, which may be too small until an input comes.
                with contextlib.suppress(RuntimeError):
                    interpreter.allocate_tensors()
                self._run = interpreter.get_signature_runner()
        except (RuntimeError, ValueError) as problem:
            raise translated(problem) from None

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        given = {f"x{position}": row_major(array) for position, array in enumerate(arrays)}
        if not all(map(_is_ordinary, given.values())):
            raise FailedPreconditionError(
                "these values are among those that it leaves to TensorFlow"
            )
        try:
            with self._lock:
                results = self._run(**given)
        except (RuntimeError, ValueError) as problem:
            raise translated(problem) from None
        return safeguards.checked([np.asarray(results[key]) for key in self._outputs])


def variants(copy: FrozenCopy) -> Variants:
    installation.require_extra("litert", "it")
    inputs, outputs = copy.live.flat_inputs(), [*copy.live.flat_outputs(), safeguards.IS_SAFE]

    def convert(folder: Path) -> None:
        given = copy.safeguarded("litert").SerializeToString()
        copy.convert("to_litert", folder, given, inputs=inputs, outputs=outputs)

    file = Entry("litert", [copy.key]).get(convert) / "model.tflite"
    threads = copy.config.intra_op_parallelism_threads or os.cpu_count() or 1
    return {
        label: functools.partial(ConvertedEngine, file, len(outputs), count)
        for label, count in {"all threads": threads, "one thread": 1}.items()
    }
