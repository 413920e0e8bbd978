"""A flat graph added to the live session, where it reads the model's state but cannot change it."""

import threading
from collections.abc import Sequence

from pytf.base.errors import UnimplementedError, listed
from pytf.binding.dtypes import DataType
from pytf.binding.protos import Message
from pytf.binding.tensors import Array
from pytf.graph import effects, graphdefs
from pytf.model.live_signature import Subject
from pytf.session.prepared_run import Plan


class Spliced:
    """The part of `extended` that gives `ends`. `extended` is the subject's `flat` graph, or more.

    It shares the live weights and tables. Each variable that it writes is a private copy instead,
    which takes the live value before every run.
    """

    def __init__(
        self, subject: Subject, flat: Message, extended: Message, ends: Sequence[str]
    ) -> None:
        self._subject, graph = subject, subject.graph
        if changing := subject.effects.on_containers:
            raise UnimplementedError(
                f"it would change the model's state, which is in a table or a queue "
                f"({listed(changing)}); only predict may do that"
            )
        needed = graphdefs.needed_for(extended, [*ends, *subject.flat_inputs()])
        written = effects.written_variables(graphdefs.assembled(needed, extended))
        # What `extended` adds may happen to have the name of something else in the live graph.
        live = {n.name for n in flat.node if not n.input and n.op != "NoOp" and graph.find(n.name)}
        shared = live - written
        own = graphdefs.assembled((node for node in needed if node.name not in shared), extended)
        suffix = graph.fresh_name("_spliced")
        graphdefs.rename_functions(own, suffix)
        copies = [node for node in own.node if node.name in written]
        for node in copies:
            node.attr["shared_name"].s = f"{node.name}{suffix}".encode()
        self._prefix = graph.splice(own)
        self._refresh = Plan(graph, [], [], list(map(self._add_refresher, copies)))
        self._lock = threading.Lock()

    def _add_refresher(self, variable: Message) -> str:
        graph = self._subject.graph
        live, copy = graph.endpoint(variable.name), graph.endpoint(self._prefix + variable.name)
        if variable.op != "VarHandleOp":
            return graph.add_helper("Assign", [copy, live], validate_shape={"b": False})
        dtype = {"type": variable.attr["dtype"].type}
        value = graph.endpoint(graph.add_helper("ReadVariableOp", [live], dtype=dtype))
        return graph.add_helper("AssignVariableOp", [copy, value], dtype=dtype)

    def type_of(self, tensor: str) -> DataType:
        return self._subject.graph.endpoint(self._prefix + tensor).dtype

    def plan(self, fetches: Sequence[str], more_feeds: Sequence[str] = ()) -> Plan:
        feeds = [*self._subject.flat_inputs(), *more_feeds]
        feeds, fetches = ([self._prefix + name for name in names] for names in (feeds, fetches))
        return Plan(self._subject.graph, feeds, fetches)

    def run(self, plan: Plan, arrays: Sequence[Array]) -> list[Array]:
        core = self._subject.core
        if self._refresh.does_nothing:
            return core.run(plan, arrays)
        with self._lock:
            core.run(self._refresh, [])
            return core.run(plan, arrays)
