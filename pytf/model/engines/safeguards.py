"""Making a frozen graph agree with TensorFlow in another engine, for every input.

An op that is not in op_lists.py is refused. One that differs is rewritten, if that is cheap.
Otherwise the graph gets a check of that op's operand, and a call that fails it goes to TensorFlow.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from pytf.base.errors import FailedPreconditionError, UnimplementedError
from pytf.binding import dtypes, graphdefs, protos, tensors
from pytf.binding.dtypes import DataType
from pytf.binding.protos import Message
from pytf.binding.tensors import Array
from pytf.convert import records
from pytf.graph import opdefs
from pytf.model.engines import op_lists

# The output that is true if every check has passed
IS_SAFE = "pytf.is_safe:0"

_BOOL = dtypes.from_numpy(np.dtype(bool))
_SIZES_ONLY = {"Shape", "Size", "Rank", "ZerosLike", "OnesLike"}
_LOOPS = {"While", "StatelessWhile"}
# Each engine has its own answer for these when an operand is NaN or infinite.
_NEED_FINITE = {
    "ArgMax", "ArgMin", "CheckNumerics", "LogSoftmax", "Max", "MaxPool", "MaxPool3D", "Min",
    "Erf", "Pow", "Rsqrt", "Sqrt", "ResizeBilinear", "Softmax",
}  # fmt: skip
# TensorFlow may fuse one of these with the op before it, and then makes 0 of a NaN. The engines
# pass it on, so it is looked for where it would be lost or would leave the model.
_RECTIFIERS = {"Elu", "LeakyRelu", "Relu", "Relu6"}
_LOSE_NAN = {
    "Cast", "Equal", "Greater", "GreaterEqual", "IsFinite", "IsNan", "Less", "LessEqual",
    "NotEqual",
}  # fmt: skip
# Which operand of these must be a normal number, as one below 1e-38 may be taken for zero
_NEED_NORMAL = {"Log": 0, "RealDiv": 1, "Reciprocal": 0, "Rsqrt": 0, "Sqrt": 0}


def checked(results: list[Array]) -> list[Array]:
    """An engine's results without the last, which is `IS_SAFE`."""
    if not results.pop():
        raise FailedPreconditionError("these values are among those that it leaves to TensorFlow")
    return results


def _type_attr(node: Message, name: str) -> int:
    """The code of a type attribute, or 0. A saved function leaves out the default ones."""
    if name in node.attr:
        return int(node.attr[name].type)
    declared = opdefs.registered(node.op).attrs.get(name) if opdefs.is_registered(node.op) else None
    return int(declared.default_value.type) if declared else 0


def _element_type(node: Message) -> DataType:
    names = ("SrcT", "Tparams", "Tidx" if node.op == "Range" else "T", "dtype", "element_dtype")
    code = next(filter(None, (_type_attr(node, name) for name in names)), _BOOL.code)
    return dtypes.from_code(code)


class _Body:
    """The nodes of the graph or of one function, to which more can be added."""

    def __init__(
        self, nodes: Any, library: Message, sources: Collection[str], is_function: bool
    ) -> None:
        self.nodes, self._is_function = nodes, is_function
        self._by_name = {node.name: node for node in nodes}
        passing_on = (node for node in nodes if node.op not in _SIZES_ONLY)
        self._from_input = graphdefs.downstream(passing_on, sources, data_only=True)
        rectifiers = (
            node.name
            for node in nodes
            if any(each.op in _RECTIFIERS for each in graphdefs.with_bodies([node], library))
        )
        self.rectified = graphdefs.downstream(nodes, rectifiers, data_only=True)
        self.checks: list[str] = []

    def depends_on_input(self, tensor: str) -> bool:
        return graphdefs.node_name(tensor) in self._from_input

    def add(self, op: str, *inputs: str, **attrs: Any) -> str:
        """The new node's output. An attribute is a type, or the fields of its AttrValue."""
        node = self.nodes.add(name=f"pytf.safeguard.{len(self.nodes)}", op=op, input=inputs)
        for name, value in attrs.items():
            fields = {"type": value.code} if isinstance(value, DataType) else value
            node.attr[name].CopyFrom(protos.new("AttrValue", **fields))
        output = opdefs.registered(op).definition.output_arg[0].name
        return f"{node.name}:{output}:0" if self._is_function else f"{node.name}:0"

    def constant(self, value: Any, dtype: DataType) -> str:
        proto = tensors.to_proto(np.array(value, dtype.numpy), dtype)
        return self.add("Const", dtype=dtype, value={"tensor": proto})

    def compare(self, tensor: str, op: str, limit: Any, dtype: DataType) -> str:
        return self.add(op, tensor, self.constant(limit, dtype), T=dtype)

    def reduce(self, op: str, tensor: str, **attrs: Any) -> str:
        row = self.add(
            "Reshape", tensor, self.constant([-1], dtypes.INT32), T=attrs.get("T", _BOOL)
        )
        return self.add(op, row, self.constant([0], dtypes.INT32), Tidx=dtypes.INT32, **attrs)

    def require(self, node: Message, condition: str) -> None:
        if self._is_function:
            raise UnimplementedError(
                f"its op {node.op} is in a loop or branch, out of a check's reach"
            )
        self.checks.append(self.reduce("All", condition))

    def constant_value(self, node: Message, tensor: str) -> int:
        source = self._by_name.get(graphdefs.node_name(tensor))
        if source and source.op == "Identity":
            return self.constant_value(node, source.input[0])
        if not source or source.op != "Const":
            raise UnimplementedError(f"its op {node.op} has no fixed axis")
        return int(tensors.to_array(tensors.from_proto(source.attr["value"].tensor)).item())


