"""Models that come with no signature: SavedModels of functions, and objects of this process."""

import pickle

import numpy as np
import pytest
from support import octave, refused

import pytf
from pytf.cli.main import main

pytestmark = pytest.mark.usefixtures("quick_converters")
x = np.float32([[1, -2, 3]])


def test_a_saved_model_with_only_a_call(tf, tmp_path, capsys):
    class Net(tf.Module):
        @tf.function(autograph=False)
        def __call__(self, second, first, training=False):
            return (second - first) * self.factor * (0 if training else 1)

    (net := Net()).factor = tf.Variable(2.0)
    for rows, training in ((None, True), (1, False), (None, False)):
        net.__call__.get_concrete_function(*[tf.TensorSpec([rows, 3])] * 2, training=training)
    tf.saved_model.save(net, tmp_path, signatures={})
    model = pytf.TFModel(tmp_path)
    assert [each.key for each in model.inputs] == ["second", "first"]
    assert model.predict(np.ones((2, 3)), np.zeros((2, 3))).tolist() == [[2, 2, 2]] * 2
    assert main(["show", str(tmp_path)]) == 0 and "no signature" in capsys.readouterr().out
    octave("assert (TFModel (pwd).predict ([3 3 3], 1:3), single ([4 2 0]))", tmp_path)


def test_other_functions_are_chosen_by_their_names(tf, tmp_path):
    module, spec = tf.Module(), [tf.TensorSpec([None], "string")]
    module.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [7]), 0)
    module.encode = tf.function(lambda words: module.table.lookup(words), spec, autograph=False)
    module.measure = tf.function(lambda words: tf.strings.length(words), spec, autograph=False)
    tf.saved_model.save(module, tmp_path, signatures={})
    with refused("choose one of 'encode', 'measure' with Signature"):
        pytf.TFModel(tmp_path)
    assert pytf.TFModel(tmp_path, signature="encode").predict(["a", "b"]).tolist() == [7, 0]


def test_a_live_keras_model(any_keras, capfd):
    inputs = [any_keras.Input([3], name=name) for name in "ba"]
    layers = any_keras.layers
    hidden = layers.Dense(2, name="hidden")(
        layers.Lambda(lambda pair: pair[0] - 2 * pair[1])(inputs)
    )
    stock = any_keras.Model(inputs, layers.Dropout(0.5)(hidden))
    capfd.readouterr()
    model, right = pytf.TFModel(stock), stock([x, x + 1])
    assert capfd.readouterr().out == ""
    stock.set_weights([0 * weights for weights in stock.get_weights()])
    for result in (
        model(x, x + 1),
        model.activations(x, x + 1, "hidden"),
        pickle.loads(pickle.dumps(model))(x, x + 1),
    ):
        np.testing.assert_allclose(result, right, 1e-5)
    assert model.directory == "" and stock.name in repr(model)
    with refused("does not say what input"):
        pytf.TFModel(any_keras.Sequential([layers.Dense(1)]))


def test_a_live_function(tf):
    factor = tf.Variable(3.0)
    scaled = tf.function(lambda x: {"y": factor * x}, autograph=False)
    with refused("input_signature, or call it once"):
        pytf.TFModel(scaled)
    scaled(x)
    declared = tf.function(scaled.python_function, [tf.TensorSpec([None, 3])], autograph=False)
    for function in (scaled, declared, declared.get_concrete_function()):
        model = pytf.TFModel(function)
        assert model({"x": x})["y"].tolist() == (3 * x).tolist()
        assert model.gradient(x).gradient.tolist() == [[3, 3, 3]]
