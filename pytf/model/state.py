"""A model's state: what it was loaded with, and changing it one call at a time."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

from pytf.base.errors import FailedPreconditionError, UnimplementedError, listed
from pytf.binding.tensors import Array
from pytf.graph import effects
from pytf.model.engines.base import Engine
from pytf.model.live_signature import LiveSignature
from pytf.session.variables import Variables


class _EngineInTurns(NamedTuple):
    engine: Engine
    turn: threading.Lock
    name: str

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        with self.turn:
            return self.engine.run(arrays)


class FirstState:
    """The values of the variables that the signature itself writes, which are not its weights."""

    def __init__(self, live: LiveSignature) -> None:
        self._live, self._variables = live, Variables(live.session)
        # This spares most models the making of a flat graph.
        found = effects.of_run(
            live.meta_graph.graph_def, live.prepared.fetches, live.prepared.feeds
        )
        may_write = found.on_variables or found.random
        self.names = sorted(effects.written_variables(live.flat_graph())) if may_write else []
        self._is_written, self._turn = bool(self.names), threading.Lock()
        try:
            self._values = self._variables.read(self.names)
        except FailedPreconditionError:
            # The model sets such a variable before it reads it.
            self.names, self._values = [], []

    def guarded(self, engine: Engine) -> Engine:
        """TensorFlow lets calls overlap, and one would then write over another's step."""
        return _EngineInTurns(engine, self._turn, engine.name) if self._is_written else engine

    def restore(self) -> None:
        if changing := self._live.effects.on_containers:
            raise UnimplementedError(
                f"the model keeps state in a table or a queue ({listed(changing)}); open it again"
            )
        with self._turn:
            self._variables.write(self.names, self._values)
