"""A signature in a live session: what engines, derivatives and layers are made from."""

from collections.abc import Sequence

from pytf.arrays import shapes
from pytf.arrays.slots import Slot
from pytf.base.errors import NotFoundError
from pytf.binding.protos import Message
from pytf.model import flatten, frozen
from pytf.model.signature import Port, Signature, port_named, tensors_of
from pytf.runtime import graphdefs
from pytf.runtime.graph_core import GraphCore
from pytf.runtime.plan import Plan
from pytf.runtime.session import TF_Session


def _named_port(graph: GraphCore, name: str, declared: Sequence[Port]) -> Port:
    """The port for a graph name or a key."""
    try:
        endpoint = graph.endpoint(name)
    except NotFoundError:
        if name not in [port.key for port in declared]:
            raise
        return declared[port_named(declared, name, "key")]
    own = Port(
        endpoint.name.removesuffix(":0"), (endpoint.name,), endpoint.dtype, graph.shape(endpoint)
    )
    return next((port for port in declared if port.tensors == own.tensors), own)


def with_names(
    graph: GraphCore, signature: Signature | None, inputs: Sequence[str], outputs: Sequence[str]
) -> Signature:
    """The signature with the user's own choice of inputs or outputs."""
    base = signature or Signature("", [], [])
    chosen = [_named_port(graph, name, base.outputs) for name in outputs] or base.outputs
    if not inputs and signature is None:
        inputs = frozen.inputs_for(graph.graph_def(), tensors_of(chosen))
    return Signature(
        base.name, [_named_port(graph, n, base.inputs) for n in inputs] or base.inputs, chosen
    )


def _merged(one: shapes.Shape | None, other: shapes.Shape | None) -> shapes.Shape | None:
    """Old signatures write an unknown shape as a scalar's, so the graph's own comes first."""
    if one is None:
        return other or None
    if other is None or not shapes.compatible(one, other):
        return one
    return shapes.Shape(b if a is None else a for a, b in zip(one, other, strict=True))


class Subject:
    def __init__(self, session: TF_Session, signature: Signature, meta_graph: Message) -> None:
        self.session, self.meta_graph = session, meta_graph
        graph = session._core.graph
        self.plan = Plan(graph, tensors_of(signature.inputs), tensors_of(signature.outputs))
        self.slots: list[Slot] = []
        for port in signature.inputs:
            for part in port.parts or [""]:
                own = self.plan.slots[len(self.slots)]
                what = f"input '{port.key}/{part}'" if part else f"input '{port.key}'"
                self.slots.append(
                    Slot(what, own.dtype, own.shape if part else _merged(own.shape, port.shape))
                )
        self.signature = signature

    @property
    def graph(self) -> GraphCore:
        return self.session._core.graph

    def flat_graph(self) -> Message:
        return flatten.flatten(self.graph, self.plan.feeds, self.slots, self.plan.fetches)

    def stateful_ops(self) -> list[str]:
        graph_def = self.graph.graph_def()
        nodes = graphdefs.needed_for(graph_def, self.plan.fetches, self.plan.feeds)
        return graphdefs.stateful_ops(nodes, graph_def.library)

    def flat_inputs(self, prefix: str = "") -> list[str]:
        return [f"{prefix}{flatten.input_name(position)}:0" for position in range(len(self.slots))]

    def flat_outputs(self, prefix: str = "") -> list[str]:
        return [f"{prefix}{flatten.output_name(k)}:0" for k in range(len(self.plan.fetches))]