def _replace(node: Message, op: str, *inputs: str) -> None:
    """In a function, the new op's output must have the old one's name."""
    node.op = op
    node.input[:] = [*inputs, *(tensor for tensor in node.input if tensor.startswith("^"))]


def _check_listed(engine: str, body: _Body, node: Message) -> None:
    types = op_lists.OPS[engine].get(node.op, ())
    if not body.depends_on_input(node.name):
        types += op_lists.ON_SIZES_ONLY.get(node.op, ())
    used = [_element_type(node)]
    if node.op == "Cast":
        used.append(dtypes.from_code(node.attr["DstT"].type))
    # These only hold or hand on values, and the ops that use them are checked.
    is_plumbing = node.op in ("Const", "Identity", "NoOp", "Placeholder")
    for dtype in () if is_plumbing else used:
        if dtype.name not in types:
            which = f" on {dtype.name}" if types else ""
            raise UnimplementedError(
                f"its op {node.op}{which} is not known to agree with TensorFlow"
            )
    operands = [tensor for tensor in node.input if not tensor.startswith("^")]
    if any(map(body.depends_on_input, operands[op_lists.LAYOUT_INPUTS.get(node.op, slice(0))])):
        raise UnimplementedError(
            f"its op {node.op} takes a size or position from the input's values"
        )
    if node.op in _LOOPS:
        for tensor, code in zip(operands, node.attr["T"].list.type, strict=True):
            if code == dtypes.INT32.code and body.depends_on_input(tensor):
                raise UnimplementedError("it has a loop that counts by the input's values")


def _check_indices(body: _Body, node: Message) -> None:
    if node.op == "OneHot":
        index_type = dtypes.from_code(_type_attr(node, "TI"))
        return body.require(node, body.compare(node.input[0], "GreaterEqual", 0, index_type))
    values, indices, axis = node.input[:3]
    index_type = dtypes.from_code(node.attr["Tindices"].type)
    number = body.constant_value(node, axis)
    begin, end, stride = (body.constant([k], dtypes.INT32) for k in (number, number + 1, 1))
    sizes = body.add("Shape", values, T=_element_type(node), out_type=index_type)
    size = body.add(
        "StridedSlice", sizes, begin, end, stride,
        T=index_type, Index=dtypes.INT32, shrink_axis_mask={"i": 1},
    )  # fmt: skip
    body.require(node, body.compare(indices, "GreaterEqual", 0, index_type))
    body.require(node, body.add("Less", indices, size, T=index_type))


def _check_slice(body: _Body, node: Message) -> None:
    """ONNX Runtime cuts short a slice that reaches past the end, where TensorFlow refuses it."""
    dtype, index = _element_type(node), dtypes.from_code(_type_attr(node, "Index"))
    if node.op == "Slice":
        begin, size = node.input[1:3]
        end = body.add("AddV2", begin, body.compare(size, "Maximum", 0, index), T=index)
        sizes = body.add("Shape", node.input[0], T=dtype, out_type=index)
        body.require(node, body.add("LessEqual", end, sizes, T=index))
        body.require(node, body.compare(begin, "GreaterEqual", 0, index))
    elif "shrink_axis_mask" in node.attr and node.attr["shrink_axis_mask"].i:
        count = body.add("Size", node.name, T=dtype, out_type=index)
        body.require(node, body.compare(count, "Greater", 0, index))


def _check_finite(body: _Body, node: Message, tensor: str, dtype: DataType) -> None:
    total = body.add("Abs", body.reduce("Sum", tensor, T=dtype), T=dtype)
    body.require(node, body.compare(total, "LessEqual", np.finfo(dtype.numpy).max, dtype))


def _check_floats(engine: str, body: _Body, node: Message, dtype: DataType) -> None:
    if node.op in _LOSE_NAN or node.name.startswith(records.FLAT_OUTPUT):
        for tensor in node.input:
            if not tensor.startswith("^") and graphdefs.node_name(tensor) in body.rectified:
                _check_finite(body, node, tensor, dtype)
    operand, limits = node.input[_NEED_NORMAL.get(node.op, 0)], np.finfo(dtype.numpy)
    if not body.depends_on_input(operand):
        return
    if node.op in _NEED_FINITE or (engine, node.op) == ("xla", "Relu6"):
        _check_finite(body, node, operand, dtype)
    if node.op in _NEED_NORMAL:
        size = body.add("Abs", operand, T=dtype)
        is_normal = body.compare(size, "GreaterEqual", limits.tiny, dtype)
        if node.op == "Sqrt":
            is_normal = body.add("LogicalOr", is_normal, body.compare(size, "Equal", 0, dtype))
        body.require(node, is_normal)
    elif (
        node.op == "Cast"
        and (target := dtypes.from_code(node.attr["DstT"].type)).numpy.kind in "iu"
    ):
        whole = np.iinfo(target.numpy)
        body.require(node, body.compare(operand, "Greater", float(whole.min - 1), dtype))
        body.require(node, body.compare(operand, "Less", float(whole.max + 1), dtype))


