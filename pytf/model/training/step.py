"""A traced step of training, in a session of its own that works on a copy of the weights."""

from collections.abc import Sequence

import numpy as np

from pytf.binding import graphdefs, protos
from pytf.binding.protos import Message
from pytf.binding.tensors import Array
from pytf.convert import records
from pytf.graph import opdefs
from pytf.graph.native import NativeGraph
from pytf.model.live_signature import LiveSignature
from pytf.session.native import NativeSession
from pytf.session.prepared_run import PreparedRun
from pytf.session.storage import tables
from pytf.session.variables import Variables


def _seeded(graph_def: Message, seed: int) -> bool:
    """Seed the ops that keep a random state of their own, and say whether there are any."""
    bodies = (node for function in graph_def.library.function for node in function.node_def)
    known = (node for node in bodies if opdefs.is_registered(node.op))
    random = [node for node in known if "seed2" in opdefs.registered(node.op).attrs]
    for number, node in enumerate(random, 1):
        node.attr["seed"].i, node.attr["seed2"].i = seed, number
    return bool(random)


class Step:
    """`names` are those of the model's variables that it has copies of."""

    def __init__(self, live: LiveSignature, serialized: bytes, seed: int) -> None:
        graph_def, graph = protos.parse("GraphDef", serialized), NativeGraph()
        self.is_reusable = not _seeded(graph_def, seed)
        self.is_compiled = any(node.name == records.STEPS for node in graph_def.node)
        forward = graphdefs.needed_for(graph_def, [records.LOSS])
        self.looks_up = any(
            "Gather" in n.op for n in graphdefs.with_bodies(forward, graph_def.library)
        )
        fillings = []
        for node in [
            n for n in graph_def.node if n.op == "Placeholder" and live.graph.find(n.name)
        ]:
            node.CopyFrom(live.graph.node_def(live.graph.operation(node.name)))
            fillings.append(tables.add_filling(live.session, node, graph_def))
        graph.import_def(graph_def)
        config = protos.parse("ConfigProto", live.session.config.SerializeToString())
        self._session = NativeSession(graph, config)
        self._variables = Variables(self._session)
        variables = (node.name for node in graph_def.node if node.op in graphdefs.VARIABLE_OPS)
        self.names = [name for name in variables if not name.startswith(records.OWN_VARIABLE)]
        self._session.run(PreparedRun(graph, [], [], fillings), [])
        self._start = PreparedRun(graph, [records.SEED], [], [records.START])

        def prepared(name: str) -> PreparedRun:
            feeds = [node.name for node in graph_def.node if node.name.startswith(f"{name}.in.")]
            return PreparedRun(graph, feeds, [f"{name}.out.0"])

        self._step, self._loss = prepared(records.STEP), prepared(records.LOSS)
        self._steps = prepared(records.STEPS if self.is_compiled else records.STEP)

    def start(self, values: list[Array], seed: int, learning_rate: float | None) -> None:
        self._session.run(self._start, self._start.fit([seed]))
        self._variables.write(self.names, values)
        if learning_rate is not None:
            self._variables.write([records.LEARNING_RATE], [learning_rate])

    def values(self) -> list[Array]:
        return self._variables.read(self.names)

    def train(self, batch: Sequence[Array]) -> float:
        """Returns the batch's loss before the step."""
        return float(self._session.run(self._step, batch)[0])

    def train_on_stacks(self, count: int, stacks: Sequence[Array]) -> float:
        """Returns the sum of the losses of the first `count` batches. Only if `is_compiled`."""
        return float(self._session.run(self._steps, [np.array(count, np.int32), *stacks])[0])

    def loss(self, batch: Sequence[Array]) -> float:
        return float(self._session.run(self._loss, batch)[0])
