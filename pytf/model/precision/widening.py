"""Rewriting a flat graph to compute in double precision. What it stores keeps its own type."""

import itertools
import re
from collections.abc import Iterable

import numpy as np

from pytf.base.errors import UnimplementedError
from pytf.binding import dtypes, graphdefs, protos, tensors
from pytf.binding.dtypes import DataType
from pytf.binding.protos import Message
from pytf.graph import opdefs

_DOUBLE = dtypes.from_user("float64", "a type")
_WIDER = {
    dtypes.from_user(narrow, "a type").code: dtypes.from_user(wide, "a type").code
    for narrow, wide in {
        "float16": "float64", "bfloat16": "float64", "float32": "float64",
        "complex64": "complex128",
    }.items()
}  # fmt: skip
# These hold or decode stored values, so they stay as they are, between casts.
_OF_DATA = r"Const|(Parse|Decode).*|.*(Table|Queue).*|Bitcast|Dequantize"
_OF_VARIABLES = (
    r"VarHandleOp|.*Variable.*|(Resource|Assign|Ref[A-Z]).*"
    r"|Scatter(Nd)?(Add|Sub|Mul|Div|Min|Max|Update)"
)
_KEPT = re.compile(f"{_OF_DATA}|{_OF_VARIABLES}")


def widened(dtype: DataType) -> DataType:
    return dtypes.from_code(_WIDER.get(dtype.code, dtype.code))


def _types(node: Message, arguments: Iterable[Message]) -> list[tuple[Message, int, int]]:
    """For each tensor of an op's input or output arguments: its argument, place there, and type."""
    attrs = opdefs.registered(node.op).attrs

    def value(name: str) -> Message:
        return node.attr[name] if name in node.attr else attrs[name].default_value

    found = []
    for arg in arguments:
        if arg.type_list_attr:
            codes = list(value(arg.type_list_attr).list.type)
        else:
            count = value(arg.number_attr).i if arg.number_attr else 1
            codes = [value(arg.type_attr).type if arg.type_attr else arg.type] * count
        found += [(arg, place, code) for place, code in enumerate(codes)]
    return found


def check_kernels(nodes: Iterable[Message], library: Message) -> None:
    """Refuse an op that would round to single precision, or that cannot run in double."""
    for node in graphdefs.with_bodies(nodes, library):
        if _KEPT.fullmatch(node.op) or node.op == "Cast" or not opdefs.is_registered(node.op):
            continue
        spec = opdefs.registered(node.op)
        arguments = [*spec.inputs, *spec.definition.output_arg]
        codes = {code for _, _, code in _types(node, arguments)}
        try:
            if _DOUBLE.code in codes and not graphdefs.reachable_functions([node], library):
                spec.check_kernel({n: v.SerializeToString() for n, v in node.attr.items()}, ["CPU"])
            can_run = codes.isdisjoint(_WIDER)
        except UnimplementedError:
            can_run = False
        if not can_run:
            raise UnimplementedError(
                f"TensorFlow has no kernel in double precision for the op {node.op} ('{node.name}')"
            )


