"""The ops that XLA, ONNX Runtime and LiteRT may take, each with the element types that it may have.

Each pair agrees with TensorFlow on the edge values in tests/op_cases.py: as it is, or with the help
that safeguards.py gives it. A graph with any other op stays with TensorFlow.
"""

from typing import Any

SINGLE = ("float32",)
REAL = (*SINGLE, "float64")
WHOLE = ("int32", "int64")
NUMBER = REAL + WHOLE
ANY = (*NUMBER, "uint8", "bool")


def _table(*groups: tuple[Any, str]) -> dict[str, Any]:
    return {op: value for value, ops in groups for op in ops.split()}


_BOTH = _table(
    (ANY, "Cast ConcatV2 Const ExpandDims Identity IdentityN Pack Reshape Shape Size Slice"),
    (ANY, "Split SplitV Squeeze StopGradient StridedSlice Tile Transpose Unpack GatherV2"),
    (ANY, "BroadcastTo Fill OnesLike ReverseV2 ZerosLike"),
    (NUMBER, "Abs Add AddV2 Maximum Minimum Mul Neg Sign Square SquaredDifference Sub SelectV2"),
    (NUMBER, "Equal Greater GreaterEqual Less LessEqual NotEqual ArgMax ArgMin Pad PadV2"),
    (WHOLE, "FloorDiv FloorMod Range"),
    (REAL, "AddN BatchMatMulV2 BiasAdd Ceil CheckNumerics Cos Cumsum DivNoNan Einsum Exp Floor"),
    (REAL, "IsFinite IsInf IsNan MatMul Max Mean Min Pow Prod RealDiv Reciprocal Relu Relu6 Round"),
    (REAL, "Rsqrt Sigmoid Sin Softmax Sqrt Sum Tanh"),
    (SINGLE, "Atan Elu Erf LeakyRelu Log LogSoftmax OneHot Selu Softplus Softsign"),
    (SINGLE, "AvgPool AvgPool3D Conv2D Conv2DBackpropInput Conv3D DepthwiseConv2dNative"),
    (SINGLE, "FusedBatchNorm FusedBatchNormV3 MaxPool MaxPool3D BatchToSpaceND SpaceToBatchND"),
    (SINGLE, "MirrorPad ResizeBilinear ResizeNearestNeighbor"),
    (("bool",), "All Any Assert LogicalAnd LogicalNot LogicalOr"),
    ((*REAL, "bool"), "If StatelessIf StatelessWhile While TensorListFromTensor TensorListGetItem"),
    ((*REAL, "bool"), "TensorListReserve TensorListSetItem TensorListStack"),
)

_XLA_ONLY = _table(
    (ANY, "Rank Select SelectV2"),
    (NUMBER, "Max Mean Min Prod Sum"),
    (REAL, "Erfc Expm1 Log Log1p Softplus Softsign"),
)
# LiteRT makes other numbers of NaN, so it gets only the usual ops of networks.
_LITERT = _table(
    ((*SINGLE, "int32"), "ConcatV2 Const ExpandDims Identity Pack Reshape Shape Squeeze"),
    ((*SINGLE, "bool"), "IdentityN"),
    ((*SINGLE, "int32"), "StopGradient StridedSlice Transpose Unpack Split Pad Add AddV2 Mul Sub"),
    (
        SINGLE,
        "Abs Neg Square SquaredDifference Mean Sum Rsqrt RealDiv Relu Relu6 LeakyRelu Softmax",
    ),
    (SINGLE, "BatchMatMulV2 BiasAdd Einsum MatMul Sigmoid Tanh AvgPool MaxPool"),
    (SINGLE, "Conv2D DepthwiseConv2dNative FusedBatchNorm FusedBatchNormV3"),
)
OPS = {"onnx": _BOTH, "xla": _BOTH | _XLA_ONLY, "litert": _LITERT}

# ONNX Runtime adds and multiplies integers as doubles, which is exact for the sizes of arrays.
# LiteRT lacks the others only because of NaN and bad indices, which sizes do not have.
ON_SIZES_ONLY = _table((WHOLE, "Max Min Prod Sum"), (NUMBER, "Cast GatherV2 Range Sqrt"))

# The inputs of these ops that say where or how much. Where those depend on the model's input, an
# engine may clamp a value that TensorFlow would refuse.
LAYOUT_INPUTS = _table(
    (slice(1, None), "ArgMax ArgMin BatchToSpaceND BroadcastTo Cumsum ExpandDims MirrorPad"),
    (slice(1, None), "Reshape ResizeBilinear ResizeNearestNeighbor ReverseV2 Slice SplitV"),
    (slice(1, None), "SpaceToBatchND StridedSlice Tile Transpose All Any Max Mean Min Prod Sum"),
    (slice(1, 2), "OneHot Pad PadV2 TensorListGetItem TensorListSetItem"),
    (slice(0, 1), "Conv2DBackpropInput Fill Split"),
    (slice(0, None), "Range TensorListReserve"),
    (slice(-1, None), "ConcatV2 GatherV2"),
)
