"""A signature in a live session: what engines, derivatives and layers are made from."""

import functools
from collections.abc import Iterable
from typing import Any

from pytf.arrays import shapes
from pytf.arrays.specs import ArraySpec
from pytf.arrays.values import as_array
from pytf.base.errors import InvalidArgumentError
from pytf.binding import dtypes, graphdefs
from pytf.binding.protos import Message
from pytf.binding.tensors import Array
from pytf.convert import records
from pytf.formats.signature import Signature, tensors_of
from pytf.graph import effects, flatten
from pytf.graph.effects import Effects
from pytf.session.native import NativeSession
from pytf.session.prepared_run import PreparedRun

_HALF_AND_BFLOAT16 = [dtypes.from_user(name, "a type").code for name in ("float16", "bfloat16")]


def _merged(one: shapes.Shape | None, other: shapes.Shape | None) -> shapes.Shape | None:
    """What the graph and the signature together know. Old signatures write "unknown" as []."""
    if one is None:
        return other or None
    if other is None or not shapes.compatible(one, other):
        return one
    return shapes.Shape(b if a is None else a for a, b in zip(one, other, strict=True))


class _GuessedSpec(ArraySpec):
    """A float input that may have been meant for integers, which must then stay exact."""

    def fit(self, value: Any, *, or_sample: bool = False) -> Array:
        given, fitted = as_array(value, self.what), super().fit(value, or_sample=or_sample)
        if given.dtype.kind in "iu" and (fitted.ravel() != given.ravel()).any():
            raise InvalidArgumentError(
                f"the model does not record the type of {self.what}, so it is {self.dtype.name}, "
                "which cannot hold these integers; wrap the model in a keras.Model with an Input "
                "of its own type"
            )
        return fitted


class LiveSignature:
    """One signature of a loaded model, with the session that holds its weights."""

    def __init__(self, session: NativeSession, signature: Signature, meta_graph: Message) -> None:
        self.session, self.graph = session, session.graph
        self.signature, self.meta_graph = signature, meta_graph
        feeds, fetches = tensors_of(signature.inputs), tensors_of(signature.outputs)
        self.prepared = PreparedRun(self.graph, feeds, fetches)
        self.specs: list[ArraySpec] = []
        for field in signature.inputs:
            for part in field.parts or [""]:
                own = self.prepared.specs[len(self.specs)]
                what = f"input '{field.key}/{part}'" if part else f"input '{field.key}'"
                shape = own.shape if part else _merged(own.shape, field.shape)
                kind = (
                    _GuessedSpec
                    if records.GUESSED_TYPES in meta_graph.collection_def
                    else ArraySpec
                )
                self.specs.append(kind(what, own.dtype, shape))

    def flat_graph(self) -> Message:
        """Its graph with no function calls, from `flat_inputs` to `flat_outputs`."""
        return flatten.flatten(self.graph, self.prepared.feeds, self.specs, self.prepared.fetches)

    def graph_to_differentiate(self) -> Message:
        return self.flat_graph()

    def in_precision(self, graph_def: Message) -> Message:
        """A part of the model's file, made to fit `flat_graph`."""
        return graph_def

    def check_kernels(self, nodes: Iterable[Message], library: Message) -> None:
        """Refuse nodes that cannot compute in the signature's precision."""

    def shared_nodes(self, flat: Message) -> set[str]:
        """Its variables, tables and constants that are the live graph's own."""
        sources = {node.name for node in flat.node if not node.input and node.op != "NoOp"}
        return set(filter(self.graph.find, sources))

    @functools.cached_property
    def effects(self) -> Effects:
        found = effects.of_run(self.graph.graph_def(), self.prepared.fetches, self.prepared.feeds)
        # Only a flat graph shows which variables change, and it takes longer to make.
        return effects.of_flat_graph(self.flat_graph()) if found.on_variables else found

    @functools.cached_property
    def uses_16_bits(self) -> bool:
        graph_def = self.graph.graph_def()
        nodes = graphdefs.with_bodies(graph_def.node, graph_def.library)
        codes = {node.attr["T"].type for node in nodes if "T" in node.attr}
        return not codes.isdisjoint(_HALF_AND_BFLOAT16)

    def revision(self) -> int:
        self.session.counts_revisions = True
        return self.session.revision

    def flat_inputs(self) -> list[str]:
        return [f"{flatten.input_name(position)}:0" for position in range(len(self.specs))]

    def flat_outputs(self) -> list[str]:
        count = len(tensors_of(self.signature.outputs))
        return [f"{flatten.output_name(position)}:0" for position in range(count)]
