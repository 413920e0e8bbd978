"""The interface that every engine has."""

from collections.abc import Callable, Sequence
from typing import Protocol

from pytf.binding.tensors import Array


class Engine(Protocol):
    """Computes a signature: one fitted array for each input tensor, to one for each output.

    An engine that `optimize` may choose has a module with `variants(source)`.
    """

    @property
    def name(self) -> str: ...

    def run(self, arrays: Sequence[Array]) -> list[Array]: ...


# What makes an engine for each way of threading it, by a short description
Variants = dict[str, Callable[[], Engine]]
