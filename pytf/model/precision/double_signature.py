"""`Precision` "double": a signature that computes in float64, from the session's own weights."""

from collections.abc import Iterable

from pytf.arrays.specs import ArraySpec
from pytf.binding import graphdefs
from pytf.binding.protos import Message
from pytf.formats.signature import Field
from pytf.model.live_signature import LiveSignature
from pytf.model.precision import widening
from pytf.session.prepared_run import PreparedRun


def _widened(fields: list[Field]) -> list[Field]:
    return [field._replace(dtype=widening.widened(field.dtype)) for field in fields]


class DoubleSignature(LiveSignature):
    """`stored` is the signature as its file has it."""

    def __init__(self, stored: LiveSignature) -> None:
        self._stored, signature = stored, stored.signature
        self.session, self.graph, self.meta_graph = stored.session, stored.graph, stored.meta_graph
        self.signature = signature._replace(
            inputs=_widened(signature.inputs), outputs=_widened(signature.outputs)
        )
        self.specs = [ArraySpec(s.what, widening.widened(s.dtype), s.shape) for s in stored.specs]
        flat, sides = self.flat_graph(), (self.flat_inputs(), self.flat_outputs())
        needed = graphdefs.needed_for(flat, [*sides[0], *sides[1]])
        self.check_kernels(needed, flat.library)
        shared = self.shared_nodes(flat)
        prefix = self.graph.splice(
            graphdefs.assembled((node for node in needed if node.name not in shared), flat)
        )
        feeds, fetches = ([prefix + name for name in side] for side in sides)
        self.prepared = PreparedRun(self.graph, feeds, fetches)

    def flat_graph(self) -> Message:
        return self.in_precision(self._stored.flat_graph())

    def graph_to_differentiate(self) -> Message:
        # A gradient has its variable's type.
        return widening.to_double(self._stored.flat_graph(), with_variables=True)

    def in_precision(self, graph_def: Message) -> Message:
        return widening.to_double(graph_def)

    def check_kernels(self, nodes: Iterable[Message], library: Message) -> None:
        widening.check_kernels(nodes, library)
