"""The options of `fit` that say how to train."""

import math
import secrets
from typing import Any, NamedTuple, Self

from pytf.base.checks import as_flag, as_integer, as_number, as_text, as_texts, is_empty, wrong
from pytf.base.errors import not_found

_OPTIMIZERS = ("adam", "sgd")


class Settings(NamedTuple):
    """None stands for Keras's default, or for no patience."""

    optimizer: str
    learning_rate: float | None
    epochs: int
    batch_size: int | None
    layers: tuple[str, ...]
    patience: int | None
    shuffle: bool
    seed: int

    @classmethod
    def checked(
        cls, optimizer: Any, learning_rate: Any, epochs: Any, batch_size: Any, layers: Any,
        patience: Any, shuffle: Any, seed: Any,
    ) -> Self:  # fmt: skip
        if (name := as_text(optimizer, "Optimizer").lower()) not in _OPTIMIZERS:
            raise not_found("optimizer", optimizer, _OPTIMIZERS)
        rate = None if is_empty(learning_rate) else as_number(learning_rate, "LearningRate")
        if rate is not None and not 0 <= rate < math.inf:
            raise wrong("LearningRate", "a finite number, zero or more", learning_rate)
        return cls(
            name,
            rate,
            as_integer(epochs, "Epochs", 1),
            None if is_empty(batch_size) else as_integer(batch_size, "BatchSize", 1, 2**53),
            tuple(as_texts(layers, "a layer's name")),
            None if is_empty(patience) else as_integer(patience, "Patience"),
            as_flag(shuffle, "Shuffle"),
            secrets.randbits(32) if is_empty(seed) else as_integer(seed, "Seed", 0, 2**53),
        )
