"""The loop over epochs and batches."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from pytf.base import caller
from pytf.base.errors import InvalidArgumentError
from pytf.base.public import option
from pytf.base.results import Record
from pytf.binding.tensors import Array
from pytf.model.training.data import Data
from pytf.model.training.settings import Settings
from pytf.model.training.step import Step

_SECONDS_BETWEEN_LINES_OF_A_LOG = 10


def diverged(what: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"{what} became NaN or infinite, so the weights are as they were before the call; look "
        f"for NaN in the inputs, scale them, or lower {option('LearningRate')}"
    )


def _means(run: Callable[[Sequence[Array]], float], data: Data, order: Array) -> Iterator[float]:
    """After each batch, the mean loss of the rows so far."""
    total, size = 0.0, data.rows.size
    for start in range(0, len(order), size):
        caller.checkpoint()
        numbers = order[start : start + size]
        total += run(data.batch(numbers)) * len(numbers)
        if not math.isfinite(total):
            raise diverged("the loss")
        yield total / (start + len(numbers))


def _progress(steps: int) -> Any:
    from tqdm import tqdm

    stream = caller.current()
    pause = 0.1 if stream.isatty() else _SECONDS_BETWEEN_LINES_OF_A_LOG
    return tqdm(
        total=steps, file=stream, mininterval=pause, ascii=True, ncols=78,
        bar_format="{desc} |{bar}| {elapsed}<{remaining}", desc="pytf: training",
    )  # fmt: skip


def train(
    step: Step, data: Data, validation: Data | None, settings: Settings
) -> tuple[Record, list[Array]]:
    """The history, and the weights to keep."""
    random = np.random.default_rng(settings.seed)
    losses: list[float] = []
    validation_losses: list[float] = []
    watched, best, best_epoch = validation_losses if validation else losses, None, 0
    with _progress(settings.epochs * math.ceil(len(data.chosen) / data.rows.size)) as progress:

        def show(epoch: int, loss: float) -> None:
            last = f", validation {validation_losses[-1]:.4g}" if validation_losses else ""
            text = f"pytf: epoch {epoch + 1}/{settings.epochs}, loss {loss:.4g}{last}"
            progress.set_description_str(text, refresh=False)

        for epoch in range(settings.epochs):
            order = random.permutation(data.chosen) if settings.shuffle else data.chosen
            for loss in _means(step.train, data, order):
                if progress.update():
                    show(epoch, loss)
            losses.append(loss)
            if validation:
                validation_losses.append([*_means(step.loss, validation, validation.chosen)][-1])
            show(epoch, loss)
            if settings.patience is None:
                continue
            if not epoch or watched[epoch] < watched[best_epoch]:
                best, best_epoch = step.values(), epoch
            elif epoch - best_epoch >= settings.patience:
                break
    history = Record(loss=np.array(losses), validation_loss=np.array(validation_losses))
    return history, best or step.values()
