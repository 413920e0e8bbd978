"""Values that came from Octave, which cannot say what rank they have."""

from typing import Any

import numpy as np

from pytf.base.results import portable
from pytf.binding.tensors import Array


class OctaveArray(np.ndarray[Any, Any]):
    """An array with Octave's size: at least two dimensions, and no trailing 1s after those."""


@portable
class Cell(list[Any]):
    """A cell array: its items in column-major order, and its size."""

    shape: tuple[int, ...] = (0, 0)


def natural(array: Array) -> Array:
    """The array where no rank is declared: Octave's scalars have rank 0, and its rows rank 1."""
    if not isinstance(array, OctaveArray):
        return array
    plain = np.asarray(array)
    if array.ndim != 2 or array.shape[0] != 1:
        return plain
    return plain.reshape(() if array.size == 1 and not array.dtype.hasobject else -1)


def octave_size(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The size that Octave shows for a tensor of this shape."""
    if len(shape) < 2:
        return (1, *shape, 1)[:2]
    while len(shape) > 2 and shape[-1] == 1:
        shape = shape[:-1]
    return shape