def _safeguard(engine: str, body: _Body, node: Message) -> None:
    dtype = _element_type(node)
    if node.op == "Assert":
        # Both engines drop assertions.
        body.require(node, node.input[0])
        _replace(node, "NoOp")
        node.ClearField("attr")
    elif node.op in ("GatherV2", "OneHot"):
        _check_indices(body, node)
    elif node.op in ("FloorDiv", "FloorMod"):
        # ONNX Runtime rounds towards zero, and dividing by zero can end the process.
        x, y = node.input[:2]
        body.require(node, body.compare(x, "GreaterEqual", 0, dtype))
        body.require(node, body.compare(y, "Greater", 0, dtype))
        node.input[1] = body.compare(y, "Maximum", 1, dtype)
    elif engine != "xla" and node.op.endswith("Slice") and body.depends_on_input(node.input[0]):
        _check_slice(body, node)
    elif engine == "onnx" and node.op == "Sigmoid":
        # ONNX Runtime's Sigmoid loses all precision below 1e-7.
        decay = body.add("Exp", body.add("Neg", node.input[0], T=dtype), T=dtype)
        _replace(node, "Reciprocal", body.compare(decay, "AddV2", 1, dtype))
    elif engine == "xla" and node.op in ("Maximum", "Minimum") and dtype.is_float:
        # XLA's Maximum and Minimum pass on a NaN in the first operand only.
        x, y = node.input[:2]
        node.input[0] = body.add("SelectV2", body.add("IsNan", y, T=dtype), y, x, T=dtype)
    elif dtype.name in op_lists.REAL and graphdefs.data_sources(node):
        _check_floats(engine, body, node, dtype)


def _check_not_subnormal(body: _Body, node: Message) -> None:
    """XLA takes a subnormal number for zero, so only the input's bits can show one."""
    dtype = _element_type(node)
    bits = dtypes.from_numpy(np.dtype(f"int{8 * dtype.numpy.itemsize}"))
    pattern = body.add("Bitcast", node.name, T=dtype, type=bits)
    size = body.compare(pattern, "BitwiseAnd", np.iinfo(bits.numpy).max, bits)
    is_normal = body.compare(size, "GreaterEqual", 1 << np.finfo(dtype.numpy).nmant, bits)
    body.require(node, body.add("LogicalOr", is_normal, body.compare(size, "Equal", 0, bits)))


def _treat(engine: str, body: _Body) -> None:
    for node in list(body.nodes):
        _check_listed(engine, body, node)
        _safeguard(engine, body, node)


def safeguarded(frozen: Message, engine: str, inputs: Sequence[str]) -> Message:
    """A copy of the graph for this engine, with the further output `IS_SAFE`."""
    graph_def = graphdefs.assembled(frozen.node, frozen)
    everything = graphdefs.with_bodies(graph_def.node, graph_def.library)
    steps = {
        node.attr[part].func.name
        for node in everything
        if node.op in _LOOPS
        for part in ("body", "cond")
    }
    for node in everything:
        # Otherwise TensorFlow breaks loops up into Switch and Merge.
        graphdefs.drop_attrs(node, "_lower_using_switch_merge")
    for function in graph_def.library.function:
        # A loop's int32 values are its counters, which is checked at its start and after each step.
        counter = dtypes.INT32.code if function.signature.name in steps else None
        sources = [each.name for each in function.signature.input_arg if each.type != counter]
        body = _Body(function.node_def, graph_def.library, sources, is_function=True)
        for output in function.signature.output_arg:
            if output.type == counter and body.depends_on_input(function.ret[output.name]):
                raise UnimplementedError("it has a loop that counts by the input's values")
        _treat(engine, body)
    names = set(map(graphdefs.node_name, inputs))
    body = _Body(graph_def.node, graph_def.library, names, is_function=False)
    _treat(engine, body)
    for node in [node for node in graph_def.node if engine == "xla" and node.name in names]:
        if _element_type(node).name in op_lists.REAL:
            _check_not_subnormal(body, node)
    for node in list(graph_def.node) if engine == "litert" else ():
        # A later op could make a number of the NaN that is the root of a negative one.
        is_watched = node.op == "Rsqrt" or node.name.startswith(records.FLAT_OUTPUT)
        if is_watched and _element_type(node) is dtypes.FLOAT:
            _check_finite(body, node, f"{node.name}:0", dtypes.FLOAT)
    verdict = body.constant(True, _BOOL)
    for check in body.checks:
        verdict = body.add("LogicalAnd", verdict, check)
    body.add("Identity", verdict, T=_BOOL)
    graph_def.node[-1].name = graphdefs.node_name(IS_SAFE)
    return graph_def
