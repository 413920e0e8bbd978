"""Second derivatives, derivatives for layers and weights, and double precision."""

import pickle

import numpy as np
import pytest
from support import octave, refused

import pytf

pytestmark = pytest.mark.usefixtures("quick_converters")
random = np.random.default_rng(0)


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-5)


def tapes(tf, function, x):
    """The Jacobian and the Hessian, by nested tapes."""
    x, options = tf.constant(x), {"experimental_use_pfor": False, "unconnected_gradients": "zero"}
    with tf.GradientTape(persistent=True) as outer:
        outer.watch(x)
        with tf.GradientTape(persistent=True) as inner:
            inner.watch(x)
            y = function(x)
        jacobian = inner.batch_jacobian(y, x, **options)
    return jacobian, outer.batch_jacobian(jacobian, x, **options)


@pytest.mark.parametrize(
    ("name", "shape"), [("dense", [3]), ("conv", [6, 5, 2]), ("lstm", [4, 3]), ("linear", [3])]
)
def test_hessians_agree_with_nested_tapes(tf, zoo, load, name, shape):
    import keras

    x = random.normal(size=(3, *shape)).astype("float32")
    jacobian, hessian = tapes(tf, keras.models.load_model(zoo / f"{name}.keras"), x)
    for model in (load(name), load(f"{name}.keras", precision="double")):
        close(model.hessian(x), hessian)
        close(model.hessian(x, batch_size=2), hessian)
        ours, y = model.jacobian(x, batch_size=2, with_output=True)
        close(ours, jacobian)
        close(y, model.predict(x))


@pytest.mark.parametrize("rows", [None, 1])
@pytest.mark.parametrize("widths", [(2, 3000), (3000, 2)])
def test_wide_jacobians(tf, saved, rows, widths):
    w = random.normal(size=widths).astype("float32") / 50
    model = pytf.TFModel(saved(lambda x: tf.sin(x @ w), tf.TensorSpec([rows, widths[0]])))
    for count in {1, rows or 5, rows or 0}:
        x = random.normal(size=(count, widths[0]))
        close(model.jacobian(x), np.cos(x @ w)[:, :, None] * w.T)


def test_a_model_that_counts_its_rows_is_right_after_a_call_at_zero(tf, saved):
    spec = tf.TensorSpec([None, 4])
    model = pytf.TFModel(saved(lambda x: x**2 / tf.cast(tf.shape(x)[0], "float32"), spec))
    for rows in (1, 12):
        model.jacobian(np.zeros((rows, 4)))
        close(model.jacobian(np.ones((rows, 4))), [2 / rows * np.eye(4)] * rows)


def test_one_sample_of_a_model_that_looks_at_its_batch(tf, saved):
    for function, slope in [
        (lambda x: x - 1e-5 * tf.reduce_mean(x, 0) - x / 2, 0.5 - 1e-5),
        (lambda x: x / tf.cast(tf.shape(x)[0], "float32"), 1),
        (lambda x: tf.cumsum(x), 1),
    ]:
        model = pytf.TFModel(saved(function, tf.TensorSpec([None, 3])))
        np.testing.assert_allclose(model.jacobian([1, 2, 3])[0], slope * np.eye(3), 1e-6)
    model = pytf.TFModel(
        saved(lambda x: x + tf.nn.relu(tf.reduce_mean(x)), tf.TensorSpec([None, 3]))
    )
    close(model.jacobian(-np.ones((2, 3))), [np.eye(3)] * 2)
    with refused("mixes the samples"):
        model.jacobian(np.ones((2, 3)))


@pytest.mark.parametrize("name", ["dense", "dense.keras", "dense_broken"])
def test_layers_and_weights_as_ends(tf, zoo, load, name):
    import keras

    made, model = keras.models.load_model(zoo / "dense.keras"), load(name)
    x, weights = tf.constant(random.normal(size=(5, 3)), "float32"), random.normal(size=(5, 2))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        hidden = made.layers[0](x)
        y = made.layers[3](normal := made.layers[2](hidden))
        total = tf.reduce_sum(y * weights.astype("float32"))
    expected = tape.gradient(total, [x, hidden, made.layers[0].kernel.value])
    for size in (None, 2):
        names = ["x" if name != "dense_broken" else "inputs", "hidden", "hidden/kernel"]
        slopes, output = model.gradient(x, input=names, weights=weights, batch_size=size)
        for actual, right in zip([*slopes, output], [*expected, y], strict=True):
            close(actual, right)
        close(model.activations(x, "hidden", batch_size=size), hidden)
    close(
        model.jacobian(x, input="hidden", output="norm"),
        tape.batch_jacobian(normal, hidden, experimental_use_pfor=False),
    )
    with refused("no input, layer or variable 'hiden'"):
        model.gradient(x, input="hiden")
    with refused("could mean .*hidden/kernel"):
        model.gradient(x, input="kernel")
    with refused("does not depend smoothly on 'last'"):
        model.gradient(x, input="last", output="hidden")
    with refused("has no rows"):
        model.jacobian(x, input="hidden/kernel")


