import inspect
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import octave, refused

import pytf

random = np.random.default_rng(0)
A, B = random.uniform(0.1, 0.9, (2, 3, 4)).astype("float32")
SQUARE = (A @ A.T + np.eye(3)).astype("float64")
WHOLE, OTHER = random.integers(1, 9, (2, 3, 4)).astype("int32")
IMAGE = random.normal(size=(1, 4, 4, 2)).astype("float32")
WORDS = np.array([b"Ab c", b" 12", b"\xc3\xa9"], object)
WINDOW = {"strides": [1, 1, 1, 1], "padding": "SAME"}


def ints(*values):
    return np.int32(values if len(values) > 1 else values[0])


def cases(names, *inputs, **attributes):
    return [pytest.param(name, inputs, attributes, id=name) for name in names.split()]


OPS = [
    *cases("Abs Acos Asin Atan Ceil Cos Cosh Digamma Elu Erf Exp Expm1 Floor IsNan Lgamma Log Log1p LogSoftmax "
           "Neg Rank Reciprocal Relu Rsqrt Selu Shape Sigmoid Sign Sin Size Softmax Softplus Sqrt Square Tanh ZerosLike", A),
    *cases("AddV2 Atan2 Complex Greater Igamma LessEqual Maximum Mul Pow RealDiv SquaredDifference Sub Xlogy", A, B),
    *cases("BitwiseAnd BitwiseXor Equal FloorDiv FloorMod LeftShift Minimum", WHOLE, OTHER),
    *cases("ArgMax ArgMin Cumprod Cumsum ExpandDims Max Mean Min Prod Sum", A, ints(1)),
    *cases("Cholesky MatrixDeterminant MatrixDiagPart MatrixInverse Qr SelfAdjointEigV2 Svd", SQUARE),
    *cases("EncodeBase64 StringLength StringLower StringStrip StringUpper", WORDS),
    *cases("FFT IFFT2D Conj", A.astype("complex64")),
    *cases("LogicalNot Where", A > 0.5),
    *cases("AddN Pack ShapeN", [A, B]),
    *cases("IdentityN", [A, WHOLE, WORDS]),
    *cases("Reshape Tile", A, ints(4, 3)),
    *cases("AvgPool MaxPool", IMAGE, ksize=[1, 2, 2, 1], **WINDOW),
    *cases("Conv2D DepthwiseConv2dNative", IMAGE, IMAGE.reshape(2, 2, 2, 4), **WINDOW),
    *cases("MatMul", A, B, transpose_a=True),
    *cases("Cast", A, DstT="float16"),
    *cases("ConcatV2", [A, B], ints(1)),
    *cases("Split", ints(1), A, num_split=2),
    *cases("Unpack", A, num=3),
    *cases("TopKV2", A, ints(2)),
    *cases("Unique", WHOLE.ravel()),
    *cases("OneHot", WHOLE, ints(9), np.float32(1), np.float32(0)),
    *cases("Bucketize", A, boundaries=[0.3, 0.6]),
    *cases("Einsum", [A, B], equation="ij,kj->ik"),
    *cases("EnsureShape", A, shape=[None, 4]),
    *cases("StringSplitV2", WORDS, b" "),
    *cases("StringJoin", [WORDS, WORDS], separator="-"),
    *cases("StatelessRandomUniform", ints(2, 2), ints(1, 2), dtype="float64"),
    *cases("DynamicPartition", A, ints(0, 1, 0), num_partitions=2),
    *cases("SelectV2", A > 0.5, A, B),
    *cases("Range", ints(1), ints(9), ints(3)),
]  # fmt: skip


def test_the_table_is_large():
    assert len({case.id for case in OPS}) >= 100


@pytest.mark.parametrize(("name", "inputs", "attributes"), OPS)
def test_eager_and_graph_ops_agree_with_raw_ops(tf, graph, name, inputs, attributes):
    raw = getattr(tf.raw_ops, name)
    expected = tf.nest.flatten(
        raw(**dict(zip(inspect.signature(raw).parameters, inputs, strict=False)), **attributes)
    )
    eager = pytf.TF_Op(name, **attributes)(*inputs)
    operation = graph.op(name, inputs, **attributes)
    built = pytf.TF_Session(graph).run([], [], [output.name for output in operation.outputs])
    for results in (eager if isinstance(eager, list) else [eager], built):
        for result, right in zip(results, expected, strict=True):
            assert (result.dtype, result.shape) == (right.dtype.as_numpy_dtype, right.shape)
            if result.dtype.kind in "fc":
                np.testing.assert_allclose(result, right, rtol=1e-5, atol=1e-6)
            else:
                assert result.tolist() == np.asarray(right.numpy(), result.dtype).tolist()


