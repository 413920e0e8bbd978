"""The interface that every engine has."""

from collections.abc import Sequence
from typing import Protocol

from pytf.binding.tensors import Array


class Engine(Protocol):
    """Computes a signature: one fitted array for each input tensor, to one for each output.

    An engine that `optimize` may choose has a module with `variants(source)`, which gives one
    engine for each way of threading it, by a short description.
    """

    @property
    def name(self) -> str: ...

    def run(self, arrays: Sequence[Array]) -> list[Array]: ...
