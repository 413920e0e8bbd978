import json

import numpy as np
import pytest
from support import bare_engine, octave, python, refused

import pytf
from pytf.convert import cache
from pytf.model.engines import optimizing

pytestmark = pytest.mark.usefixtures("quick_converters")
x = np.random.default_rng(0).normal(size=(3, 4, 3)).astype("float32")


@pytest.mark.parametrize("engine", ["frozen", "xla", "onnx"])
def test_each_engine_computes_a_recurrent_model_itself(load, zoo, engine):
    model, expected = load("lstm", engine=engine), load("lstm").predict(x)
    np.testing.assert_allclose(model.predict(x), expected, atol=1e-5)
    assert model.engine == engine
    (result,) = bare_engine(engine, zoo / "lstm").run([np.asfortranarray(x[:2])])
    np.testing.assert_allclose(result, expected[:2], atol=1e-5)


def test_optimize_reports_and_remembers(load, capfd):
    model = load("lstm")
    report = model.optimize(x)
    assert all(f"  {engine} " in report for engine in optimizing.ENGINES)
    assert "not used" not in report.partition("litert")[0] and "batch sizes 3, 1, 2" in report
    capfd.readouterr()
    again = load("lstm")
    assert again.optimize(x) == report and again.engine == model.engine
    assert capfd.readouterr().err == ""
    for rows in (x, x[:0], x[:1]):
        np.testing.assert_allclose(again.predict(rows), load("lstm").predict(rows), atol=1e-5)


def test_shapes_that_an_engine_cannot_take_go_to_tensorflow(load):
    model = load("series", engine="xla")
    for steps in range(1, 12):
        assert model.predict(np.ones((1, steps, 3))).sum() == 3 * steps


def test_models_that_must_stay_as_they_are(load):
    assert "state or randomness ('AssignAddVariableOp')" in load("counter").optimize(1)
    assert "RandomUniform" in load("random").optimize([1, 2, 3])
    assert "only LiteRT" in load("dense.tflite").optimize([1, 2, 3])
    assert "not used: a copy would lack" in load("vocabulary").optimize(["bee"])
    with refused("engine 'onnx' cannot run this model: it has state"):
        load("counter", engine="onnx")
    with refused("no engine 'fast'"):
        load("counter", engine="fast")


def test_a_run_that_changes_weights_retires_the_engine(load):
    model = load("tf1", engine="frozen")
    model.session.run([], [], "w")
    assert model.engine == "frozen"
    model.session.run(targets=model.session.graph.op("Assign", ["w", np.zeros((2, 2))]))
    assert not model.predict([1, 1]).any()


def test_agreement_is_strict():
    right = [np.float32([1, 1e-3])]
    assert optimizing.agree([np.float32([1.0005, 1.005e-3])], right)
    for wrong in ([np.float32([1, 2e-3])], [np.array([1, 1e-3])], [np.float32([1, np.nan])]):
        assert not optimizing.agree(wrong, right)
    assert not optimizing.agree([np.float32([0.1]).astype(float)], [np.array([0.1])])


def test_telemetry_is_off_before_onnx_runtime_loads(zoo):
    seen = python(
        """
import os, sys, pytf
sys.addaudithook(lambda event, args: event == "import" and args[0] == "onnxruntime" and print(os.environ["ORT_DISABLE_TELEMETRY"]))
pytf.TFModel(os.environ["PYTF_TEST_ZOO"] + "/spectrum", engine="onnx").predict([1, 2, 3])
""",
        ORT_DISABLE_TELEMETRY="0",
    )
    assert seen.stdout == "1\n"


def test_the_same_from_octave(zoo):
    octave("""
      x = reshape (1:36, 3, 4, 3) / 36;
      model = zoo ("lstm");
      expected = model.predict (x);
      assert (strfind (model.optimize (x), ["Engine: ", model.Engine]), 1);
      onnx = zoo ("lstm", "Engine", "onnx");
      for k = 1:3, assert ({model.predict(x), onnx.predict(x)}, {expected, expected}, 1e-5); end
    """)


