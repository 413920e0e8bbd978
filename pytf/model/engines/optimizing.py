"""Choosing the fastest engine that agrees with TensorFlow, and keeping it honest afterwards."""

import importlib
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
from pytf.base.checks import as_text
from pytf.base.errors import CancelledError, Error, FailedPreconditionError, listed, not_found
from pytf.base.tables import Text, table
from pytf.binding.tensors import Array
from pytf.convert.cache import Entry
from pytf.model.engines.base import Engine, Variants
from pytf.model.engines.frozen_copy import Source
from pytf.model.engines.tensorflow import SessionEngine
from pytf.model.live_signature import Subject

ENGINES = ("tensorflow", "frozen", "xla", "onnx")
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


class Guarded:
    """An engine that stands in for TensorFlow only where it is known to be right.

    The first input of each new sample shape goes to both. Once the weights change, TensorFlow
    takes everything.
    """

    def __init__(
        self, engine: Engine, source: Source, checked: Sequence[Array] | None = None
    ) -> None:
        self._engine, self._revision = engine, source.revision
        self._core, self._plan = source.subject.core, source.subject.plan
        self._reference = SessionEngine(self._core, self._plan)
        self._agrees = {} if checked is None else {tuple(a.shape[1:] for a in checked): True}

    @property
    def name(self) -> str:
        return self._engine.name if self._core.revision == self._revision else "tensorflow"

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        kind = tuple([array.shape[1:] for array in arrays])
        agrees = self._agrees.get(kind)
        stale = self._core.revision != self._revision
        if stale or agrees is False or not all([array.size for array in arrays]):  # noqa: C419
            return self._reference.run(arrays)
        if self._plan.has_repeats:
            self._plan.without_repeats(arrays)
        try:
            results = self._engine.run(arrays)
        except Error:
            return self._reference.run(arrays)
        if agrees:
            return results
        expected = self._reference.run(arrays)
        self._agrees[kind] = agree(results, expected)
        return expected


def _variants(name: str, source: Source) -> Variants:
    return importlib.import_module(f"pytf.model.engines.{name}").variants(source)


def obstacle(subject: Subject) -> str:
    """Why the model must stay as it is, or "" if it need not."""
    if subject.core.target:
        return "it runs on a server"
    stateful = subject.effects.all
    return f"it has state or randomness ({listed(stateful)})" if stateful else ""


def named_engine(subject: Subject, wanted: object) -> Engine:
    name = as_text(wanted, "Engine").lower()
    if name not in ENGINES:
        raise not_found("engine", name, ENGINES)
    if name == "tensorflow":
        return SessionEngine(subject.core, subject.plan)
    try:
        if reason := obstacle(subject):
            raise FailedPreconditionError(reason)
        source = Source(subject)
        return Guarded(next(iter(_variants(name, source).values()))(), source)
    except Error as error:
        raise type(error)(f"the engine '{name}' cannot run this model: {error.reason}") from None


def _probes(subject: Subject, arrays: list[Array]) -> list[list[Array]]:
    """The sample, then other values at other batch sizes: a sample may well be all zeros."""
    random = np.random.default_rng(0)
    free = [bool(slot.shape) and slot.shape[0] is None for slot in subject.slots]  # type: ignore[index]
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
    return [
        arrays,
        *([varied(a, f, count) for a, f in zip(arrays, free, strict=True)] for count in counts),
    ]


def _seconds(engine: Engine, arrays: list[Array]) -> float:
    times: list[float] = []
    while sum(times) < _SECONDS_A_ROUND:
        start = time.perf_counter()
        engine.run(arrays)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _cases(subject: Subject, arrays: list[Array]) -> list[Case]:
    """The sample and its variations, each with TensorFlow's results."""
    reference = SessionEngine(subject.core, subject.plan)
    cases = [(arrays, reference.run(arrays))]
    for probe in _probes(subject, arrays)[1:]:
        try:
            cases.append((probe, reference.run(probe)))
        except Error:
            continue  # The model itself does not take this input.
    return cases


def _check(engine: Engine, cases: list[Case]) -> None:
    for position, (arrays, expected) in enumerate(cases):
        try:
            results = engine.run(arrays)
        except FailedPreconditionError:
            # Leaving a variation to TensorFlow is right. Leaving the sample to it is only slower.
            if position:
                continue
            raise
        if engine.name != "tensorflow" and not agree(results, expected):
            raise FailedPreconditionError("its results differ from TensorFlow's")


def _trial(source: Source, cases: list[Case]) -> tuple[dict[str, Any], Engine]:
    """Try every engine. Returns the choice with its table of times, and the chosen engine."""
    arrays = cases[0][0]
    right: dict[tuple[str, str], Engine] = {}
    rejected = []
    for name in ENGINES:
        try:
            for variant, make in _variants(name, source).items():
                caller.checkpoint()
                _check(engine := make(), cases)
                right[name, variant] = engine
        except CancelledError:
            raise
        except Error as error:
            rejected.append((name, "", f"not used: {error.reason[:200]}"))
    # In rounds, so that a busy moment does not count against one engine.
    rounds = [{key: _seconds(e, arrays) for key, e in right.items()} for _ in range(_TIMING_ROUNDS)]
    times = {key: statistics.median(each[key] for each in rounds) for key in right}
    best = next(iter(times))
    for key, seconds in times.items():
        best = key if seconds < _MARGIN * times[best] else best
    rows = [
        (*key, f"{s * 1e3:.3f} ms" + ("  <- chosen" if key == best else ""))
        for key, s in times.items()
    ]
    return {"engine": best[0], "variant": best[1], "table": table(rows + rejected)}, right[best]


def _chosen(entry: Entry, source: Source, cases: list[Case]) -> tuple[dict[str, Any], Engine]:
    fresh: list[Engine] = []

    def decide(folder: Path) -> None:
        choice, engine = _trial(source, cases)
        fresh.append(engine)
        (folder / "choice.json").write_text(json.dumps(choice))

    choice = json.loads((entry.get(decide) / "choice.json").read_bytes())
    if fresh:
        return choice, fresh[0]
    # The cached choice was made on another sample of this shape, so it must pass this one too.
    try:
        _check(engine := _variants(choice["engine"], source)[choice["variant"]](), cases)
    except CancelledError:
        raise
    except Error:
        return _trial(source, cases)
    return choice, engine


def optimize(subject: Subject, arrays: list[Array]) -> tuple[Engine, Text]:
    source, cases = Source(subject), _cases(subject, arrays)
    machine = [platform.node(), os.cpu_count(), source.config.intra_op_parallelism_threads]
    facts = json.dumps([[array.shape for array in arrays], machine])
    entry = Entry("choice", [source.key, facts], ["tf2onnx", "onnxruntime"])
    choice, engine = _chosen(entry, source, cases)
    if engine.name != "tensorflow":
        engine = Guarded(engine, source, arrays)
    sizes = ", ".join(str(len(x[0])) for x, _ in cases) if arrays and arrays[0].ndim else "1"
    checked = f"Checked at batch sizes {sizes}, to {TOLERANCE}."
    return engine, Text(f"Engine: {engine.name}\n{choice['table']}\n{checked}")
