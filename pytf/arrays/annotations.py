"""What the public methods take and give, for type checkers."""

import os
from collections.abc import Mapping, Sequence
from typing import Protocol, TypeAlias

from numpy.typing import ArrayLike

from pytf.binding.tensors import Array


class Sparse(Protocol):
    """A matrix of scipy.sparse."""

    def tocsr(self) -> object: ...


# An array, a data frame, rows of unequal length, or several of those by key
Value: TypeAlias = ArrayLike | Sparse | Sequence[object] | Mapping[str, object]
Names: TypeAlias = str | Sequence[str]
# One string for all the inputs or outputs, or one for each by position or by key
ForEach: TypeAlias = Names | Mapping[str, str]
PathLike: TypeAlias = str | os.PathLike[str]
# One of TensorFlow's messages, serialized or as a dict of its fields
MessageLike: TypeAlias = bytes | Mapping[str, object]
# A ragged output is a list of rows, and a sparse one is a matrix of scipy.sparse.
Prediction: TypeAlias = Array | tuple[Array, ...] | dict[str, Array]
