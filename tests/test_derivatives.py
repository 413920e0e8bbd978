import numpy as np
import pytest
from support import arrays_in, octave, refused

import pytf

pytestmark = pytest.mark.usefixtures("quick_converters")
random = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("dense", (3, 3)),
        ("conv", (3, 6, 5, 2)),
        ("lstm", (3, 4, 3)),
        ("custom_gradient", (2, 3)),
        ("tf1", (2, 2)),
    ],
)
def test_derivatives_agree_with_gradient_tape(tf, zoo, load, name, shape):
    import keras

    # A tape cannot go through a loaded SavedModel's loop, so the LSTM comes from its Keras file.
    stock = (
        keras.models.load_model(zoo / "lstm.keras")
        if name == "lstm"
        else tf.saved_model.load(zoo / name)
    )
    x = tf.constant(random.normal(size=shape), "float32")
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        (y,) = [stock(x)] if name == "lstm" else stock.signatures["serving_default"](x=x).values()
    weights, model = random.normal(size=y.shape).astype("float32"), load(name)
    slope, output = model.gradient(x.numpy())
    assert slope.any()
    for actual, expected in [
        (output, y),
        (slope, tape.gradient(y, x)),
        (model.gradient(x.numpy(), weights=weights)[0], tape.gradient(y, x, tf.constant(weights))),
        (model.jacobian(x.numpy()), tape.batch_jacobian(y, x, experimental_use_pfor=False)),
    ]:
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


def test_two_inputs(tf, zoo, load):
    import keras

    inputs = [tf.constant(random.normal(size=(2, width)), "float32") for width in (2, 3)]
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        y = keras.models.load_model(zoo / "pair.keras")(inputs)["wide"]
    model = load("pair.keras")
    np.testing.assert_allclose(
        model.gradient(*inputs, input="a", output="wide")[0], tape.gradient(y, inputs[1]), atol=1e-5
    )
    with refused("choose the input with Input.*'z in', 'a'"):
        model.gradient(*inputs)


def test_the_gradient_is_shaped_like_the_input(load):
    assert load("total").gradient([1, 2, 3])[0].tolist() == [2, 4, 6]
    assert load("line.pb").gradient(3) == (2, 7)
    x = random.normal(size=(2, 6, 5, 2))
    labelled = load("conv").gradient(x.transpose(1, 2, 3, 0), format="SSCB")[0]
    np.testing.assert_array_equal(labelled.transpose(3, 0, 1, 2), load("conv").gradient(x)[0])


def test_what_has_no_derivative_says_so(load):
    with refused("op Round .* has no gradient"):
        load("rounding").gradient([1, 2, 3])
    with refused("op (NextAfter|Dilation2DBackpropInput) .* has no gradient"):
        load("opaque").gradient(np.ones((1, 2, 2, 1)))
    with refused("input 'x' is of type int32"):
        load("lookup").gradient([1])
    with refused(r"\.tflite"):
        load("dense.tflite").gradient([1, 2, 3])
    with refused("mixes the samples"):
        load("mixing").jacobian(np.ones((5, 3)))
    with refused("one output row for each input row"):
        load("total").jacobian(np.ones((2, 3)))
    with refused("Weights takes shape"):
        load("dense").gradient([1, 2, 3], weights=[1, 2, 3])


@pytest.mark.parametrize("name", ["dense", "dense.keras", "dense_broken"])
def test_layers_have_their_authors_names(zoo, load, name):
    model, expected = load(name), arrays_in(zoo / "dense.npz")
    assert [layer for layer in model.layers() if "dropout" not in layer] == [
        "hidden",
        "norm",
        "last",
    ]
    hidden, last = model.activations(expected["x"], ["hidden", "last"])
    np.testing.assert_allclose(hidden, expected["hidden"], atol=1e-6)
    np.testing.assert_allclose(last, expected["y"], atol=1e-6)
    with refused("no layer 'hiden'; the choices are 'hidden'"):
        model.activations(expected["x"], "hiden")


def test_a_recurrent_layer_is_one_layer(load):
    model = load("lstm")
    assert model.activations(np.ones((2, 4, 3)), model.layers()[0]).shape == (2, 5)


@pytest.mark.parametrize("name", ["dense", "dense_broken", "tf1"])
def test_everything_follows_new_weights(tf, load, tmp_path, name):
    model = load(name, engine="frozen")
    x, last = np.ones((1, model.inputs[0].shape[1]), "float32"), model.layers()[-1]
    before = [model.predict(x), model.predict(x), model.gradient(x)[0], model.activations(x, last)]
    variable = next(
        v.name for v in model.session.variables() if v.name == "w" or "last/kernel" in v.name
    )
    model.session.set_variable(variable, model.session.get_variable(variable) / 8)
    after = [
        model.predict(x),
        model.gradient(x)[1],
        model.gradient(x)[0],
        model.activations(x, last),
    ]
    assert not any(np.allclose(old, new) for old, new in zip(before, after, strict=True))
    assert model.engine == "tensorflow"
    model.save(tmp_path / "saved")
    stock = tf.saved_model.load(tmp_path / "saved")
    (y,) = stock.signatures["serving_default"](**{model.inputs[0].key: tf.constant(x)}).values()
    for result in (after[1], after[3], y, pytf.TFModel(tmp_path / "saved").predict(x)):
        np.testing.assert_allclose(result, after[0], atol=1e-6)


def test_saving_keeps_assets_and_other_peoples_files(load, tmp_path):
    load("vocabulary").save(tmp_path / "a [1]")
    assert pytf.TFModel(tmp_path / "a [1]").predict(["bee"]) == 1
    with refused("exists.*Overwrite"):
        load("line.pb").save(tmp_path / "a [1]")
    load("line.pb").save(tmp_path / "a [1]", overwrite=True)
    assert pytf.TFModel(tmp_path / "a [1]").predict(3) == 7
    with refused("not a SavedModel"):
        load("line.pb").save(tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["a [1]"]


def test_the_same_from_octave(zoo, tmp_path):
    octave(
        """
      function [value, slope] = objective (model, x)
        [slope, value] = model.gradient (x - [1 2 3]);
        [slope, value] = deal (double (slope), double (value));
      end
      total = zoo ("total");
      assert (total.gradient ([1 2 3]), single ([2 4 6]));
      assert (fminunc (@(x) objective (total, x), [0 0 0], optimset ("GradObj", "on")), [1 2 3], 1e-3);

      linear = zoo ("linear");
      names = {linear.Session.variables().Name};
      kernel = names{! cellfun ("isempty", strfind (names, "kernel"))};
      linear.Session.setVariable (kernel, [1 2; 3 4; 5 6]);
      assert (linear.Session.getVariable (kernel), single ([1 2; 3 4; 5 6]));
      assert (squeeze (linear.jacobian ([0 0 0; 1 1 1])(2, :, :)), single ([1 3 5; 2 4 6]));
      assert (linear.gradient ([0; 0; 0], "Weights", [0 1], "Format", "CB"), single ([2; 4; 6]));
      assert (linear.activations ([1; 0; 0], linear.layers (), "Format", "CB"), single ([1 2]));
      linear.save ("saved");
      assert (TFModel ("saved").predict ([0 1 0]), single ([3 4]));
    """,
        cwd=tmp_path,
    )


def test_a_custom_gradient_of_an_inner_functions_result(tf, saved):
    inner = tf.function(lambda x: (x + 1, 2 * x))
    model = pytf.TFModel(saved(lambda x: tf.nn.silu(inner(x)[1]), tf.TensorSpec([None, 1])))
    assert model.gradient(0)[0] == 1
