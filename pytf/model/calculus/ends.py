"""What the options `Input` and `Output` of a derivative stand for."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from pytf.base.checks import as_text, is_empty
from pytf.base.errors import InvalidArgumentError, NotFoundError, listed, not_found
from pytf.base.public import option
from pytf.binding.dtypes import DataType
from pytf.formats.signature import Field, position_of, tensors_of
from pytf.model.calculus.layers import Layers
from pytf.model.live_signature import LiveSignature


class End(NamedTuple):
    """One end of a derivative. `tensor` is its name in the flat graph."""

    kind: Literal["input", "output", "layer", "variable"]
    name: str
    tensor: str
    dtype: DataType

    def field(self) -> Field:
        return Field(self.name, (self.tensor,), self.dtype, None)


def _only_smooth(fields: Sequence[Field], role: str) -> Field:
    smooth = [field for field in fields if field.dtype.is_float and not field.parts]
    if len(smooth) == 1 or (fields and not smooth):
        return (smooth or fields)[0]
    keys = listed(field.key for field in smooth)
    raise InvalidArgumentError(f"choose the {role} with {option(role.title())}, from {keys}")


def _of_field(live: LiveSignature, field: Field, role: Literal["input", "output"]) -> End:
    if field.parts:
        raise InvalidArgumentError(
            f"{role} '{field.key}' is sparse or ragged, so it has no gradient"
        )
    is_input = role == "input"
    fields = live.signature.inputs if is_input else live.signature.outputs
    position = len(tensors_of(fields[: fields.index(field)]))
    flat_names = live.flat_inputs() if is_input else live.flat_outputs()
    return End(role, field.key, flat_names[position], field.dtype)


def _inner(layers: Layers, name: str, fields: Sequence[Field], role: str) -> End:
    try:
        tensor = layers.on_the_way(name)
        return End("layer", name, tensor, layers.type_of(tensor))
    except NotFoundError:
        if role == "input" and (variable := layers.variable(name)):
            return End("variable", name, f"{variable}:0", layers.type_of(variable))
    kinds = "input, layer or variable" if role == "input" else "output or layer"
    raise not_found(kinds, name, [*(field.key for field in fields), *layers.listed])


def named(
    live: LiveSignature,
    layers: Callable[[], Layers],
    fields: Sequence[Field],
    name: Any,
    role: Literal["input", "output"],
) -> End:
    """A key of `fields` comes before a layer, and that before a variable."""
    if is_empty(name):
        end = _of_field(live, _only_smooth(fields, role), role)
    else:
        try:
            end = _of_field(live, fields[position_of(fields, name, role)], role)
        except NotFoundError:
            end = _inner(layers(), as_text(name, role.title()), fields, role)
    if not end.dtype.is_float:
        raise InvalidArgumentError(
            f"{end.kind} '{end.name}' is of type {end.dtype.name}, so it has no gradient"
        )
    return end
