"""A graph that a user built, as a SavedModel in TensorFlow 1's form."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytf.arrays import shapes
from pytf.base.checks import as_list, as_text
from pytf.base.errors import FailedPreconditionError, InvalidArgumentError, listed
from pytf.binding import dtypes, graphdefs, protos
from pytf.binding.protos import Message
from pytf.convert import records
from pytf.graph.native import Endpoint, NativeGraph
from pytf.session.native import NativeSession
from pytf.session.storage import savers, saving, tables
from pytf.session.variables import Variables


def _by_key(graph: NativeGraph, given: Any) -> dict[str, Endpoint]:
    if isinstance(given, Mapping):
        return {as_text(key, "a key"): graph.endpoint(name) for key, name in given.items()}
    endpoints = map(graph.endpoint, as_list(given))
    return {endpoint.name.removesuffix(":0"): endpoint for endpoint in endpoints}


def _add_inputs(graph: NativeGraph, graph_def: Message, fed: list[Endpoint]) -> list[str]:
    """A placeholder for each input, so that what led to an inner tensor can be left out."""
    nodes, names = graphdefs.by_name(graph_def), {}
    for position, endpoint in enumerate(fed):
        if nodes[graphdefs.node_name(endpoint.name)].op != "Placeholder":
            node = graph_def.node.add(name=f"pytf.fed.{position}", op="Placeholder")
            node.attr["dtype"].type = endpoint.dtype.code
            node.attr["shape"].shape.CopyFrom(shapes.to_proto(graph.shape(endpoint)))
            names[endpoint.name] = f"{node.name}:0"
    for node in graph_def.node if names else ():
        node.input[:] = [names.get(graphdefs.canonical(tensor), tensor) for tensor in node.input]
    return [names.get(endpoint.name, endpoint.name) for endpoint in fed]


def _list_variables(meta_graph: Message) -> None:
    """TensorFlow's Python finds a graph's variables by these collections."""
    graph_def = meta_graph.graph_def
    for node in [each for each in graph_def.node if each.op in graphdefs.VARIABLE_OPS]:
        is_resource, dtype = node.op == "VarHandleOp", node.attr["dtype"]
        read = graph_def.node.add(
            name=f"{node.name}/pytf.read",
            op="ReadVariableOp" if is_resource else "Identity",
            input=[node.name],
            attr={"dtype" if is_resource else "T": dtype},
        )
        is_trainable = dtypes.from_code(dtype.type).is_float
        definition = protos.new(
            "VariableDef", variable_name=f"{node.name}:0", snapshot_name=f"{read.name}:0",
            initializer_name=meta_graph.saver_def.restore_op_name, is_resource=is_resource,
            trainable=is_trainable,
        )  # fmt: skip
        for name in ["variables"] + ["trainable_variables"] * is_trainable:
            meta_graph.collection_def[name].bytes_list.value.append(definition.SerializeToString())


def meta_graph_of(session: NativeSession, inputs: Any, outputs: Any) -> Message:
    """What the outputs need, with one signature."""
    graph = session.graph
    fed, fetched = _by_key(graph, inputs), _by_key(graph, outputs)
    if not fetched:
        raise InvalidArgumentError("the outputs must name at least one tensor")
    whole = graph.graph_def()
    feeds = _add_inputs(graph, whole, list(fed.values()))
    fetches = [endpoint.name for endpoint in fetched.values()]
    graph_def = graphdefs.assembled(graphdefs.needed_for(whole, [*fetches, *feeds]), whole)
    placeholders = (node.name for node in graph_def.node if node.op == "Placeholder")
    if missing := [name for name in placeholders if f"{name}:0" not in feeds]:
        raise InvalidArgumentError(f"the outputs also need {listed(missing)} among the inputs")
    for name in (node.name for node in graph_def.node if node.op in graphdefs.VARIABLE_OPS):
        try:
            Variables(session).read([name])
        except FailedPreconditionError:
            raise FailedPreconditionError(f"the variable '{name}' has no value yet") from None
    found = list(filter(tables.is_table, graph_def.node))
    fillings = [tables.add_filling(session, table, graph_def) for table in found]
    if fillings:
        graph_def.node.add(name="pytf.fill_tables", op="NoOp", input=[f"^{n}" for n in fillings])
    saver = savers.add_saver(graph_def, None)
    meta_graph = protos.new(
        "MetaGraphDef",
        graph_def=graph_def,
        saver_def=saver or None,
        meta_info_def={"tags": ["serve"]},
    )
    if fillings:
        meta_graph.collection_def["saved_model_main_op"].node_list.value.append("pytf.fill_tables")
    _list_variables(meta_graph)
    definition = meta_graph.signature_def["serving_default"]
    for infos, ends, names, order in (
        (definition.inputs, fed, feeds, records.INPUT_ORDER),
        (definition.outputs, fetched, fetches, records.OUTPUT_ORDER),
    ):
        for (key, endpoint), name in zip(ends.items(), names, strict=True):
            infos[key].name, infos[key].dtype = name, endpoint.dtype.code
            infos[key].tensor_shape.CopyFrom(shapes.to_proto(graph.shape(endpoint)))
            meta_graph.collection_def[order].bytes_list.value.append(key.encode())
    return meta_graph


def write(session: NativeSession, meta_graph: Message, folder: Path) -> None:
    """The session's graph lacks the ops that save, so it gets hidden copies of them."""
    needed = graphdefs.needed_for(meta_graph.graph_def, [meta_graph.saver_def.save_tensor_name])
    own = [node for node in needed if node.op not in graphdefs.VARIABLE_OPS]
    prefix = session.graph.splice(graphdefs.assembled(own, meta_graph.graph_def))
    saving.write(session, meta_graph, folder, prefix)
