"""What the faster engines are built from: the signature's graph, frozen with today's weights."""

import functools
from pathlib import Path

from pytf.base.errors import Error, UnimplementedError
from pytf.binding import dtypes, protos, tensors
from pytf.binding.protos import Message
from pytf.convert import runner
from pytf.convert.cache import Entry, digest
from pytf.graph import graphdefs
from pytf.model.engines import safeguards
from pytf.model.live_signature import Subject
from pytf.session.variables import Variables


class Source:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.revision, self.config = subject.revision(), subject.core.config
        flat = subject.flat_graph()
        ends = subject.flat_outputs() + subject.flat_inputs()
        self._flat = graphdefs.assembled(graphdefs.needed_for(flat, ends), flat)
        self._variables = [n.name for n in self._flat.node if n.op in graphdefs.VARIABLE_OPS]
        weights = Variables(subject.core).read(self._variables)
        for name, value in zip(self._variables, weights, strict=True):
            dtype = dtypes.from_numpy(value.dtype)
            node = self._flat.node.add(name=f"{name}/pytf.value", op="Const")
            node.attr["dtype"].type = dtype.code
            node.attr["value"].tensor.CopyFrom(tensors.to_proto(value, dtype))
        self._given = self._flat.SerializeToString(deterministic=True)
        self.key = digest([self._given])
        self._has_announced = False

    def convert(self, script: str, folder: Path, given: bytes, **settings: list[str]) -> None:
        if not self._has_announced:
            self._has_announced = True
            runner.announce("converting the model for faster engines")
        runner.run(script, folder, given, **settings)

    @property
    def frozen(self) -> Message:
        if isinstance(self._frozen_or_error, Error):
            raise type(self._frozen_or_error)(self._frozen_or_error.reason)
        return self._frozen_or_error

    def safeguarded(self, engine: str) -> Message:
        return safeguards.safeguarded(self.frozen, engine, self.subject.flat_inputs())

    @functools.cached_property
    def _frozen_or_error(self) -> Message | Error:
        """A failure is kept too, so that each engine does not wait for it again."""
        try:
            return self._freeze()
        except Error as error:
            return type(error)(error.reason)

    def _freeze(self) -> Message:
        for node in graphdefs.with_bodies(self._flat.node, self._flat.library):
            if "Table" in node.op:
                raise UnimplementedError(f"a copy would lack the contents of its {node.op}")
        if not self._variables:
            return self._flat
        # Inputs that no output needs must stay, to be fed.
        ends = [
            graphdefs.node_name(t) for t in self.subject.flat_outputs() + self.subject.flat_inputs()
        ]
        folder = Entry("frozen", [self.key]).get(
            lambda draft: self.convert(
                "freeze", draft, self._given, variables=self._variables, outputs=ends
            )
        )
        return protos.parse("GraphDef", (folder / "graph.pb").read_bytes())
