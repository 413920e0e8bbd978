"""For each op that an engine may take: how to call it, and the edge values to call it on.

A case is a function of tensors, with a list of argument lists. The first of those is ordinary.
"""

import itertools

import numpy as np
import tensorflow as tf

raw = tf.raw_ops
SIZES = [
    0.75,
    0,
    1e-40,
    2e-38,
    1e-20,
    1e-7,
    1e-3,
    0.5,
    1,
    2,
    2.5,
    3.5,
    7,
    16,
    20,
    87,
    104,
    1e10,
    3e38,
    np.inf,
]
FLOATS = [0.75, np.nan, *SIZES[1:], *(-size for size in np.array(SIZES, float))]
INTEGERS = [5, 0, 1, 2, 7, 2**24 + 1, 2**31 - 1, -1, -2, -7, -(2**31) + 1]
EDGES = {
    "float32": FLOATS,
    "float64": [*FLOATS, 1e-310, 1e300, -1e300, 700, -700, 1 + 1e-12],
    "int32": INTEGERS,
    "int64": [*INTEGERS, 2**53 + 1, 2**63 - 1, -(2**53) - 1],
    "uint8": [5, 0, 1, 200, 255],
    "bool": [True, False],
}
# For each op: pairs of a function, and of what gives its argument lists for an element type
CASES = {}


def add(ops, function, arguments):
    for op in ops.split():
        CASES.setdefault(op, []).append((function, arguments))


def each_value(count):
    # Long enough for a vector kernel, and for the plain loop that finishes after it
    return lambda dtype: (
        [np.full((1, 19), value, dtype) for value in values]
        for values in itertools.product(EDGES[dtype], repeat=count)
    )


