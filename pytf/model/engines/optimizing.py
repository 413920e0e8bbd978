"""Choosing the fastest engine that agrees with TensorFlow."""

import contextlib
import functools
import json
import os
import platform
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pytf.base import caller
from pytf.base.errors import Error, FailedPreconditionError, listed, not_found
from pytf.base.results import Text
from pytf.base.tables import table
from pytf.binding.tensors import Array
from pytf.convert.cache import Entry
from pytf.model.engines import litert, onnx, tensorflow, xla
from pytf.model.engines.base import Engine, SessionEngine, Variants
from pytf.model.engines.frozen_copy import FrozenCopy
from pytf.model.engines.row_by_row import RowByRow
from pytf.model.live_signature import LiveSignature

ENGINES = {
    "tensorflow": tensorflow.live_variants,
    "frozen": tensorflow.frozen_variants,
    "xla": xla.variants,
    "onnx": onnx.variants,
    "litert": litert.variants,
}
TOLERANCE = "1e-3 of each value plus 1e-5 of the largest"
_TIMING_ROUNDS, _SECONDS_A_ROUND = 5, 0.04
# Another engine must beat the best so far by this much, so that noise does not choose.
_MARGIN = 0.95

# Inputs, with TensorFlow's results for them
Case = tuple[list[Array], list[Array]]


def agree(results: Sequence[Array], expected: Sequence[Array]) -> bool:
    for result, right in zip(results, expected, strict=True):
        if result.shape != right.shape or result.dtype != right.dtype:
            return False
        if right.dtype.kind in "fc":
            # A double-precision model must not pass with single precision.
            scale = 1e-6 if right.real.dtype == np.float64 else 1
            largest = np.abs(right[np.isfinite(right)]).max(initial=0)
            if not np.allclose(result, right, 1e-3 * scale, 1e-5 * scale * largest, equal_nan=True):
                return False
        elif not np.array_equal(result, right):
            return False
    return True


class GuardedEngine:
    """An engine that stands in for TensorFlow only where it is known to be right.

    The first input of each new sample shape goes to both. Once the weights change, TensorFlow
    takes everything.
    """

    def __init__(
        self, engine: Engine, copy: FrozenCopy, checked: Sequence[Array] | None = None
    ) -> None:
        self._engine, self._revision = engine, copy.revision
        self._session, self._prepared = copy.live.session, copy.live.prepared
        self._reference = SessionEngine(self._session, self._prepared)
        self._agrees = {} if checked is None else {tuple(a.shape[1:] for a in checked): True}

    @property
    def name(self) -> str:
        return self._engine.name if self._session.revision == self._revision else "tensorflow"

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        kind = tuple([array.shape[1:] for array in arrays])
        agrees = self._agrees.get(kind)
        stale = self._session.revision != self._revision
        if stale or agrees is False or not all([array.size for array in arrays]):  # noqa: C419
            return self._reference.run(arrays)
        if self._prepared.has_repeats:
            self._prepared.without_repeats(arrays)
        try:
            results = self._engine.run(arrays)
        except Error:
            return self._reference.run(arrays)
        if agrees:
            return results
        expected = self._reference.run(arrays)
        self._agrees[kind] = agree(results, expected)
        return expected


def obstacle(live: LiveSignature) -> str:
    """Why the model must stay as it is, or "" if it need not."""
    if live.session.target:
        return "it runs on a server"
    stateful = live.effects.all
    return f"it has state or randomness ({listed(stateful)})" if stateful else ""


def named_engine(live: LiveSignature, name: str) -> Engine:
    if name not in ENGINES:
        raise not_found("engine", name, ENGINES)
    try:
        if reason := obstacle(live):
            raise FailedPreconditionError(reason)
        copy = FrozenCopy(live)
        return GuardedEngine(next(iter(ENGINES[name](copy).values()))(), copy)
    except Error as error:
        raise type(error)(f"the engine '{name}' cannot run this model: {error.reason}") from None


def _cases(live: LiveSignature, arrays: list[Array]) -> list[Case]:
    """The sample, which may well be all zeros, and then other values at other batch sizes."""
    random = np.random.default_rng(0)
    free = [(spec.shape or ())[:1] == (None,) for spec in live.specs]
    rows = max((len(a) for a, is_free in zip(arrays, free, strict=True) if is_free), default=0)

    def varied(array: Array, is_free: bool, count: int) -> Array:
        array = np.asarray(
            array[np.arange(count) % len(array)] if is_free and len(array) else array
        )
        if array.dtype.kind != "f" or not array.ndim:
            return array
        noise = random.uniform(0, 0.1 * float(np.abs(array).max(initial=0)) or 1, array.shape)
        return (array + noise).astype(array.dtype)

    counts = [count for count in (1, 2, 3) if count != rows][:2] if rows else [0]
    cases = [(arrays, live.session.run(live.prepared, arrays))]
    for count in counts:
        other = [varied(array, is_free, count) for array, is_free in zip(arrays, free, strict=True)]
        with contextlib.suppress(Error):  # The model itself may not take this input.
            cases.append((other, live.session.run(live.prepared, other)))
    return cases


