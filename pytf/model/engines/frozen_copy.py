"""What the faster engines are built from."""

import functools
from pathlib import Path

from pytf.base.errors import Error, UnimplementedError
from pytf.binding import dtypes, graphdefs, protos, tensors
from pytf.binding.protos import Message
from pytf.convert import runner
from pytf.convert.cache import Entry, digest
from pytf.model.engines import safeguards
from pytf.model.live_signature import LiveSignature
from pytf.session.variables import Variables


class FrozenCopy:
    """A signature's flat graph, with the weights of this moment as constants."""

    def __init__(self, live: LiveSignature) -> None:
        self.live = live
        self.revision, self.config = live.revision(), live.session.config
        flat = live.flat_graph()
        # Inputs that no output needs must stay, to be fed.
        self._ends = list(map(graphdefs.node_name, live.flat_outputs() + live.flat_inputs()))
        self._flat = graphdefs.assembled(graphdefs.needed_for(flat, self._ends), flat)
        self._variables = [n.name for n in self._flat.node if n.op in graphdefs.VARIABLE_OPS]
        weights = Variables(live.session).read(self._variables)
        for name, value in zip(self._variables, weights, strict=True):
            dtype = dtypes.from_numpy(value.dtype)
            node = self._flat.node.add(name=f"{name}/pytf.value", op="Const")
            node.attr["dtype"].type = dtype.code
            node.attr["value"].tensor.CopyFrom(tensors.to_proto(value, dtype))
        self._given = self._flat.SerializeToString(deterministic=True)
        self.key = digest([self._given])
        self._has_announced = False
        # Kept so that each engine does not wait for the same failure again
        self._failures: dict[str, Error] = {}

    def convert(self, script: str, folder: Path, given: bytes, **settings: object) -> None:
        if not self._has_announced:
            self._has_announced = True
            runner.announce("converting the model for faster engines")
        if script in self._failures:
            raise self._failures[script]
        try:
            runner.run(script, folder, given, **settings)
        except Error as error:
            self._failures[script] = type(error)(error.reason)
            raise

    def safeguarded(self, engine: str) -> Message:
        return safeguards.safeguarded(self.frozen, engine, self.live.flat_inputs())

    @functools.cached_property
    def frozen(self) -> Message:
        for node in graphdefs.with_bodies(self._flat.node, self._flat.library):
            if "Table" in node.op:
                raise UnimplementedError(f"a copy would lack the contents of its {node.op}")
        if not self._variables:
            return self._flat
        folder = Entry("frozen", [self.key]).get(
            lambda draft: self.convert(
                "freeze", draft, self._given, variables=self._variables, outputs=self._ends
            )
        )
        return protos.parse("GraphDef", (folder / "graph.pb").read_bytes())
