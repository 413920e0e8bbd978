"""The signature that the options `Signature`, `InputNames` and `OutputNames` add up to."""

from collections.abc import Sequence

from pytf.base.checks import as_text, is_empty
from pytf.base.errors import InvalidArgumentError, NotFoundError, listed, not_found
from pytf.base.public import option
from pytf.formats import ordering
from pytf.formats.options import Options
from pytf.formats.signature import DEFAULT, Field, Signature, position_of, tensors_of
from pytf.formats.tf1 import ends
from pytf.graph.native import NativeGraph


def _chosen(offered: dict[str, Signature], wanted: object) -> Signature:
    if not is_empty(wanted):
        if (name := as_text(wanted, "Signature")) not in offered:
            raise not_found("signature", name, offered)
        return offered[name]
    if DEFAULT in offered or len(offered) == 1:
        return offered.get(DEFAULT) or next(iter(offered.values()))
    if offered:
        raise InvalidArgumentError(f"choose one of {listed(offered)} with {option('Signature')}")
    raise InvalidArgumentError(
        f"the model has no signature; give {option('InputNames')} and {option('OutputNames')}"
    )


def _named_field(graph: NativeGraph, name: str, declared: Sequence[Field]) -> Field:
    """The input or output with this graph name or key."""
    try:
        endpoint = graph.endpoint(name)
    except NotFoundError:
        if name not in [field.key for field in declared]:
            raise
        return declared[position_of(declared, name, "key")]
    own = Field(
        endpoint.name.removesuffix(":0"), (endpoint.name,), endpoint.dtype, graph.shape(endpoint)
    )
    return next((field for field in declared if field.tensors == own.tensors), own)


def _named_fields(
    graph: NativeGraph, names: Sequence[str], declared: Sequence[Field]
) -> list[Field]:
    by_key = {field.key: field for field in declared}
    # If the names are just the keys, they only set the order, even if an op has such a name too.
    if len(names) > 1 and sorted(names) == sorted(by_key):
        return [by_key[name] for name in names]
    return [_named_field(graph, name, declared) for name in names]


def in_graph(graph: NativeGraph, offered: dict[str, Signature], options: Options) -> Signature:
    """For a model with a graph, where a name may be that of any tensor."""
    # Outputs given by name need no signature, unless one is asked for or is the obvious one.
    is_obvious = len(offered) == 1 or DEFAULT in offered
    needs_none = options.output_names and is_empty(options.signature) and not is_obvious
    base = Signature("", [], []) if needs_none else _chosen(offered, options.signature)
    outputs = _named_fields(graph, options.output_names, base.outputs) or base.outputs
    if options.input_names:
        inputs = _named_fields(graph, options.input_names, base.inputs)
        return base._replace(inputs=inputs, outputs=outputs, is_order_known=True)
    if not needs_none:
        return base._replace(outputs=outputs)
    found = ordering.natural_order(ends.inputs_for(graph.graph_def(), tensors_of(outputs)))
    return Signature("", _named_fields(graph, found, []), outputs, is_order_known=False)


def among_keys(offered: dict[str, Signature], options: Options) -> Signature:
    """For a model whose inner tensors cannot be reached, so that names only give an order."""
    base = _chosen(offered, options.signature)
    outputs = [base.outputs[position_of(base.outputs, n, "output")] for n in options.output_names]
    order = [position_of(base.inputs, name, "input") for name in options.input_names]
    if order and sorted(order) != list(range(len(base.inputs))):
        keys = listed(field.key for field in base.inputs)
        raise InvalidArgumentError(f"InputNames must name each of {keys} once")
    inputs = [base.inputs[position] for position in order] or base.inputs
    return base._replace(inputs=inputs, outputs=outputs or base.outputs, is_order_known=bool(order))
