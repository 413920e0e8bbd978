"""One rule gives the order of inputs and outputs in every format."""

import collections
import pickle
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import as_tflite, finished, octave, refused

import pytf
from pytf.formats import ordering


def test_the_authors_order_in_every_format_that_records_it(tf, any_keras, tmp_path):
    z, a = (any_keras.Input([1], name=name) for name in "za")
    layers = any_keras.layers
    stock = any_keras.Model(
        [z, a], [layers.Subtract(name="y")([z, a]), layers.Add(name="b")([z, a])]
    )
    stock.save(tmp_path / "model.keras")
    stock.export(str(tmp_path / "exported"))
    tf.saved_model.save(stock, tmp_path / "saved")
    again = tf.saved_model.load(tmp_path / "exported")
    tf.saved_model.save(again, tmp_path / "again", signatures=again.signatures)
    names = ["model.keras", "exported", "again", "saved"]
    if any_keras.__name__ == "tf_keras":
        stock.save(tmp_path / "saved")
    for name in names:
        model = pytf.TFModel(tmp_path / name)
        model.save(tmp_path / "copy", overwrite=True)
        for each in (model, pytf.TFModel(tmp_path / "copy"), pickle.loads(pickle.dumps(model))):
            assert each.predict(5, 2) == (3, 7), name


@pytest.fixture
def frozen(tf, tmp_path):
    def write(*names):
        with tf.Graph().as_default() as graph:
            inputs = {name: tf.compat.v1.placeholder("float32", [None, 1], name) for name in names}
            tf.concat([inputs[name] for name in sorted(names)], 1, name="y")
        (tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
        return tmp_path / "graph.pb"

    return write


def test_keys_that_differ_in_a_number_go_by_it(tf, frozen, saved):
    model = pytf.TFModel(frozen("input_2", "input_4", "input_1", "input_3"))
    assert model.predict(1, 2, 3, 4).tolist() == [[1, 2, 3, 4]]
    folder = saved(lambda x: [x + k for k in range(12)], tf.TensorSpec([None, 1]))
    assert pytf.TFModel(as_tflite(folder)).predict(0) == tuple(range(12))


@pytest.mark.parametrize("kind", ["frozen", "tflite", "dict"])
def test_inputs_that_could_be_swapped_need_their_keys(tf, frozen, saved, tmp_path, kind):
    specs = {name: tf.TensorSpec([None, 1], name=name) for name in "cab"}
    path = (
        frozen(*specs)
        if kind == "frozen"
        else saved(lambda x: tf.concat([x[k] for k in "abc"], 1), specs)
    )
    path = as_tflite(path) if kind == "tflite" else path
    model = pytf.TFModel(path)
    for each in (model, pickle.loads(pickle.dumps(model))):
        with refused(r'order of its inputs.*struct \("a", x1, "b", x2, "c", x3\).*InputNames'):
            each.predict(1, 2, 3)
    (result,) = model.predict({"a": 1, "b": 2, "c": 3}).values()
    named = pytf.TFModel(path, input_names=["c", "a", "b"])
    for answer in (
        result,
        named.predict(3, 1, 2),
        pickle.loads(pickle.dumps(named)).predict(3, 1, 2),
    ):
        assert answer.tolist() == [[1, 2, 3]]
    octave(
        """
      model = TFModel (getenv ("MODEL"));
      refused (@() model.predict (1, 2, 3), "InputNames");
      assert (struct2cell (model.predict (struct ("a", 1, "b", 2, "c", 3))), {single([1 2 3])});
    """,
        MODEL=path,
    )
    np.save(x := tmp_path / "x.npy", np.ones((1, 1)))
    assert (
        "name each input" in finished([sys.executable, "-m", "pytf", "run", path, x, x, x]).stderr
    )


def test_inputs_that_cannot_be_swapped_go_by_their_keys(tf, saved):
    specs = [tf.TensorSpec([None, 2], name="z"), tf.TensorSpec([None, 1], name="a")]
    model = pytf.TFModel(as_tflite(saved(lambda z, a: z - a, *specs)))
    assert model.predict([1], [5, 6]).tolist() == [[4, 5]]


@given(st.permutations(range(15)), st.sampled_from(["in_{}", "x{}:0", "{}"]))
def test_numbered_keys_have_one_order_however_they_come(numbers, form):
    keys = [form.format(number) for number in numbers]
    assert ordering.ordered(keys, [keys[1:]]) == ([form.format(k) for k in range(15)], False)
    assert ordering.ordered(sorted(keys), [[], keys]) == (keys, True)


def test_nested_and_named_outputs(tf, tf_keras, saved, tmp_path):
    x = tf_keras.Input([1])
    z, a, m = (tf_keras.layers.Rescaling(k, name=name)(x) for k, name in enumerate("zam"))
    tf_keras.Model(x, [z, [a, m, a]]).save(tmp_path / "nested")
    assert pytf.TFModel(tmp_path / "nested").predict(1) == (0, 1, 2, 1)
    pair = collections.namedtuple("pair", ["z", "a"])
    assert pytf.TFModel(saved(lambda x: pair(x, -x), tf.TensorSpec([]))).predict(1) == (1, -1)


def test_a_function_that_is_saved_only_as_a_signature(tf, tmp_path):
    def opened(function):
        concrete = tf.function(function).get_concrete_function(
            z=tf.TensorSpec([]), a=tf.TensorSpec([])
        )
        tf.saved_model.save(tf.Module(), tmp_path, signatures=concrete)
        return pytf.TFModel(tmp_path)

    assert opened(lambda z, a: z - a).predict(5, 2) == 3
    with refused("order of its inputs"):
        opened(lambda *, z, a: z - a).predict(5, 2)