class _Body:
    """The nodes of a graph or a function, as they are rewritten."""

    def __init__(self, nodes: Message, kept: re.Pattern[str], in_graph: bool) -> None:
        self._nodes, self._kept, self._in_graph = nodes, kept, in_graph
        self._numbers = itertools.count()
        # The wide tensor that takes the place of each old one
        self.replaced: dict[str, str] = {}
        originals = list(nodes)
        for node in filter(lambda node: opdefs.is_registered(node.op), originals):
            if kept.fullmatch(node.op):
                self._cast_outputs(node)
            else:
                _widen(node)
        # Only training uses a normalization's further outputs.
        inputs = (tensor for node in originals for tensor in node.input if tensor[0] != "^")
        trained = {
            graphdefs.node_name(t) for t in inputs if not re.fullmatch(r"[^:]*(:y)?(:0)?", t)
        }
        for node in originals:
            if re.fullmatch(r"FusedBatchNorm(V\d)?", node.op) and node.name not in trained:
                self._expand_normalization(node)
        for node in originals:
            self._rewire(node)

    def wide(self, tensor: str) -> str:
        return self.replaced.get(graphdefs.canonical(tensor) if self._in_graph else tensor, tensor)

    def _output(self, name: str, index: int, argument: Message, place: int) -> str:
        return f"{name}:{index}" if self._in_graph else f"{name}:{argument.name}:{place}"

    def _add(self, beside: Message, op: str, *inputs: str, **types: int) -> str:
        name = f"{beside.name}.{next(self._numbers)}"
        node = self._nodes.add(name=name, op=op, input=inputs)
        for attr, code in (types or {"T": _DOUBLE.code}).items():
            node.attr[attr].type = code
        return self._output(name, 0, opdefs.registered(op).definition.output_arg[0], 0)

    def _constant(self, beside: Message, value: tensors.Array, after: str) -> str:
        dtype = dtypes.from_numpy(value.dtype)
        # In a loop of TensorFlow 1, a constant needs an input to be in the loop too.
        anchor = [f"^{graphdefs.node_name(after)}"] if self._in_graph else []
        tensor = self._add(beside, "Const", *anchor, dtype=dtype.code)
        self._nodes[-1].attr["value"].tensor.CopyFrom(tensors.to_proto(value, dtype))
        return tensor

    def _mean(self, beside: Message, tensor: str, axes: tensors.Array) -> str:
        mean = self._add(beside, "Mean", tensor, self._constant(beside, axes, tensor))
        self._nodes[-1].attr["keep_dims"].b = True
        return mean

    def _cast_outputs(self, node: Message) -> None:
        outputs = _types(node, opdefs.registered(node.op).definition.output_arg)
        for index, (argument, place, code) in enumerate(outputs):
            if code in _WIDER:
                old = self._output(node.name, index, argument, place)
                self.replaced[old] = self._add(node, "Cast", old, SrcT=code, DstT=_WIDER[code])

    def _rewire(self, node: Message) -> None:
        if not (self._kept.fullmatch(node.op) and opdefs.is_registered(node.op)):
            node.input[:] = map(self.wide, list(node.input))
            return
        for index, (argument, _, code) in enumerate(
            _types(node, opdefs.registered(node.op).inputs)
        ):
            if code in _WIDER and not argument.is_ref:
                wide = self.wide(node.input[index])
                node.input[index] = self._add(node, "Cast", wide, SrcT=_WIDER[code], DstT=code)

    def _expand_normalization(self, node: Message) -> None:
        """It has no double kernel, and is only a scale and a shift."""
        x, *statistics = map(self.wide, node.input[:5])
        layout = node.attr["data_format"].s if "data_format" in node.attr else b"NHWC"
        if layout.startswith(b"NC"):
            shape = self._constant(node, np.array([-1] + [1] * (len(layout) - 2), np.int32), x)
            statistics = [self._add(node, "Reshape", each, shape) for each in statistics]
        scale, offset, mean, variance = statistics
        if "is_training" not in node.attr or node.attr["is_training"].b:
            # Keras 2 normalizes a layer so.
            axes = np.array([k for k, label in enumerate(layout) if label != ord("C")], np.int32)
            mean = self._mean(node, x, axes)
            variance = self._mean(node, self._add(node, "SquaredDifference", x, mean), axes)
        given = node.attr["epsilon"].f if "epsilon" in node.attr else 1e-4
        spread = self._add(node, "AddV2", variance, self._constant(node, np.array(given), x))
        factor = self._add(node, "Mul", scale, self._add(node, "Rsqrt", spread))
        scaled = self._add(node, "Mul", self._add(node, "Sub", x, mean), factor)
        if not self._in_graph:
            self.replaced[f"{node.name}:y:0"] = f"{node.name}:z:0"
        node.op, node.input[:5] = "AddV2", [scaled, offset]
        graphdefs.drop_attrs(node, *(name for name in list(node.attr) if name != "T"))


def _widen(node: Message) -> None:
    node.ClearField("experimental_type")
    for name, attr in opdefs.registered(node.op).attrs.items():
        if attr.type == "type":
            code = node.attr.get(name, attr.default_value).type
            node.attr[name].type = _WIDER.get(code, code)
        elif attr.type == "list(type)" and name in node.attr:
            codes = node.attr[name].list.type
            codes[:] = [_WIDER.get(code, code) for code in codes]


def to_double(flat: Message, with_variables: bool = False) -> Message:
    """A copy of the graph, with the same names. Wider variables cannot be the session's own."""
    kept = re.compile(_OF_DATA) if with_variables else _KEPT
    wide = protos.new("GraphDef")
    wide.CopyFrom(flat)
    _Body(wide.node, kept, in_graph=True)
    for function in wide.library.function:
        body = _Body(function.node_def, kept, in_graph=False)
        for key, tensor in list(function.ret.items()):
            function.ret[key] = body.wide(tensor)
        for argument in (*function.signature.input_arg, *function.signature.output_arg):
            argument.type = _WIDER.get(argument.type, argument.type)
            argument.ClearField("experimental_full_type")
            is_stored = argument.type == dtypes.RESOURCE.code and not with_variables
            for held in () if is_stored else argument.handle_data:
                held.dtype = _WIDER.get(held.dtype, held.dtype)
    return wide
