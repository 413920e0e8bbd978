"""Adding an operation in one call, with its attributes inferred and its arrays made constants."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from pytf.arrays.casting import cast
from pytf.arrays.octave import natural
from pytf.arrays.values import as_array
from pytf.binding import dtypes, protos
from pytf.binding.protos import Message
from pytf.graph import attrs, function, inference
from pytf.graph.inference import GivenType
from pytf.graph.native import Endpoint, NativeGraph
from pytf.graph.opdefs import OpSpec
from pytf.graph.operation import TF_Operation


def given_attrs(spec: OpSpec, values: Mapping[str, Any]) -> dict[str, Message]:
    """A user's attributes. A tensor and the op's `dtype`, as on Const, decide each other."""
    typed = "dtype" in values and spec.attr_kind("dtype") == "type"
    dtype = dtypes.from_user(values["dtype"], "attribute 'dtype'") if typed else None
    given = {
        name: attrs.encode(spec.attr_kind(name), value, f"attribute '{name}'", dtype)
        for name, value in values.items()
    }
    for value in list(given.values()):
        if value.HasField("tensor") and "dtype" in spec.attrs:
            given.setdefault("dtype", protos.new("AttrValue", type=value.tensor.dtype))
    return given


@functools.lru_cache(maxsize=1024)
def _settled(
    spec: OpSpec,
    given: tuple[tuple[str, bytes], ...],
    given_types: tuple[tuple[GivenType, ...], ...],
) -> tuple[dict[str, bytes], list[list[dtypes.DataType]]]:
    """The attributes that are not given, and the type of each input."""
    parsed = {name: protos.parse("AttrValue", value) for name, value in given}
    every, types = inference.settle(spec, parsed, given_types)
    return {n: value.SerializeToString() for n, value in every.items() if n not in parsed}, types


def _operand(graph: NativeGraph, value: Any) -> tuple[Any, GivenType]:
    if isinstance(value, str | TF_Operation):
        endpoint = graph.endpoint(value)
        return endpoint, GivenType(inference.TENSOR, endpoint.dtype)
    array = as_array(value, "an input")
    return natural(array), inference.given_type(value, array)


def build(
    graph: NativeGraph,
    op_type: str,
    inputs: Sequence[Any],
    name: str | None,
    device: str,
    attr_values: Mapping[str, Any],
) -> int:
    spec = graph.spec(op_type)
    given = {k: v.SerializeToString() for k, v in given_attrs(spec, attr_values).items()}
    groups = [[_operand(graph, item) for item in each] for each in inference.grouped(spec, inputs)]
    # The values of tensors do not affect the types, and would only fill the cache's memory.
    deciding = tuple((k, b"" if spec.attrs[k].type == "tensor" else v) for k, v in given.items())
    given_types = tuple(tuple(each for _, each in group) for group in groups)
    inferred, types = _settled(spec, deciding, given_types)
    for attr, value in attr_values.items():
        if "func" in spec.attrs[attr].type:
            function.install(graph, value)
    name = name or graph.fresh_name(spec.name.lstrip("_"))
    constants: list[str] = []
    wired: list[Endpoint | list[Endpoint]] = []
    try:
        for arg, is_list, group, wanted in zip(
            spec.inputs, spec.takes_list, groups, types, strict=True
        ):
            endpoints = []
            for (source, _), dtype in zip(group, wanted, strict=True):
                if not isinstance(source, Endpoint):
                    array = cast(source, dtype, f"{spec.name} input '{arg.name}'")
                    source = graph.add_constant(f"{name}/{arg.name}", array, dtype)
                    constants.append(source.name.removesuffix(":0"))
                endpoints.append(source)
            wired.append(endpoints if is_list else endpoints[0])
        return graph.add(spec.name, name, wired, given | inferred, device)
    except BaseException:
        graph.abandoned.update(constants)
        raise