def test_an_op_is_reusable_across_types_and_lengths():
    add = pytf.TF_Op("AddN", device="/device:CPU:0")
    assert add([np.int8(1), 2]).dtype == np.int8
    assert add([0.5, 1, 2]) == 3.5
    with refused("takes 2 inputs"):
        pytf.TF_Op("Sub")(1)
    with refused("needs a value for DstT"):
        pytf.TF_Op("Cast")(1)
    with refused("CPU:9"):
        pytf.TF_Op("Neg", device="CPU:9")(1.0)
    assert "transpose_a  bool  default False" in pytf.TF_Op("MatMul").help()


def test_tensors_and_resources_stay_in_the_core():
    kept = pytf.TF_Op("Neg")(pytf.TF_Op("Neg")(pytf.TF_Tensor([1, 2])))
    assert kept.value().tolist() == [1, 2]
    variable = pytf.TF_Op("VarHandleOp", dtype="int64", shape=[2], shared_name="kept")()
    pytf.TF_Op("AssignVariableOp")(variable, kept)
    assert pytf.TF_Op("ReadVariableOp", dtype="int64")(variable).value().tolist() == [1, 2]
    with refused("no form as an array"):
        variable.value()


def test_a_reused_function_name_means_its_latest_body():
    for op_type, expected in {"Neg": -3, "Square": 9}.items():
        graph = pytf.TF_Graph()
        x = graph.op("Placeholder", dtype="float64")
        graph.to_function("body", x, graph.op(op_type, x))
        assert pytf.TF_Op("PartitionedCall", f="body", Tout="float64")([3.0]) == [expected]


def batcher(graph, eager, name, **attributes):
    """Each row comes back as (row + captured, the size of the batch that it ran in)."""
    x, captured = (graph.op("Placeholder", dtype="int32") for _ in range(2))
    size = graph.op("Fill", [graph.op("Shape", x), graph.op("Size", x)])
    function = graph.to_function(name, [x, captured], [graph.op("AddV2", [x, captured]), size])
    attributes |= {
        "f": function,
        "num_batch_threads": 1,
        "Tout": ["int32", "int32"],
        "container": "",
        "shared_name": name,
        "batching_queue": "q",
    }
    if eager:
        op = pytf.TF_Op("BatchFunction", **attributes)
        return lambda rows: op.call([np.int32(rows)], [np.int32(100)])
    call = graph.op("BatchFunction", [[x], [np.int32(100)]], **attributes)
    return pytf.TF_Session(graph).make_callable(feed=x, fetch=[call, f"{call.name}:1"])


@pytest.mark.parametrize("eager", [True, False])
def test_concurrent_calls_merge_into_one_batch(graph, eager):
    call = batcher(
        graph,
        eager,
        "merged",
        max_batch_size=8,
        batch_timeout_micros=60_000_000,
        allowed_batch_sizes=[4, 8],
    )
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(call, [[k, -k] for k in range(4)]))
    assert np.array(results).tolist() == [[[100 + k, 100 - k], [8, 8]] for k in range(4)]


@pytest.mark.parametrize("eager", [True, False])
def test_large_batches_split_and_a_full_queue_is_an_error(graph, eager):
    call = batcher(
        graph, eager, "split", max_batch_size=64, batch_timeout_micros=1000, allowed_batch_sizes=[2],
        max_enqueued_batches=2, enable_large_batch_splitting=True,
    )  # fmt: skip
    assert np.array(call([1, 2, 3, 4])).tolist() == [[101, 102, 103, 104], [2] * 4]
    with refused("queue.*full", pytf.UnavailableError):
        call(np.arange(60))


def test_the_same_from_octave():
    octave("""
      assert (TF_Op ("MatMul", "transpose_a", true).call ([1 2; 3 4], [5; 6]), [23; 34]);
      assert (TF_Op ("Reshape").call (int8 (1:6), [2 3]), int8 ([1 2 3; 4 5 6]));
      assert (TF_Op ("Mul", "Device", "CPU:0").call (2, single ([1 2])), single ([2 4]));
      assert (TF_Op ("Split", "num_split", 2).call (0, 1:4), {[1 2], [3 4]});
      kept = TF_Op ("Split", "num_split", 2).call (0, TF_Tensor (1:4));
      assert (TF_Op ("AddN").call (kept).value (), [4 6]);
      assert (strfind (help (TF_Op ("MatMul")), "product = MatMul (a, b)"), 1);

      graph = TF_Graph ();
      x = graph.op ("Placeholder", {}, "dtype", "double");
      k = graph.op ("Placeholder", {}, "dtype", "double");
      f = graph.toFunction ("scale", {x, k}, graph.op ("Mul", {x, k}));
      op = TF_Op ("BatchFunction", "f", f, "num_batch_threads", 1, "max_batch_size", 4, "batch_timeout_micros", 100,
                  "allowed_batch_sizes", [2 4], "Tout", {"double"});
      assert (op.call ({[1 2 3]}, {10}), [10 20 30]);
    """)