def test_an_input_that_all_rows_share(tf, saved):
    model = pytf.TFModel(saved(lambda x, k: k * x**2, tf.TensorSpec([None, 2]), tf.TensorSpec([])))
    x = random.normal(size=(7, 2))
    (for_x, for_k), _ = model.gradient(x, 3, input=["x", "k"], batch_size=2)
    close(for_x, 6 * x)
    close(for_k, np.sum(x**2))
    close(model.hessian(x, 3, input="x")[:, 1, 1, 1], [6] * 7)


def test_no_second_derivative_says_so(tf, saved):
    def pooled(x):
        return tf.nn.local_response_normalization(x)

    model = pytf.TFModel(saved(pooled, tf.TensorSpec([None, 1, 1, 2])))
    assert model.jacobian(np.ones((1, 1, 1, 2))).any()
    with refused("no second derivative: the op LRNGrad"):
        model.hessian(np.ones((1, 1, 1, 2)))


@pytest.mark.parametrize(
    "name", ["dense", "dense.h5", "conv", "lstm", "keras2.h5", "tf1", "line.pb", "custom_gradient"]
)
def test_finite_differences_work_in_double_precision(load, name):
    single, model = load(name), load(name, precision="double")
    assert {port.type for port in (*model.inputs, *model.outputs)} == {"TF_DOUBLE"}
    x, step = random.normal(size=(2, 2, *model.inputs[0].shape[1:]))
    close(model.predict(x), single.predict(x))
    close(model.gradient(x)[0], single.gradient(x)[0])
    if name != "custom_gradient":
        change = np.sum(model.predict(x + 1e-6 * step) - model.predict(x - 1e-6 * step)) / 2e-6
        assert change == pytest.approx(np.vdot(model.gradient(x)[0], step), rel=1e-7)
    assert pickle.loads(pickle.dumps(model)).predict(x).tolist() == model.predict(x).tolist()


def test_double_precision_follows_the_weights_and_the_state(load, tf_keras):
    model = pytf.TFModel(pytf.sample_model(), precision="double")
    model.fit([1, 2, 3], [0, 0, 0])
    model.session.set_variable("scale", [1, 1, 1])
    assert model.activations([1e-12 + 1] * 3, "scaled")[0, 0] == 1e-12 + 1
    counter = load("counter", precision="double")
    assert [counter.predict(2), counter.predict(2)] == [2, 4]
    counter.reset_state()
    assert counter.predict(1) == 1
    layers = tf_keras.layers
    made = tf_keras.Sequential(
        [
            tf_keras.Input([2, 3]), layers.Embedding(4, 2), layers.BatchNormalization(),
            layers.BatchNormalization(axis=1), layers.LayerNormalization(),
        ]
    )  # fmt: skip
    made.set_weights([random.uniform(0.5, 2, each.shape) for each in made.get_weights()])
    x = random.integers(0, 4, (2, 2, 3))
    close(pytf.TFModel(made, precision="double").predict(x), made(x))


def test_what_has_no_double_precision_says_so(tf, saved, load):
    image = tf.TensorSpec([None, 2, 2, 1])
    for op, function in {
        "LRN": lambda x: tf.nn.lrn(x),
        "ResizeBilinear": lambda x: tf.image.resize(x, [3, 3]),
    }.items():
        with refused(f"double precision for the op {op}"):
            pytf.TFModel(saved(function, image), precision="double")
    with refused(r"\.tflite"):
        load("dense.tflite", precision="double")
    with refused("Precision must be"):
        load("dense", precision="quad")


def test_from_octave(zoo):
    octave("""
      model = zoo ("dense.keras", "Precision", "double");
      x = [1 2 3; 0 1 0];
      [J, y] = model.jacobian (x);
      assert (y, model.predict (x), 1e-12);
      [H, y] = model.hessian (x, "BatchSize", 1);
      step = [1e-5 0 0];
      assert (H(:, :, :, 1), (model.jacobian (x + step) - model.jacobian (x - step)) / 2e-5, 1e-8);
      g = model.gradient (x, "Input", {"x", "hidden", "last/bias"});
      assert (cellfun ("numel", g)(:), [6; 16; 2]);
      assert (iscell (model.gradient (x, "Input", {"x"})));
    """)
