"""Running a batch of large samples one at a time, so that each stays in the processor's cache."""

from collections.abc import Callable, Sequence

import numpy as np

from pytf.binding.tensors import Array, row_major
from pytf.model.engines.base import Engine


class RowByRow:
    """Another engine, called for each row."""

    def __init__(self, make: Callable[[], Engine]) -> None:
        self._engine = make()
        self.name = self._engine.name

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        if len(set(map(len, arrays))) > 1:
            return self._engine.run(arrays)
        rows = zip(*(row_major(array)[:, None] for array in arrays), strict=True)
        return list(map(np.concatenate, zip(*map(self._engine.run, rows), strict=True)))