@pytest.mark.parametrize("engine", ["frozen", "xla", "onnx"])
def test_engines_agree_away_from_the_first_input(tf, saved, engine):
    def settled(function, *ordinary):
        specs = [tf.TensorSpec([None], a.dtype, f"x{k}") for k, a in enumerate(ordinary)]
        model = pytf.TFModel(saved(function, *specs), engine=engine)
        model.predict(*ordinary)
        assert model.engine == engine
        return model.predict

    def asserting(x):
        tf.debugging.Assert(tf.reduce_all(x > 0), ["x must be positive"])
        return x + 1

    divide = settled(lambda x, y: (x // y, x % y), np.int32([7]), np.int32([2]))
    assert divide([-7], [2]) == (-4, 1)
    with refused("division by zero"):
        divide([1], [0])
    tails = settled(lambda x: (tf.sigmoid(x), tf.math.log(tf.sigmoid(x))), np.float32([0]))
    np.testing.assert_allclose(tails([-16, -20]), [np.exp([-16, -20]), [-16, -20]], 1e-5)
    with refused("must be positive"):
        settled(asserting, np.float32([1]))([-1])
    look_up = settled(lambda k: tf.gather([10.0, 20, 30], k), np.int32([1]))
    for index in (-1, 3):
        with refused("is not in"):
            look_up([index])


def test_an_op_that_is_not_known_to_agree_is_left_to_tensorflow(tf, saved):
    folder = saved(lambda x: tf.math.top_k(x, 2).indices, tf.TensorSpec([None, 3]))
    assert pytf.TFModel(folder).optimize([1, 2, 3]).count("TopKV2 is not known to agree") == 3
    folder = saved(lambda x: x[tf.cast(x[0], "int32")], tf.TensorSpec([None]))
    with refused("StridedSlice takes a size or position from the input"):
        pytf.TFModel(folder, engine="xla")


def test_a_cached_choice_is_checked_on_each_new_sample(tf, saved, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTF_CACHE", str(tmp_path / "cache"))
    folder = saved(lambda x, y: x // y, *(tf.TensorSpec([None], "int32", name) for name in "xy"))
    pytf.TFModel(folder).optimize([7], [2])
    # Timing decides the choice, so the test settles it.
    (file,) = tmp_path.glob("cache/choice-*/choice.json")
    choice = json.loads(file.read_text()) | {"engine": "onnx", "variant": "one thread"}
    (cache.cache_folder() / file.parent.name).rename(tmp_path / "old")
    entry = cache.Entry("choice", [])
    entry.folder = file.parent
    entry.get(lambda draft: (draft / "choice.json").write_text(json.dumps(choice)))
    model = pytf.TFModel(folder)
    assert model.optimize([9], [2]).startswith("Engine: onnx")
    assert "onnx" not in model.optimize([-7], [2]).partition("\n")[0]
    assert model.predict([-7], [2]) == -4


@pytest.mark.parametrize("engine", ["xla", "onnx"])
def test_a_slice_past_the_end_of_a_smaller_batch_is_an_error(tf, saved, engine):
    for function in (lambda x: x[3][None], lambda x: tf.slice(x, [1], [3])):
        model = pytf.TFModel(saved(function, tf.TensorSpec([None])), engine=engine)
        assert model.predict(np.arange(5))[-1] == model.predict(np.arange(5))[-1] == 3
        with refused("out of bounds|Expected size"):
            model.predict([1, 2])


@pytest.mark.parametrize("engine", ["xla", "onnx"])
def test_ops_whose_types_are_saved_by_default(tf, saved, engine):
    def pooled(k):
        return tf.nn.max_pool2d(tf.one_hot(k, 3)[..., None], 2, 1, "VALID")

    model = pytf.TFModel(saved(pooled, tf.TensorSpec([None, 2], "int64")), engine=engine)
    for _ in range(2):
        assert model.predict([0, 0]).ravel().tolist() == [1, 0]


def test_int8_is_calibrated_on_a_sample_and_reports_its_error(load):
    model, x = load("conv"), np.random.default_rng(0).uniform(0, 1, (40, 6, 5, 2))
    right = load("conv").predict
    with refused("at least 8 typical rows, not 7"):
        model.optimize(x[:7], precision="int8")
    with refused("all the same"):
        model.optimize(0 * x, precision="int8")
    report = model.optimize(x, precision="int8")
    error = np.abs(model.predict(x[::4]) - right(x[::4])).max() / np.abs(right(x[::4])).max()
    assert model.engine == "onnx-int8" and 0 < error < 0.05 and f"at most {error:.2%}" in report
    for unlike in (9 * x, np.nan * x):
        np.testing.assert_array_equal(model.predict(unlike), right(unlike))
    assert "int8" not in model.optimize(x)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_int8_clips_nothing_that_is_unlike_its_sample(tf, saved, dtype):
    weights, spec = np.float32([[1, 2]] * 4), tf.TensorSpec([None, 4], dtype)
    model = pytf.TFModel(saved(lambda x: tf.cast(x, "float32") @ weights, spec))
    sample = np.random.default_rng(0).integers(0, 100, (40, 4))
    sample[0] = 250
    model.optimize(sample, precision="int8")
    for value in (97, 120, 240):
        np.testing.assert_allclose(model.predict([value] * 4), [[4 * value, 8 * value]], 0.02)


def test_int8_refuses_a_model_that_it_would_not_change(tf, saved):
    model = pytf.TFModel(saved(lambda x: x @ np.eye(2)[::-1], tf.TensorSpec([None, 2], "float64")))
    with refused("in single precision"):
        model.optimize(np.arange(16).reshape(8, 2), precision="int8")


def test_litert_takes_images_of_any_size(tf, saved):
    spec, kernel = tf.TensorSpec([None, None, None, 1]), np.ones((3, 3, 1, 2), "float32")
    path = saved(
        lambda x: tf.nn.conv2d(tf.nn.conv2d(x, kernel, 1, "VALID")[..., :1], kernel, 1, "VALID"),
        spec,
    )
    assert "litert      all threads" in pytf.TFModel(path).optimize(np.ones((1, 6, 6, 1)))


@pytest.mark.parametrize("mixes", [False, True])
def test_large_rows_are_tried_one_at_a_time_if_they_are_independent(tf, saved, mixes):
    spec = tf.TensorSpec([None, 20_000])
    model = pytf.TFModel(saved(lambda x: tf.tanh(x - mixes * 1e-3 * tf.reduce_mean(x, 0)), spec))
    report = model.optimize(np.random.default_rng(0).random((3, 20_000)))
    assert ("row by row" in report) != mixes and "differ" not in report
