"""Reading and writing a session's live variables."""

from typing import Any

from pytf.arrays import shapes
from pytf.arrays.specs import ArraySpec
from pytf.base.errors import not_found
from pytf.binding import dtypes, graphdefs
from pytf.binding.capi import tf
from pytf.binding.tensors import Array
from pytf.graph.native import NativeGraph
from pytf.session.native import NativeSession


def list_variables(graph: NativeGraph) -> dict[str, ArraySpec]:
    """Each variable once, under the first operation that refers to it by its own name."""
    found: dict[tuple[bytes, bytes], tuple[str, ArraySpec]] = {}
    for name, operation in graph.operations().items():
        if tf.OperationOpType(operation).decode() not in graphdefs.VARIABLE_OPS:
            continue
        if name in graph.leftover_variables:
            continue
        node = graph.node_def(operation)
        shared_name = node.attr["shared_name"].s or name.encode()
        identity = (node.attr["container"].s, shared_name)
        if identity not in found or shared_name == name.encode():
            dtype = dtypes.from_code(node.attr["dtype"].type)
            shape = shapes.from_proto(node.attr["shape"].shape)
            found[identity] = name, ArraySpec(f"variable '{name}'", dtype, shape)
    return dict(found.values())


class Variables:
    """Adds a hidden reader and writer to the graph for each variable that is used."""

    def __init__(self, session: NativeSession) -> None:
        self._session = session
        self._known: dict[str, ArraySpec] = {}
        self._readers: dict[str, str] = {}
        self._writers: dict[str, tuple[str, str]] = {}

    def _find(self, reference: Any) -> str:
        name = self._session.graph.name_of(reference).removesuffix(":0")
        if name not in self._known:
            self._known = list_variables(self._session.graph)
        if name not in self._known:
            raise not_found("variable", name, self._known)
        return name

    def read(self, references: list[Any]) -> list[Array]:
        names = list(map(self._find, references))
        for name in set(names) - set(self._readers):
            self._readers[name] = self._session.graph.add_read(name, self._known[name].dtype).name
        readers = [self._readers[name] for name in names]
        return self._session.run(self._session.prepare([], readers, []), [])

    def write(self, references: list[Any], values: list[Any]) -> None:
        """All are written in one run, which Ctrl-C cannot cut short."""
        names, graph = list(map(self._find, references)), self._session.graph
        arrays = [self._known[name].fit(value) for name, value in zip(names, values, strict=True)]
        for name in set(names) - set(self._writers):
            source = graph.add_placeholder(self._known[name].dtype)
            self._writers[name] = source.name, graph.add_write(name, source)
        feeds, targets = ([self._writers[name][side] for name in names] for side in (0, 1))
        self._session.run(self._session.prepare(feeds, [], targets), arrays)
