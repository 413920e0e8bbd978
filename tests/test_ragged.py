"""Sequences of unequal length, as cells (lists) of rows."""

import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from support import arrays_in, as_tflite, octave, refused

import pytf
from pytf.arrays import ragged
from pytf.arrays.specs import ArraySpec
from pytf.binding import dtypes
from pytf.cli.main import main

ROWS = [[1, 2], [], [3]]


@given(st.lists(st.lists(st.lists(st.integers(-9, 9), max_size=3), max_size=3), max_size=3))
def test_rows_come_back_from_their_parts(rows):
    values, *splits = ragged.to_parts(rows, "x", ArraySpec("x", dtypes.INT64, (None,)), 2)
    assert [[each.tolist() for each in row] for row in ragged.from_parts(values, splits)] == rows


@pytest.fixture
def doubling(tf, saved):
    spec = tf.RaggedTensorSpec([None, None], "float32")
    return saved(
        lambda rows, scale: {"rows": rows * scale[:, None]},
        spec,
        tf.TensorSpec([None], name="scale"),
    )


def test_in_and_out_of_a_saved_model(doubling, tmp_path):
    model = pytf.TFModel(doubling)
    key = model.inputs[0].key
    address = pytf.share(model)
    for result in (
        model.predict(ROWS, [2, 2, 3]),
        model.predict({key: ROWS, "scale": [2, 2, 3]})["rows"],
        model.predict([1, 2, 3], [0, 2, 2, 3], [2, 2, 3]),
        model.predict(ROWS, [2, 2, 3], batch_size=2),
        pytf.attach(address).predict(ROWS, [2, 2, 3]),
    ):
        assert [row.tolist() for row in result] == [[2, 4], [], [9]]
    pytf.unshare(address)
    with refused("each row of input .* takes float32 values, not strings"):
        model.predict([["a"]], [1])
    code = """
      model = TFModel (getenv ("MODEL"));
      right = {single([2 4]), single(zeros (1, 0)), single(9)};
      assert (model.predict ({[1; 2], [], 3}, [2 2 3]), right);
      assert (model.predict ({[1 2]; []; 3}, [2 2 3], "BatchSize", 1), right);
      refused (@() model.predict ({1, 2; 3, 4}, 1:4), "one row or one column");
    """
    octave(code, MODEL=doubling)


def test_a_list_is_not_taken_for_rows_by_a_model_without_any(tf, saved):
    specs = tf.TensorSpec([None], name="x"), tf.TensorSpec([None], "int64", "x_1")
    with refused("takes 2 inputs"):
        pytf.TFModel(saved(lambda x, x_1: tf.gather(x, x_1), *specs)).predict(ROWS)


def test_a_frozen_graph_and_a_tflite_file(tf, saved, tmp_path):
    spec = tf.RaggedTensorSpec([None, None], "float32")
    total = tf.function(lambda rows: tf.reduce_sum(rows.to_tensor(), 1), autograph=False)
    graph = total.get_concrete_function(spec).graph
    (tmp_path / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    assert pytf.TFModel(tmp_path / "model.pb").predict(ROWS).tolist() == [3, 0, 3]
    lite = as_tflite(
        saved(
            lambda rows: tf.cast(rows.row_lengths(), "float32") + tf.reduce_sum(rows.values), spec
        )
    )
    assert pytf.TFModel(lite).predict(ROWS).tolist() == [8, 6, 7]


def test_a_keras_file(tf, tf_keras, tmp_path):
    steps = tf_keras.Input((None, 3), ragged=True, name="steps")
    stock = tf_keras.Model(steps, tf_keras.layers.LSTM(2, return_sequences=True)(steps))
    stock.save(tmp_path / "m.h5")
    rows = [np.ones((2, 3), "float32"), np.float32([[1, 2, 3]])]
    tensor, model = tf.ragged.constant(rows, ragged_rank=1), pytf.TFModel(tmp_path / "m.h5")
    assert "ragged" in repr(model)
    for value in (rows, tensor, [rows[0], [1, 2, 3]]):
        for result, right in zip(model.predict(value), stock(tensor), strict=True):
            np.testing.assert_allclose(result, right, atol=1e-5)
    with refused(r"each row of input 'steps' takes shape \[\?,3\]"):
        model.predict([np.ones((2, 4))])
    scipy.io.savemat(tmp_path / "x.mat", {"steps": np.fromiter(rows, object)})
    for name in ("y.npz", "y.mat"):
        assert (
            main(
                [
                    "run",
                    *(str(tmp_path / each) for each in ("m.h5", "x.mat")),
                    "-o",
                    str(tmp_path / name),
                ]
            )
            == 0
        )
    assert arrays_in(tmp_path / "y.npz")["output_0/row_splits_0"].tolist() == [0, 2, 3]
    assert [len(row) for row in scipy.io.loadmat(tmp_path / "y.mat")["output_0"].flat] == [2, 1]


def test_a_vector_of_integers_after_a_ragged_input_is_its_own(tf, saved):
    specs = tf.RaggedTensorSpec([None, None], "int64"), tf.TensorSpec([None], "int64")
    model = pytf.TFModel(saved(lambda *both: tf.reduce_sum(both[0], 1) + both[1], *specs))
    assert model.predict(ROWS, [10, 20, 30]).tolist() == [13, 20, 33]