def seconds(engine: Engine, arrays: list[Array]) -> float:
    times: list[float] = []
    while sum(times) < _SECONDS_A_ROUND:
        start = time.perf_counter()
        engine.run(arrays)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _check(engine: Engine, cases: list[Case]) -> None:
    for position, (arrays, expected) in enumerate(cases):
        try:
            results = engine.run(arrays)
        except FailedPreconditionError:
            # An engine may leave a variation to TensorFlow, but is useless if it leaves the sample.
            if position:
                continue
            raise
        if engine.name != "tensorflow" and not agree(results, expected):
            raise FailedPreconditionError("its results differ from TensorFlow's")


def _variants(name: str, copy: FrozenCopy, by_rows: bool) -> Variants:
    variants = ENGINES[name](copy)
    if by_rows and "all threads" in variants:
        variants["row by row"] = functools.partial(RowByRow, variants["all threads"])
    return variants


def _trial(copy: FrozenCopy, cases: list[Case], by_rows: bool) -> tuple[dict[str, Any], Engine]:
    """Try every engine. Returns the choice with its table of times, and the chosen engine."""
    arrays = cases[0][0]
    right: dict[tuple[str, str], Engine] = {}
    rejected = []
    for name in ENGINES:
        try:
            for variant, make in _variants(name, copy, by_rows).items():
                caller.checkpoint()
                _check(engine := make(), cases)
                right[name, variant] = engine
        except Error as error:
            caller.checkpoint()
            rejected.append((name, "", f"not used: {error.reason[:200]}"))
    # In rounds, so that a busy moment does not count against one engine.
    rounds = [{key: seconds(e, arrays) for key, e in right.items()} for _ in range(_TIMING_ROUNDS)]
    times = {key: statistics.median(each[key] for each in rounds) for key in right}
    best = next(iter(times))
    for key, taken in times.items():
        best = key if taken < _MARGIN * times[best] else best
    rows = [
        (*key, f"{s * 1e3:.3f} ms" + ("  <- chosen" if key == best else ""))
        for key, s in times.items()
    ]
    return {"engine": best[0], "variant": best[1], "table": table(rows + rejected)}, right[best]


def _chosen(
    entry: Entry, copy: FrozenCopy, cases: list[Case], by_rows: bool
) -> tuple[dict[str, Any], Engine]:
    fresh: list[Engine] = []

    def decide(folder: Path) -> None:
        choice, engine = _trial(copy, cases, by_rows)
        fresh.append(engine)
        (folder / "choice.json").write_text(json.dumps(choice))

    choice = json.loads((entry.get(decide) / "choice.json").read_bytes())
    if fresh:
        return choice, fresh[0]
    # The cached choice was made on another sample of this shape, so it must pass this one too.
    try:
        _check(engine := _variants(choice["engine"], copy, by_rows)[choice["variant"]](), cases)
    except Error:
        return _trial(copy, cases, by_rows)
    return choice, engine


def optimize(live: LiveSignature, arrays: list[Array], by_rows: bool) -> tuple[Engine, Text]:
    """`by_rows` allows an engine to take the rows of a batch one at a time."""
    copy, cases = FrozenCopy(live), _cases(live, arrays)
    machine = [platform.node(), os.cpu_count(), copy.config.intra_op_parallelism_threads]
    facts = json.dumps([[array.shape for array in arrays], machine, by_rows])
    entry = Entry("choice", [copy.key, facts], ["tf2onnx", "onnxruntime", "ai-edge-litert"])
    choice, engine = _chosen(entry, copy, cases, by_rows)
    if engine.name != "tensorflow":
        engine = GuardedEngine(engine, copy, arrays)
    sizes = ", ".join(str(len(x[0])) for x, _ in cases) if arrays and arrays[0].ndim else "1"
    checked = f"Checked at batch sizes {sizes}, to {TOLERANCE}."
    return engine, Text(f"Engine: {engine.name}\n{choice['table']}\n{checked}")
