"""A layer's name gives that layer's output, or an error that says why it cannot."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from support import refused

import pytf

pytestmark = pytest.mark.usefixtures("quick_converters")
random = np.random.default_rng(0)


def opened(stock, path):
    stock.save(path) if path.suffix else stock.export(str(path))
    return pytf.TFModel(path)


@pytest.mark.parametrize("name", ["model.keras", "model.h5", "exported"])
def test_a_layer_that_is_called_twice(any_keras, tmp_path, name):
    x = any_keras.Input([2])
    shared = any_keras.layers.Dense(2, name="dense")
    first, second = shared(x), shared(any_keras.layers.Activation("tanh")(x))
    other = any_keras.layers.Dense(2, name="dense_1")(any_keras.layers.Subtract()([first, second]))
    model, given = opened(any_keras.Model(x, other), tmp_path / name), random.random((3, 2), "f")
    expected = any_keras.Model(x, [other, first, second])(given)
    np.testing.assert_allclose(model.activations(given, "dense_1"), expected[0], atol=1e-6)
    np.testing.assert_allclose(model.activations(given, "dense_1/BiasAdd"), expected[0], atol=1e-6)
    with refused("'dense' is ambiguous"):
        model.activations(given, "dense")
    if name != "exported":
        np.testing.assert_allclose(
            model.activations(given, ["dense#1", "dense#2"]), expected[1:], atol=1e-6
        )
    assert len(model.activations(given, model.layers())) >= 3


@pytest.mark.parametrize("name", ["model.keras", "exported"])
def test_a_layer_with_a_mask_or_states_gives_its_first_result(any_keras, tmp_path, name):
    layers, x = any_keras.layers, any_keras.Input([4, 3])
    masked = layers.Masking(name="masking")(x)
    results = layers.LSTM(2, return_sequences=True, return_state=True, name="lstm")(masked)
    model, given = (
        opened(any_keras.Model(x, results), tmp_path / name),
        random.random((2, 4, 3), "f"),
    )
    given[0, -1] = 0
    expected = any_keras.Model(x, [masked, results[0]])(given)
    for actual, right in zip(model.activations(given, ["masking", "lstm"]), expected, strict=True):
        np.testing.assert_allclose(actual, right, atol=1e-6)


def test_a_gradient_ignores_unrelated_operations_with_its_own_names(tf, tmp_path):
    with tf.Graph().as_default() as graph:
        tf.constant(5.0, shape=[1, 3], name="ones_like")
        tf.constant(5.0, name="ones_like/Const")
        tf.identity(2 * tf.compat.v1.placeholder("float32", [1, 3], "x"), "y")
    (tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    assert pytf.TFModel(tmp_path / "graph.pb").gradient([1, 2, 3])[0].tolist() == [2, 2, 2]


def test_the_gradient_for_a_dense_input_after_a_sparse_one(tf, tmp_path):
    function = tf.function(lambda s, x: tf.sparse.sparse_dense_matmul(s, tf.ones([4, 2])) * x)
    specs = {"s": tf.SparseTensorSpec([None, 4], tf.float32), "x": tf.TensorSpec([None, 2])}
    tf.saved_model.save(tf.Module(), tmp_path, signatures=function.get_concrete_function(**specs))
    model, s = pytf.TFModel(tmp_path), scipy.sparse.csr_array([[1.0, 0, 2, 0]])
    assert model.gradient(s, [[1, 1]])[0].tolist() == [[3, 3]]
    assert model.gradient(s, [[1], [1]], input="x", format={"x": "CB"})[0].tolist() == [[3], [3]]
    assert model.jacobian(s, [[1, 1]]).tolist() == [[[3, 0], [0, 3]]]


def test_what_is_made_at_first_use_can_be_asked_for_by_many_threads():
    x, start = np.ones((4, 3)), threading.Barrier(8)

    def everything(model):
        start.wait()
        return [
            model.activations(x, "scaled")[0],
            model.gradient(x)[0][0],
            model.session.get_variable("scale"),
            model.predict(x, batch_size=2)[0] - 1,
        ]

    with ThreadPoolExecutor(8) as pool:
        for _ in range(20):
            results = list(pool.map(everything, [pytf.TFModel(pytf.sample_model())] * 8))
            assert (np.array(results) == [2, 3, 4]).all()


def test_closing_a_models_session_leaves_the_model_whole():
    model = pytf.TFModel(pytf.sample_model())
    with model.session as session:
        session.set_variable("offset", [0, 0, 0])
    assert model.predict([1, 1, 1]).tolist() == [model.session.get_variable("scale").tolist()]
    assert model.activations([1, 1, 1], "shifted").tolist() == [[2, 3, 4]]


def test_a_layer_with_a_slash_in_its_name(tf_keras, tmp_path):
    stock = tf_keras.Sequential([tf_keras.Input([2]), tf_keras.layers.Dense(2, name="block/dense")])
    model = opened(stock, tmp_path / "model.h5")
    for result in model.activations([1, 2], [*model.layers(), "block/dense/BiasAdd"]):
        np.testing.assert_array_equal(result, model.predict([1, 2]))
