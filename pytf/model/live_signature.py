"""A signature in a live session: what engines, derivatives and layers are made from."""

import functools
from collections.abc import Sequence

from pytf.arrays import shapes
from pytf.arrays.specs import Slot
from pytf.base.errors import NotFoundError
from pytf.binding import dtypes
from pytf.binding.protos import Message
from pytf.formats import frozen, ordering
from pytf.formats.signature import Port, Signature, port_named, tensors_of
from pytf.graph import effects, flatten, graphdefs
from pytf.graph.effects import Effects
from pytf.graph.native import GraphCore
from pytf.model.batches.independence import Traits
from pytf.session.native import SessionCore
from pytf.session.prepared_run import Plan

_HALF_AND_BFLOAT16 = [dtypes.from_user(name, "a type").code for name in ("float16", "bfloat16")]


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


def _named_ports(graph: GraphCore, names: Sequence[str], declared: Sequence[Port]) -> list[Port]:
    by_key = {port.key: port for port in declared}
    # All the keys, in an order of the user's. Some may also be the names of unrelated operations.
    if len(names) > 1 and sorted(names) == sorted(by_key):
        return [by_key[name] for name in names]
    return [_named_port(graph, name, declared) for name in names]


def with_names(
    graph: GraphCore, signature: Signature | None, inputs: Sequence[str], outputs: Sequence[str]
) -> Signature:
    """The signature with the user's own choice of inputs or outputs."""
    base = signature or Signature("", [], [])
    chosen = _named_ports(graph, outputs, base.outputs) or base.outputs
    if inputs:
        return Signature(base.name, _named_ports(graph, inputs, base.inputs), chosen)
    if signature:
        return signature._replace(outputs=chosen)
    found = ordering.natural_order(frozen.inputs_for(graph.graph_def(), tensors_of(chosen)))
    return Signature("", _named_ports(graph, found, []), chosen, is_order_known=False)


def _merged(one: shapes.Shape | None, other: shapes.Shape | None) -> shapes.Shape | None:
    """Old signatures write an unknown shape as a scalar's, so the graph's own comes first."""
    if one is None:
        return other or None
    if other is None or not shapes.compatible(one, other):
        return one
    return shapes.Shape(b if a is None else a for a, b in zip(one, other, strict=True))


class Subject:
    """One signature of a loaded model, with the session that holds its weights."""

    def __init__(self, core: SessionCore, signature: Signature, meta_graph: Message) -> None:
        self.core, self.meta_graph = core, meta_graph
        self.graph = graph = core.graph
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

    def flat_graph(self) -> Message:
        return flatten.flatten(self.graph, self.plan.feeds, self.slots, self.plan.fetches)

    @functools.cached_property
    def effects(self) -> Effects:
        graph_def = self.graph.graph_def()
        nodes = graphdefs.needed_for(graph_def, self.plan.fetches, self.plan.feeds)
        found = effects.of_nodes(nodes, graph_def.library)
        # Only a flat graph shows which variables change, and it takes longer to make.
        return effects.of_flat_graph(self.flat_graph()) if found.on_variables else found

    @functools.cached_property
    def traits(self) -> Traits:
        graph_def = self.graph.graph_def()
        nodes = graphdefs.with_bodies(graph_def.node, graph_def.library)
        codes = {node.attr["T"].type for node in nodes if "T" in node.attr}
        return Traits(self.effects, not codes.isdisjoint(_HALF_AND_BFLOAT16))

    def revision(self) -> int:
        """A number that changes whenever the weights do, from the first call on."""
        self.core.watched = True
        return self.core.revision

    def flat_inputs(self) -> list[str]:
        return [f"{flatten.input_name(position)}:0" for position in range(len(self.slots))]

    def flat_outputs(self) -> list[str]:
        return [f"{flatten.output_name(position)}:0" for position in range(len(self.plan.fetches))]
