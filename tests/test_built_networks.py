"""Differentiating and saving graphs that users build."""

import numpy as np
import pytest
from support import X, Y, octave, refused

import pytf
from pytf.graph.gradients import KNOWN_TO_C

pytestmark = pytest.mark.usefixtures("quick_converters")
A, B = np.random.default_rng(0).uniform(0.5, 2, (2, 2, 2))


def by_python(tf, graph, y, xs, values):
    with tf.Graph().as_default() as copy, tf.compat.v1.Session() as session:
        tf.graph_util.import_graph_def(
            tf.compat.v1.GraphDef.FromString(graph.to_graph_def()), name=""
        )
        y, *xs = (copy.get_operation_by_name(op.name).outputs[0] for op in (y, *xs))
        slopes = list(map(tf.convert_to_tensor, tf.gradients(y, xs)))
        return session.run(slopes, dict(zip(xs, values, strict=True)))


def further_inputs(op):
    """Arrays become inputs of the graph, and lists stay plain numbers."""
    if op in ("Add", "AddV2", "Mul", "RealDiv", "SquaredDifference", "Sub", "BiasAdd"):
        return [B[0]]
    return {
        "MatMul": [B], "Mean": [[1]], "Sum": [[-1]], "Reshape": [[4]], "GatherV2": [[1, 1, 0], 1],
        "Transpose": [[1, 0]], "Tile": [[2, 1]], "Max": [[0]], "Prod": [[0]], "Cumsum": [1],
        "Slice": [[0, 1], [2, 1]], "StridedSlice": [[0], [1], [1]], "Pad": [[[1, 0], [0, 1]]],
        "SparseSoftmaxCrossEntropyWithLogits": [[0, 1]], "Pow": [B], "ExpandDims": [0],
    }.get(op, [])  # fmt: skip


OTHERS = """GatherV2 Transpose Tile Max Prod Cumsum Slice StridedSlice Pad Pow ExpandDims Softplus
    SparseSoftmaxCrossEntropyWithLogits MatrixInverse"""


@pytest.mark.parametrize("op", [*sorted(KNOWN_TO_C - {"AddN", "ReadVariableOp"}), *OTHERS.split()])
def test_a_gradient_agrees_with_pythons(tf, graph, op):
    values = [A, *(each for each in further_inputs(op) if isinstance(each, np.ndarray))]
    xs = [graph.op("Placeholder", dtype="float64") for _ in values]
    y = graph.op("Sin", graph.op(op, xs + further_inputs(op)[len(xs) - 1 :]))
    expected = by_python(tf, graph, y, xs, values)
    slopes = pytf.TF_Session(graph).run(xs, values, graph.add_gradients(y, xs))
    for actual, right in zip(slopes, expected, strict=True):
        np.testing.assert_allclose(actual, right, 1e-12)


def test_a_gradient_of_a_gradient(graph):
    x, session = graph.op("Placeholder", dtype="float64"), pytf.TF_Session(graph)
    first = graph.add_gradients(graph.op("AddV2", [graph.op("Tanh", x), graph.op("Sin", x)]), x)
    second = graph.add_gradients(first, x)
    right = -2 * np.tanh(A) / np.cosh(A) ** 2 - np.sin(A)
    np.testing.assert_allclose(session.run(x, A, second), right)
    assert session.run(x, 0.0, graph.add_gradients(second, x)) == pytest.approx(-3)
    with refused("no gradient flows.*op Round"):
        graph.add_gradients(graph.op("Round", x), x)


def test_through_functions_and_loops(session, load):
    slopes = session.graph.add_gradients(Y, [X, "scale"])
    assert [a.tolist() for a in session.run(X, [[5, 6, 7]], slopes)] == [[[2, 3, 4]], [5, 6, 7]]
    model, x = load("lstm"), np.ones((1, 4, 3))
    slope = model.session.graph.add_gradients(model.output_names[0], model.input_names[0])
    np.testing.assert_allclose(
        model.session.run(model.input_names[0], x, slope), model.gradient(x)[0], 1e-5
    )
    assert model.predict(x).shape == (1, 2)


@pytest.mark.parametrize("kind", ["VarHandleOp", "VariableV2"])
def test_a_saved_session_opens_everywhere(tf, graph, tmp_path, kind):
    x = graph.op("Placeholder", dtype="float64", shape=[None, 2], name="x")
    w = graph.op(kind, dtype="float64", shape=[2, 2], name="w")
    graph.op(kind, dtype="float64", shape=[], name="unused")
    read = graph.op("ReadVariableOp", w, dtype="float64") if kind == "VarHandleOp" else w
    hidden = graph.op("MatMul", [x, read], name="hidden")
    y, session = graph.op("Tanh", hidden, name="y"), pytf.TF_Session(graph)
    with refused("variable 'w' has no value"):
        session.save(tmp_path, x, y)
    with refused("also need 'x'"):
        session.save(tmp_path, [], y)
    session.set_variable("w", B)
    session.save(tmp_path, {"signal": x}, [y, hidden])
    model = pytf.TFModel(tmp_path)
    stock = tf.saved_model.load(tmp_path).signatures["serving_default"](signal=tf.constant(A))
    for results in (model.predict(A), (stock["y"], stock["hidden"])):
        np.testing.assert_allclose(results, [np.tanh(A @ B), A @ B])
    assert model.fit(A, {"hidden": A}, epochs=2).loss[1] < np.mean((A @ B - A) ** 2)
    with refused("exists.*Overwrite"):
        session.save(tmp_path, x, y)
    session.save(tmp_path, hidden, y, overwrite=True)
    np.testing.assert_allclose(pytf.TFModel(tmp_path).predict(A), np.tanh(A))


def test_a_saved_session_keeps_its_tables(tf, load, tmp_path):
    model = load("vocabulary")
    model.session.save(tmp_path, {"x": model.input_names[0]}, {"y": model.output_names[0]})
    assert pytf.TFModel(tmp_path).predict(["cat"]) == 2
    loaded = tf.saved_model.load(tmp_path)
    assert loaded.signatures["serving_default"](x=tf.constant(["cat"]))["y"] == 2


def test_several_outputs_and_saving_from_octave(tmp_path):
    code = """
      graph = TF_Graph ();
      x = graph.op ("Placeholder", {}, "dtype", "double", "shape", [-1 2]);
      y = graph.op ("GatherV2", {graph.op("Square", {x}), [1 1], 1});
      sess = TF_Session (graph);
      [a, b] = sess.run (x, [2 3], {y, graph.addGradients(y, x)});
      assert ({a, b}, {[9 9], [0 12]});
      sess.save ("net", struct ("signal", x), struct ("squares", y));
      assert (TFModel ("net").predict (struct ("signal", [2 3])).squares, [9 9]);
    """
    octave(code, tmp_path)


def test_a_saved_gradient_opens_in_tensorflow(tf, graph, tmp_path):
    x = graph.op("Placeholder", dtype="float32", name="x")
    slope = graph.add_gradients(graph.op("Softplus", x), x)
    pytf.TF_Session(graph).save(tmp_path, x, {"slope": slope})
    loaded = tf.saved_model.load(tmp_path)
    assert loaded.signatures["serving_default"](x=tf.constant(0.0))["slope"] == 0.5
