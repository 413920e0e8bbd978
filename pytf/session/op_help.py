"""An op's definition as text."""

from pytf.base.results import Text
from pytf.base.tables import table
from pytf.binding import dtypes
from pytf.binding.protos import Message
from pytf.graph import attrs
from pytf.graph.opdefs import OpSpec


def usage(spec: OpSpec) -> str:
    outputs = ", ".join(arg.name for arg in spec.definition.output_arg)
    call = f"{spec.name} ({', '.join(arg.name for arg in spec.inputs)})"
    return f"{outputs} = {call}" if outputs else call


def _argument(arg: Message) -> tuple[str, str]:
    if arg.type_list_attr:
        return arg.name, f"list, of the types in {arg.type_list_attr}"
    kind = arg.type_attr or dtypes.from_code(arg.type).name
    return arg.name, f"list of {arg.number_attr} x {kind}" if arg.number_attr else kind


def _attribute(attr: Message, inferred: set[str]) -> tuple[str, str, str]:
    if attr.name in inferred:
        note = "inferred"
    elif attr.HasField("default_value"):
        note = f"default {attrs.decode(attr.default_value)!r}"
    else:
        note = "required"
    if attr.HasField("allowed_values"):
        note += "; one of " + ", ".join(map(str, attrs.decode(attr.allowed_values)))
    return attr.name, attr.type, note


def describe(spec: OpSpec) -> str:
    inferred = {n for a in spec.inputs for n in (a.type_attr, a.number_attr, a.type_list_attr)}
    sections: dict[str, list[tuple[str, ...]]] = {
        "Inputs": [_argument(arg) for arg in spec.inputs],
        "Outputs": [_argument(arg) for arg in spec.definition.output_arg],
        "Attributes": [_attribute(attr, inferred) for attr in spec.attrs.values()],
    }
    parts = [f"{title}:\n{table(rows)}" for title, rows in sections.items() if rows]
    return Text("\n".join([usage(spec), *parts]))
