"""`Precision` "int8": ONNX Runtime on a model that is quantized for a sample."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pytf.base.errors import FailedPreconditionError, InvalidArgumentError
from pytf.base.results import Text
from pytf.base.tables import table
from pytf.binding.tensors import Array
from pytf.convert.cache import Entry, digest
from pytf.model.engines import onnx, optimizing, safeguards
from pytf.model.engines.base import Engine, SessionEngine
from pytf.model.engines.frozen_copy import FrozenCopy
from pytf.model.live_signature import LiveSignature

LEAST_ROWS = 8
# Every fourth row is held out, so that a sorted sample gives both parts the same range.
_HELD_OUT = 4
_CALIBRATION_BATCH_BYTES = 1 << 20
# How far beyond the calibration's range an input may be, as a share of that range
_MARGIN = 0.05


class Int8Engine:
    """Larger values than the sample's would be clipped, so it leaves those to TensorFlow."""

    name = "onnx-int8"

    def __init__(self, engine: Engine, sample: Sequence[Array]) -> None:
        self._engine = engine
        ends = {k: (float(a.min()), float(a.max())) for k, a in enumerate(sample) if a.size}
        self._limits = {
            position: (least - _MARGIN * (most - least), most + _MARGIN * (most - least))
            for position, (least, most) in ends.items()
        }

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        for position, (least, most) in self._limits.items():
            if not (least <= arrays[position].min() and arrays[position].max() <= most):
                raise FailedPreconditionError("these values are outside the sample's range")
        return self._engine.run(arrays)


def _quantized(copy: FrozenCopy, batches: list[list[Array]]) -> Path:
    source, live = onnx.converted(copy), copy.live
    arrays = {f"{b}.{k}": array for b, batch in enumerate(batches) for k, array in enumerate(batch)}

    def convert(folder: Path) -> None:
        np.savez(folder / "rows.npz", **arrays)  # type: ignore[arg-type]
        settings = {"inputs": live.flat_inputs(), "results": live.flat_outputs()}
        copy.convert("quantize", folder, b"", source=str(source), count=len(batches), **settings)

    sample = digest(part for a in arrays.values() for part in (str(a.shape), a.tobytes()))
    return Entry("int8", [copy.key, sample], ["tf2onnx", "onnxruntime"]).get(convert) / "model.onnx"


def _error(result: Array, right: Array) -> str:
    if not right.size:
        return "it is empty"
    if right.dtype.kind != "f":
        return f"{np.mean(result != right):.1%} of the values differ"
    gaps = np.abs(result - right) / (np.abs(right).max() or 1)
    return f"at most {gaps.max():.2%} of the largest value, and {gaps.mean():.2%} on average"


def optimize(live: LiveSignature, arrays: list[Array]) -> tuple[Engine, Text]:
    fixed = {spec.shape[0] for spec in live.specs if spec.shape}
    size = None if None in fixed else next(iter(fixed), None)
    if size or not (rows := max((len(array) for array in arrays if array.ndim), default=0)):
        raise InvalidArgumentError("int8 needs a model that takes any number of rows")
    if rows < LEAST_ROWS:
        raise InvalidArgumentError(
            f"int8 needs a sample of at least {LEAST_ROWS} typical rows, not {rows}: most to "
            "calibrate on, and the rest to measure its error"
        )
    floats = [array for array in arrays if array.dtype.kind == "f"]
    if not all(np.isfinite(array).all() for array in floats):
        raise InvalidArgumentError("int8 cannot be calibrated on NaN or infinite values")
    has_rows = [
        a.shape[:1] == (rows,) and not (s.shape and s.shape[0])
        for a, s in zip(arrays, live.specs, strict=True)
    ]

    def take(numbers: Array) -> list[Array]:
        return [a[numbers] if own else a for a, own in zip(arrays, has_rows, strict=True)]

    numbers = np.arange(rows)
    used, held_out = numbers[numbers % _HELD_OUT > 0], take(numbers[::_HELD_OUT])
    if all((each == each[:1]).all() for each, own in zip(arrays, has_rows, strict=True) if own):
        raise InvalidArgumentError(
            "int8 needs a sample of typical rows, and these are all the same"
        )
    count = min(len(used), 1 + sum(array.nbytes for array in arrays) // _CALIBRATION_BATCH_BYTES)
    copy = FrozenCopy(live)
    file = _quantized(copy, list(map(take, np.array_split(used, count))))
    outputs = [*live.flat_outputs(), safeguards.IS_SAFE]
    threads = copy.config.intra_op_parallelism_threads
    unguarded = onnx.OnnxEngine(file, live.flat_inputs(), outputs, threads)
    engine = Int8Engine(unguarded, take(used))
    reference = SessionEngine(live.session, live.prepared)
    keys = [field.key for field in live.signature.outputs for _ in field.tensors]
    errors = zip(keys, map(_error, unguarded.run(held_out), reference.run(held_out)), strict=True)
    pairs = (reference.name, reference), (engine.name, unguarded)
    times = [(name, f"{optimizing.seconds(e, held_out) * 1e3:.3f} ms") for name, e in pairs]
    report = (
        f"Engine: {engine.name}\n{table(times)}\nCalibrated on {len(used)} rows. The error on the "
        f"other {rows - len(used)}:\n{table(errors)}"
    )
    return optimizing.GuardedEngine(engine, copy, arrays), Text(report)
