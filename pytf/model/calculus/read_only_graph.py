"""A flat graph added to the live session, where it reads the model's state but cannot change it."""

import functools
import threading
from collections.abc import Callable, Sequence

from pytf.base.errors import UnimplementedError, listed
from pytf.binding import dtypes, graphdefs
from pytf.binding.dtypes import DataType
from pytf.binding.protos import Message
from pytf.binding.tensors import Array
from pytf.graph import effects
from pytf.graph.native import HELPERS
from pytf.model.live_signature import LiveSignature
from pytf.session.prepared_run import PreparedRun


def _type_of(variable: Message) -> DataType:
    return dtypes.from_code(variable.attr["dtype"].type)


class ReadOnlyGraph:
    """The nodes that give `ends`. `extended` is `flat` with any added nodes, such as a gradient's.

    It shares the live weights and tables. Each variable that it writes, or holds in another type,
    is a private copy instead, which takes the live value before every run.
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
        shared = live.shared_nodes(flat)
        variables = [n for n in needed if n.op in graphdefs.VARIABLE_OPS and n.name in shared]
        written |= {n.name for n in variables if _type_of(n) is not self._live_type(n.name)}
        left_out = shared - written
        own = graphdefs.assembled((node for node in needed if node.name not in left_out), extended)
        for node in (each for each in own.node if each.name in written):
            node.attr["shared_name"].s = graph.fresh_name(f"{HELPERS}copy").encode()
        copies = [node for node in own.node if node.name in written and node.name in shared]
        self._prefix = graph.splice(own)
        refreshers = list(map(self._add_refresher, copies))
        self._refresh = PreparedRun(graph, [], [], refreshers, changes_state=False)
        self._lock = threading.Lock()

    def _live_type(self, variable: str) -> DataType:
        graph = self._live.graph
        return _type_of(graph.node_def(graph.operation(variable)))

    def _add_refresher(self, variable: Message) -> str:
        graph = self._live.graph
        value = graph.add_read(variable.name, self._live_type(variable.name))
        wanted = {"type": _type_of(variable).code}
        value = graph.endpoint(graph.add_helper("Cast", [value], DstT=wanted))
        return graph.add_write(self._prefix + variable.name, value)

    def type_of(self, tensor: str) -> DataType:
        return self._live.graph.endpoint(self._prefix + tensor).dtype

    def runner(
        self, fetches: Sequence[str], more_feeds: Sequence[str] = ()
    ) -> Callable[[Sequence[Array]], list[Array]]:
        """It takes an array for each of the model's inputs, and then those for `more_feeds`."""
        feeds = [*self._live.flat_inputs(), *more_feeds]
        feeds, fetches = ([self._prefix + name for name in names] for names in (feeds, fetches))
        run = self._live.session.run if self._refresh.does_nothing else self._run_afresh
        return functools.partial(
            run, PreparedRun(self._live.graph, feeds, fetches, changes_state=False)
        )

    def _run_afresh(self, prepared: PreparedRun, arrays: Sequence[Array]) -> list[Array]:
        with self._lock:
            self._live.session.run(self._refresh, [])
            return self._live.session.run(prepared, arrays)
