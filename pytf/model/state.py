"""The state that a model was loaded with."""

from pytf.base.errors import FailedPreconditionError, UnimplementedError, listed
from pytf.graph import effects
from pytf.model.live_signature import LiveSignature
from pytf.session.variables import Variables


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
        try:
            self._values = self._variables.read(self.names)
        except FailedPreconditionError:
            # The model sets such a variable before it reads it.
            self.names, self._values = [], []

    def restore(self) -> None:
        if changing := self._live.effects.on_containers:
            raise UnimplementedError(
                f"the model keeps state in a table or a queue ({listed(changing)}); open it again"
            )
        self._variables.write(self.names, self._values)
