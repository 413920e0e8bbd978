"""TensorFlow's own op definitions, which drive every op that pytf builds or runs."""

import functools
from collections.abc import Collection, Mapping

from pytf.base.errors import NotFoundError, UnimplementedError, not_found
from pytf.binding import dtypes, protos
from pytf.binding.capi import Owned, contents, serialized, tf


class OpSpec:
    """An op definition, with what is looked up often held as plain Python values."""

    def __init__(self, definition: protos.Message) -> None:
        self.definition = definition
        self.name: str = definition.name
        self.attrs = {attr.name: attr for attr in definition.attr}
        self.inputs = list(definition.input_arg)
        self.takes_list = [bool(arg.number_attr or arg.type_list_attr) for arg in self.inputs]

    def attr_kind(self, name: str) -> str:
        """Such as "int" or "list(shape)"."""
        if name not in self.attrs:
            raise not_found(f"{self.name} attribute", name, self.attrs)
        return self.attrs[name].type

    @functools.cached_property
    def _kernels(self) -> list[tuple[str, dict[str, set[int]]]]:
        listing = Owned(tf.GetRegisteredKernelsForOp(self.name.encode()), tf.DeleteBuffer)
        return [
            (k.device_type, {c.name: set(c.allowed_values.list.type) for c in k.constraint})
            for k in protos.parse("KernelList", contents(listing)).kernel
        ]

    def check_kernel(self, attrs: Mapping[str, bytes], device_types: Collection[str]) -> None:
        """Refuse type attributes for which none of these devices has a kernel."""
        chosen = {
            name: protos.parse("AttrValue", attrs[name]).type
            for name, attr in self.attrs.items()
            if attr.type == "type" and name in attrs
        }
        for device, allowed in self._kernels:
            if (device == "DEFAULT" or device in device_types) and all(
                code in allowed.get(name, (code,)) for name, code in chosen.items()
            ):
                return
        types = "".join(
            f", {name} = {dtypes.from_code(code).name}" for name, code in chosen.items()
        )
        raise UnimplementedError(f"no device of this graph's session can run {self.name}{types}")

    def output_offsets(self, attrs: protos.Message) -> tuple[dict[str, int], int]:
        """The index of each output argument's first tensor, and the number of tensors."""
        offsets, total = {}, 0
        for arg in self.definition.output_arg:
            offsets[arg.name] = total
            if name := arg.number_attr or arg.type_list_attr:
                value = attrs[name] if name in attrs else self.attrs[name].default_value
                total += value.i if arg.number_attr else len(value.list.type)
            else:
                total += 1
        return offsets, total


@functools.cache
def _empty_graph() -> Owned:
    return Owned(tf.NewGraph(), tf.DeleteGraph)


def _registered_names() -> list[str]:
    listing = protos.parse("OpList", contents(Owned(tf.GetAllOpList(), tf.DeleteBuffer)))
    return [op.name for op in listing.op if not op.name.startswith("_")]


def in_graph(graph: Owned, op_type: str) -> OpSpec:
    """The definition of a registered op, or of one of a graph's functions."""
    try:
        return OpSpec(protos.parse("OpDef", serialized(tf.GraphGetOpDef, graph, op_type.encode())))
    except NotFoundError:
        raise not_found("op type", op_type, _registered_names()) from None


@functools.cache
def registered(op_type: str) -> OpSpec:
    return in_graph(_empty_graph(), op_type)


def is_in_graph(graph: Owned, op_type: str) -> bool:
    try:
        serialized(tf.GraphGetOpDef, graph, op_type.encode())
    except NotFoundError:
        return False
    return True


@functools.lru_cache(maxsize=4096)
def is_registered(op_type: str) -> bool:
    return is_in_graph(_empty_graph(), op_type)
