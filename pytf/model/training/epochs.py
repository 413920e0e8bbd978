"""The loop over epochs and batches."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from pytf.base import caller
from pytf.base.errors import InternalError, InvalidArgumentError, NotFoundError, UnimplementedError
from pytf.base.public import option
from pytf.base.results import Record
from pytf.binding.tensors import Array
from pytf.model.training.data import Data
from pytf.model.training.settings import Settings
from pytf.model.training.step import Step

_SECONDS_BETWEEN_LINES_OF_A_LOG = 10
_STACK_BYTES, _MOST_STEPS_A_RUN, _SECONDS_A_RUN = 1 << 18, 32, 0.1
_LEAST_STEPS_TO_COMPILE = 100
# For each run: the sum of its rows' losses, and the number of those rows
Sums = Iterator[tuple[float, int]]


def diverged(what: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"{what} became NaN or infinite, so the weights are as they were before the call; look "
        f"for NaN in the inputs, scale them, or lower {option('LearningRate')}"
    )


def _one_by_one(run: Callable[[Sequence[Array]], float], data: Data, order: Array) -> Sums:
    for start in range(0, len(order), data.rows.size):
        caller.checkpoint()
        numbers = order[start : start + data.rows.size]
        yield run(data.batch(numbers)) * len(numbers), len(numbers)


class _Compiled:
    """Trains on many batches in each run. XLA compiles once, as the stacks keep their size."""

    def __init__(self, step: Step, data: Data) -> None:
        self._step, self._data, self._count = step, data, 1
        batch_bytes = sum(array.nbytes for array in data.batch(np.zeros(data.rows.size, int)))
        self._height = min(max(_STACK_BYTES // batch_bytes, 1), _MOST_STEPS_A_RUN)

    def try_out(self) -> None:
        numbers = np.zeros((self._height, self._data.rows.size), int)
        self._step.train_on_stacks(0, self._data.stacks(numbers))

    def sums(self, order: Array) -> Sums:
        size = self._data.rows.size
        batches = order[: len(order) - len(order) % size].reshape(-1, size)
        while len(batches):
            caller.checkpoint()
            count, started = min(self._count, len(batches)), time.perf_counter()
            stacks = self._data.stacks(np.resize(batches[:count], (self._height, size)))
            yield self._step.train_on_stacks(count, stacks) * size, count * size
            # Short runs let Ctrl-C act soon. Their length does not change the result.
            in_time = count * _SECONDS_A_RUN / (time.perf_counter() - started)
            batches, self._count = batches[count:], min(max(int(in_time), 1), self._height)
        yield from _one_by_one(
            self._step.train, self._data, order[len(order) - len(order) % size :]
        )


def compiles(step: Step, data: Data, epochs: int) -> bool:
    """Whether XLA takes the step. This may change the step's state, but not its weights."""
    size = data.rows.size
    is_long = epochs * (len(data.chosen) // size) >= _LEAST_STEPS_TO_COMPILE
    if not (step.is_compiled and is_long and data.is_plain):
        return False
    if step.looks_up:
        # XLA would clip an index that is out of range, where TensorFlow reports it.
        rows = data.extremes()
        for start in range(0, len(rows), size):
            step.loss(data.batch(np.resize(rows[start : start + size], size)))
    try:
        _Compiled(step, data).try_out()
    except (InvalidArgumentError, UnimplementedError, InternalError, NotFoundError):
        step.is_compiled = False
    return step.is_compiled


def _means(sums: Sums) -> Iterator[tuple[float, int]]:
    """After each run: the mean loss of the rows so far, and the number of rows in that run."""
    total, done = 0.0, 0
    for part, rows in sums:
        total, done = total + part, done + rows
        if not math.isfinite(total):
            raise diverged("the loss")
        yield total / done, rows


def _progress(rows: int) -> Any:
    from pytf.base.progress import bar

    pause = 0.1 if caller.current().isatty() else _SECONDS_BETWEEN_LINES_OF_A_LOG
    layout = "{desc} |{bar}| {elapsed}<{remaining}"
    return bar(rows, mininterval=pause, bar_format=layout, desc="pytf: training")


def train(
    step: Step, is_compiled: bool, data: Data, validation: Data | None, settings: Settings
) -> tuple[Record, list[Array]]:
    """The history, and the weights to keep."""
    random = np.random.default_rng(settings.seed)
    sums = _Compiled(step, data).sums if is_compiled else partial(_one_by_one, step.train, data)
    losses: list[float] = []
    validation_losses: list[float] = []
    watched, best, best_epoch = validation_losses if validation else losses, None, 0
    with _progress(settings.epochs * len(data.chosen)) as progress:

        def show(epoch: int, loss: float) -> None:
            last = f", validation {validation_losses[-1]:.4g}" if validation_losses else ""
            text = f"pytf: epoch {epoch + 1}/{settings.epochs}, loss {loss:.4g}{last}"
            progress.set_description_str(text, refresh=False)

        for epoch in range(settings.epochs):
            order = random.permutation(data.chosen) if settings.shuffle else data.chosen
            for loss, rows in _means(sums(order)):
                if progress.update(rows):
                    show(epoch, loss)
            losses.append(loss)
            if validation:
                *_, (mean, _) = _means(_one_by_one(step.loss, validation, validation.chosen))
                validation_losses.append(mean)
            show(epoch, loss)
            if settings.patience is None:
                continue
            if not epoch or watched[epoch] < watched[best_epoch]:
                best, best_epoch = step.values(), epoch
            elif epoch - best_epoch >= settings.patience:
                break
    history = Record(loss=np.array(losses), validation_loss=np.array(validation_losses))
    return history, best or step.values()