def planted(*shapes):
    """Ordinary arrays; then with each edge value in the first: at either end, within, and throughout."""

    def arguments(dtype):
        random = np.random.default_rng(0)
        first, *rest = [random.uniform(1, 4, shape).astype(dtype) for shape in shapes]
        yield [first, *rest]
        for value, place in itertools.product(EDGES[dtype], [0, first.size // 2, -1, slice(None)]):
            changed = first.copy()
            changed.reshape(-1)[place] = value
            yield [changed, *rest]

    return arguments


def with_indices(shape, *indices):
    return lambda dtype: (
        [np.arange(np.prod(shape)).reshape(shape).astype(dtype), np.int32(each)] for each in indices
    )


def like(x, shape):
    return tf.constant(np.random.default_rng(1).uniform(0.1, 1, shape), x.dtype)


def each_op(ops, call, arguments):
    for op in ops.split():
        add(op, lambda *x, op=op: call(getattr(raw, op), *x), arguments)


each_op(
    "Elu LeakyRelu Relu Relu6 Selu Softplus Softsign", lambda op, x: op(features=x), each_value(1)
)
each_op(
    """Abs Atan Ceil Cos Erf Erfc Exp Expm1 Floor IsFinite IsInf IsNan Log Log1p LogicalNot Neg OnesLike
    Reciprocal Round Rsqrt Sigmoid Sign Sin Sqrt Square Tanh ZerosLike""",
    lambda op, x: op(x=x),
    each_value(1),
)
each_op(
    """Add AddV2 DivNoNan Equal FloorDiv FloorMod Greater GreaterEqual Less LessEqual LogicalAnd LogicalOr
    Maximum Minimum Mul NotEqual Pow RealDiv SquaredDifference Sub""",
    lambda op, x, y: op(x=x, y=y),
    each_value(2),
)
CHOICE = [[True, False] * 9 + [True]]
add("AddN", lambda x, y: tf.add_n([x, y]), each_value(2))
add("Select", lambda x, y: raw.Select(condition=CHOICE, x=x, y=y), each_value(2))
add("SelectV2", lambda x, y: raw.SelectV2(condition=CHOICE[0], t=x, e=y), each_value(2))
add("CheckNumerics", lambda x: tf.debugging.check_numerics(x, "bad"), each_value(1))
for target in EDGES:
    add("Cast", lambda x, target=target: raw.Cast(x=x, DstT=target), each_value(1))

rows = planted((2, 19))
each_op("All Any Max Mean Min Prod Sum", lambda op, x: op(input=x, axis=[1]), rows)
each_op("ArgMax ArgMin", lambda op, x: op(input=x, dimension=1), rows)
each_op("LogSoftmax Softmax", lambda op, x: op(logits=x), rows)
add("Cumsum", lambda x: tf.cumsum(x, 1), rows)
add("BiasAdd", lambda x: tf.nn.bias_add(x, like(x, 19)), rows)
add("MatMul", lambda x: x @ like(x, (19, 3)), rows)
add("BatchMatMulV2", lambda x, y: x @ y, planted((2, 3, 4), (2, 4, 5)))
add("Einsum", lambda x: tf.einsum("abc,cde->abde", x, like(x, (4, 2, 3))), planted((2, 3, 4)))

image, volume = planted((1, 6, 5, 2)), planted((1, 4, 3, 3, 2))
for window in (
    {"padding": "SAME", "strides": [1, 2, 2, 1]},
    {"padding": "VALID", "strides": [1] * 4},
):
    add("Conv2D", lambda x, w=window: tf.nn.conv2d(x, like(x, (2, 3, 2, 3)), **w), image)
    add(
        "DepthwiseConv2dNative",
        lambda x, w=window: tf.nn.depthwise_conv2d(x, like(x, (2, 3, 2, 2)), **w),
        image,
    )
    add("MaxPool", lambda x, w=window: tf.nn.max_pool2d(x, [3, 2], **w), image)
    add("AvgPool", lambda x, w=window: tf.nn.avg_pool2d(x, [3, 2], **w), image)
add(
    "Conv2DBackpropInput",
    lambda x: tf.nn.conv2d_transpose(x, like(x, (3, 3, 3, 2)), [1, 12, 10, 3], 2),
    image,
)
add("Conv3D", lambda x: tf.nn.conv3d(x, like(x, (2, 2, 2, 2, 3)), [1] * 5, "SAME"), volume)
add("MaxPool3D", lambda x: tf.nn.max_pool3d(x, 2, 2, "SAME"), volume)
add("AvgPool3D", lambda x: tf.nn.avg_pool3d(x, 2, 2, "SAME"), volume)
each_op(
    "FusedBatchNorm FusedBatchNormV3",
    lambda op, x: op(
        x=x, **dict.fromkeys(["scale", "offset", "mean", "variance"], like(x, 2)), is_training=False
    )[0],
    image,
)
add("ResizeNearestNeighbor", lambda x: tf.image.resize(x, [12, 7], "nearest"), image)
add("ResizeBilinear", lambda x: tf.image.resize(x, [12, 7]), image)
# Each engine fuses these, and may then treat NaN differently.
add("Relu", lambda x: tf.nn.relu(tf.nn.bias_add(x @ like(x, (19, 3)), like(x, 3))), rows)
for activation in (tf.nn.relu, tf.nn.relu6):
    add(
        "Conv2D",
        lambda x, f=activation: f(
            tf.nn.bias_add(tf.nn.conv2d(x, like(x, (2, 2, 2, 16)), 1, "SAME"), like(x, 16))
        ),
        image,
    )
add(
    "Less",
    lambda x: (
        tf.nn.relu(tf.nn.bias_add(x @ like(x, (19, 3)), like(x, 3))) < 1
        if x.dtype.is_floating
        else x < 1
    ),
    rows,
)
add("Log", lambda x: tf.math.log(tf.sigmoid(-tf.abs(x))), each_value(1))

PADDING = [[0, 0], [1, 2], [0, 1], [0, 0]]
for op, function in {
    "Identity": tf.identity,
    "IdentityN": lambda x: tf.identity_n([x, x])[1],
    "StopGradient": tf.stop_gradient,
    "Const": lambda x: tf.concat([x, tf.ones([1, 6, 5, 2], x.dtype)], 0),
    "Reshape": lambda x: tf.reshape(x, [-1, 15]),
    "ExpandDims": lambda x: tf.expand_dims(x, -2),
    "Squeeze": lambda x: tf.squeeze(x, 0),
    "Transpose": lambda x: tf.transpose(x, [3, 1, 0, 2]),
    "ConcatV2": lambda x: tf.concat([x, x], -1),
    "Pack": lambda x: tf.stack([x, x], 2),
    "Unpack": lambda x: tf.unstack(x, axis=-1)[1],
    "Split": lambda x: tf.split(x, 3, 1)[1],
    "SplitV": lambda x: tf.split(x, [1, -1], 2)[1],
    "Tile": lambda x: tf.tile(x, [2, 1, 3, 1]),
    "Pad": lambda x: tf.pad(x, PADDING),
    "PadV2": lambda x: tf.pad(x, PADDING, constant_values=3),
    "MirrorPad": lambda x: tf.pad(x, PADDING, "REFLECT"),
    "ReverseV2": lambda x: tf.reverse(x, [1, 3]),
    "Slice": lambda x: tf.slice(x, [0, 1, 2, 0], [-1, 2, 3, 1]),
    "StridedSlice": lambda x: x[..., ::-2, -1, None, 1:9],
    "BroadcastTo": lambda x: tf.broadcast_to(x, [3, 6, 5, 2]),
    "SpaceToBatchND": lambda x: tf.space_to_batch(x, [2, 2], [[0, 0], [0, 1]]),
    "BatchToSpaceND": lambda x: tf.batch_to_space(
        tf.tile(x, [4, 1, 1, 1]), [2, 2], [[0, 0], [0, 1]]
    ),
    "Shape": lambda x: raw.Shape(input=x),
    "Size": lambda x: raw.Size(input=x),
    "Rank": lambda x: raw.Rank(input=x),
    "Fill": lambda x: tf.fill(raw.Shape(input=x), x[0, 0, 0, 0]),
    "Range": lambda x: tf.range(raw.Shape(input=x, out_type=x.dtype)[1], -3, -2),
}.items():
    add(op, function, image)

indices = with_indices((4, 3), [2, 0], [3, 0], [4, 1], [-1, 0], [-5, 0], [2**31 - 1, 0])
add("GatherV2", lambda x, k: tf.gather(x, k), indices)
add("GatherV2", lambda x, k: tf.gather(x, k, axis=-1), indices)
add("GatherV2", lambda x, k: tf.gather(x[:2], k, axis=1, batch_dims=1), indices)
add("Pow", lambda x: x**0.5, each_value(1))
add("OneHot", lambda x, k: x[0, 1] * tf.one_hot(k, 4), indices)


def asserting(x):
    with tf.control_dependencies([raw.Assert(condition=tf.reduce_all(x), data=[x])]):
        return tf.identity(x)


def looping(x):
    """A loop over steps, as Keras builds it."""
    count = x.shape[0]
    steps = tf.TensorArray(x.dtype, count).unstack(x)

    def step(k, state, results):
        new = tf.sigmoid(state + steps.read(k)) if x.dtype.is_floating else steps.read(k)
        return k + 1, new, results.write(k, state)

    start = 0, x[0], tf.TensorArray(x.dtype, count)
    return tf.while_loop(lambda k, *_: k < count, step, start, maximum_iterations=count)[2].stack()


add("Assert", asserting, each_value(1))
add(
    "If StatelessIf",
    lambda x: tf.cond(tf.cast(x[0, 0], "float32") > 0, lambda: x, lambda: x[::-1]),
    rows,
)
add(
    """StatelessWhile While TensorListFromTensor TensorListGetItem TensorListReserve TensorListSetItem
    TensorListStack""",
    looping,
    planted((3, 2, 4)),
)
