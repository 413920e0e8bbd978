"""Timing the same work through several interfaces, in turns, so that drift falls on all alike."""

import functools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import tensorflow as tf

import pytf

ROOT = Path(__file__).parents[1]
OCTAVE = [os.environ.get("OCTAVE_EXECUTABLE", "octave-cli"), "--norc", "--quiet", "--no-history"]
OCTAVE += ["--path", str(ROOT / "inst")]
ROUNDS, SECONDS_A_ROUND = 5, 0.1
os.environ["PYTF_PYTHON"] = sys.executable

# Does the work so many times, and gives the seconds that took
Timer = Callable[[int], float]


class Result(NamedTuple):
    work: str
    ours: float
    baseline: float
    target: float | None = None
    unit: str = "s"

    def row(self) -> str:
        ratio = self.ours / self.baseline
        verdict = (
            "" if self.target is None else f"{self.target:g}" + ", missed" * (ratio > self.target)
        )
        scale, unit = {"s": (1e3, "ms"), "B": (1e-6, "MB")}[self.unit]
        ours, baseline = (
            f"{float(f'{x * scale:.3g}'):g} {unit}" for x in (self.ours, self.baseline)
        )
        return f"| {self.work} | {ours} | {baseline} | {ratio:.2f} | {verdict} |"


def in_python(work: Callable[[], object]) -> Timer:
    def timer(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            work()
        return time.perf_counter() - start

    return timer


def command(words: list[Any]) -> Timer:
    return in_python(lambda: subprocess.run(words, check=True, capture_output=True))


class Octave:
    """A plain Octave, or one that this process hosts."""

    def __init__(self, hosted: bool, transport: str = "") -> None:
        self._hosted = pytf.octave() if hosted else None
        if not hosted:
            self._process = subprocess.Popen(
                OCTAVE,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=os.environ | {"PYTF_TRANSPORT": transport},
            )

    def evaluate(self, code: str, result: str = "0") -> float:
        if self._hosted:
            self._hosted.eval(code)
            return self._hosted.eval(f"double ({result});", nout=1)
        print(
            f'{code}\nprintf ("%.17g\\n", {result}); fflush (stdout);',
            file=self._process.stdin,
            flush=True,
        )
        return float(self._process.stdout.readline())

    def load(self, variable: str, path: Path | str) -> None:
        quoted = str(path).replace("'", "''")
        self.evaluate(f"{variable} = TFModel ('{quoted}');")

    def timer(self, code: str) -> Timer:
        return lambda count: self.evaluate(f"tic; for k = 1:{count}, {code} end; t = toc;", "t")


@functools.cache
def _started(hosted: bool) -> Octave:
    return Octave(hosted)


def octave(hosted: bool = False) -> Octave:
    return _started(hosted)


def seconds(*timers: Timer, rounds: int = ROUNDS) -> list[float]:
    """The median time of one piece of work, for each timer, after a warm-up."""
    counts = []
    for timer in timers:
        warm = timer(1)
        warm = timer(3) / 3 if warm < 1 else warm
        counts.append(max(1, round(SECONDS_A_ROUND / warm)))
    turns = [[t(n) / n for t, n in zip(timers, counts, strict=True)] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def stock(path: Path | str, **inputs: Any) -> Timer:
    """The baseline: a signature call, with NumPy in and out."""
    loaded = tf.saved_model.load(str(path))

    def call() -> None:
        tensors = {key: tf.constant(value) for key, value in inputs.items()}
        for output in loaded.signatures["serving_default"](**tensors).values():
            output.numpy()

    return in_python(call)


def compare(
    baseline: Timer, cases: dict[str, tuple[Timer, float | None]], rounds: int = 5
) -> Iterator[Result]:
    base, *ours = seconds(baseline, *(timer for timer, _ in cases.values()), rounds=rounds)
    for (work, (_, target)), taken in zip(cases.items(), ours, strict=True):
        yield Result(work, taken, base, target)
