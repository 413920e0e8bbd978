"""A flat graph added to the live session, where it reads the model's state but cannot change it."""

import threading
from collections.abc import Sequence

from pytf.base.errors import UnimplementedError, listed
from pytf.binding import dtypes
from pytf.binding.dtypes import DataType
from pytf.binding.protos import Message
from pytf.binding.tensors import Array
from pytf.graph import effects, graphdefs
from pytf.model.live_signature import LiveSignature
from pytf.session.prepared_run import PreparedRun


class ReadOnlyGraph:
    """The nodes that give `ends`. `extended` is `flat` with any added nodes, such as a gradient's.

    It shares the live weights and tables. Each variable that it writes is a private copy instead,
    which takes the live value before every run.
    """

    def __init__(
        self, live: LiveSignature, flat: Message, extended: Message, ends: Sequence[str]
    ) -> None:
        self._live, graph = live, live.graph
        if changing := live.effects.on_containers:
            raise UnimplementedError(
                f"it would change the model's state, which is in a table or a queue "
                f"({listed(changing)}); only predict may do that"
            )
        needed = graphdefs.needed_for(extended, [*ends, *live.flat_inputs()])
        written = effects.written_variables(graphdefs.assembled(needed, extended))
        # Only nodes of `flat` are shared: one that `extended` adds may have a live name by chance.
        sources = {node.name for node in flat.node if not node.input and node.op != "NoOp"}
        shared = set(filter(graph.find, sources)) - written
        own = graphdefs.assembled((node for node in needed if node.name not in shared), extended)
        suffix = graph.fresh_name("_spliced")
        graphdefs.rename_functions(own, suffix)
        copies = [node for node in own.node if node.name in written]
        for node in copies:
            node.attr["shared_name"].s = f"{node.name}{suffix}".encode()
        self._prefix = graph.splice(own)
        self._refresh = PreparedRun(graph, [], [], list(map(self._add_refresher, copies)))
        self._lock = threading.Lock()

    def _add_refresher(self, variable: Message) -> str:
        graph = self._live.graph
        value = graph.add_read(variable.name, dtypes.from_code(variable.attr["dtype"].type))
        return graph.add_write(self._prefix + variable.name, value)

    def type_of(self, tensor: str) -> DataType:
        return self._live.graph.endpoint(self._prefix + tensor).dtype

    def prepare(self, fetches: Sequence[str], more_feeds: Sequence[str] = ()) -> PreparedRun:
        feeds = [*self._live.flat_inputs(), *more_feeds]
        feeds, fetches = ([self._prefix + name for name in names] for names in (feeds, fetches))
        return PreparedRun(self._live.graph, feeds, fetches)

    def run(self, prepared: PreparedRun, arrays: Sequence[Array]) -> list[Array]:
        session = self._live.session
        if self._refresh.does_nothing:
            return session.run(prepared, arrays)
        with self._lock:
            session.run(self._refresh, [])
            return session.run(prepared, arrays)
