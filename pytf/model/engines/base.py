"""The interface of an engine, and the plainest one."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from pytf.base.results import Text
from pytf.binding.capi import Owned
from pytf.binding.tensors import Array
from pytf.session.native import NativeSession
from pytf.session.prepared_run import PreparedRun


class Engine(Protocol):
    """Computes a signature: one fitted array for each input tensor, to one for each output."""

    @property
    def name(self) -> str: ...

    def run(self, arrays: Sequence[Array]) -> list[Array]: ...


# What makes an engine for each way of threading it, by a short description
Variants = dict[str, Callable[[], Engine]]


class SessionEngine(NamedTuple):
    """A run of a TensorFlow session."""

    session: NativeSession
    prepared: PreparedRun
    options: Owned | None = None
    name: str = "tensorflow"

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        return self.session.run(self.prepared, arrays, self.options)


def left_as_it_is(engine: Engine, reason: str) -> Text:
    """The report of an `optimize` that can change nothing."""
    return Text(f"Engine: {engine.name}\nThe model is left as it is: {reason}.")
