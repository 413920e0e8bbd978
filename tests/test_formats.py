import os
import re
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
from support import arrays_in, as_tflite, octave, python, refused

import pytf


def close(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    "name",
    ["dense", "dense/saved_model.pb", "dense.keras", "dense.h5", "dense_broken", "dense.tflite"],
)
def test_one_network_in_every_format(zoo, load, name):
    expected, model = arrays_in(zoo / "dense.npz"), load(name)
    close(model.predict(expected["x"]), expected["y"])
    np.testing.assert_array_equal(model.predict(expected["x"]), model.predict(expected["x"]))


def test_a_repaired_model_keeps_its_graph_names(zoo):
    expected, session = (
        arrays_in(zoo / "dense.npz"),
        pytf.TF_Session.fromSavedModel(zoo / "dense_broken"),
    )
    close(
        session.run("serving_default_inputs", expected["x"], "StatefulPartitionedCall"),
        expected["y"],
    )


def test_keras_keeps_its_own_order_and_names(zoo, load):
    model, x = load("pair.keras"), arrays_in(zoo / "dense.npz")["x"]
    assert [port.key for port in model.inputs] == ["z in", "a"]
    results = model.predict({"a": x, "z in": x[:, :2]})
    for key, expected in arrays_in(zoo / "pair.npz").items():
        close(results[key], expected)


def test_keras2_file_in_another_letter_case(zoo, tmp_path):
    expected = arrays_in(zoo / "keras2.npz")
    close(
        pytf.TFModel(shutil.copy(zoo / "keras2.h5", tmp_path / "OLD.HDF5")).predict(expected["x"]),
        expected["y"],
    )


def test_missing_extras_are_named(zoo, tmp_path):
    python(
        """
import os, sys, pytest, pytf
sys.modules.update(tf_keras=None, ai_edge_litert=None)
for name, package in {"keras2.h5": "tf-keras", "dense.tflite": "ai-edge-litert"}.items():
    with pytest.raises(pytf.Error, match=f"needs the extra .*pip install {package}"):
        pytf.TFModel(f"{os.environ['PYTF_TEST_ZOO']}/{name}")
""",
        PYTF_CACHE=tmp_path,
    )


def test_files_that_lack_something(load):
    with refused("no architecture.*model.save"):
        load("only.weights.h5")
    with refused("Python code of 'Homemade'.*CustomObjects"):
        load("custom.keras")
    with refused("NumPy arrays, not a model"):
        load("dense.npz")


@pytest.mark.parametrize("name", ["lambda.keras", "lambda.h5"])
def test_code_runs_only_if_trusted_even_once_cached(load, name):
    assert load(name, trusted=True).predict([1, 2, 3]).tolist() == [[2, 4, 6]]
    with refused("Lambda.*Trusted", pytf.PermissionDeniedError):
        load(name)


@pytest.mark.parametrize("name", ["line.pb", "line.pbtxt"])
def test_frozen_graphs(load, name):
    model = load(name)
    assert (model.input_names, model.output_names, model.predict(3)) == (["x"], ["y:0"], 7)
    assert load(name, output_names="mul").predict(3) == 6
    assert load(name, input_names="mul").predict(3) == 4


def test_the_highest_version_is_taken(zoo, tmp_path):
    for version, name in {"9": "total", "10": "spectrum", "notes": "total"}.items():
        shutil.copytree(zoo / name, tmp_path / version)
    assert pytf.TFModel(tmp_path).inputs[0].key == "spectrum"


def test_quantized(zoo, load):
    from ai_edge_litert.interpreter import Interpreter

    expected, model = arrays_in(zoo / "dense.npz"), load("quantized.tflite")
    close(model.predict(expected["x"]), expected["y"], 0.05)
    raw = np.int8([[-100, 3, 90]])
    runner = Interpreter(str(zoo / "quantized.tflite")).get_signature_runner("serving_default")
    np.testing.assert_array_equal(model.predict(raw), runner(x=raw)["output_0"], strict=True)
    with refused("NaN"):
        model.predict([np.nan, 0, 0])


@pytest.mark.parametrize(
    "name",
    ["dense.keras", "dense.h5", "dense.tflite", "line.pb", "line.pbtxt", "dense/saved_model.pb",
     "dense/variables/variables.index", "dense/variables/variables.data-00000-of-00001"],
)  # fmt: skip
@pytest.mark.parametrize("kept", [0, 0.1, 0.55])
def test_a_truncated_file_is_named(zoo, tmp_path, name, kept):
    top = name.partition("/")[0]
    (shutil.copytree if "/" in name else shutil.copy)(zoo / top, tmp_path / top)
    size = (tmp_path / name).stat().st_size
    os.truncate(tmp_path / name, int(size * kept / (20 if ".data" in name else 1)))
    with refused(re.escape(str(tmp_path / top))):
        pytf.TFModel(tmp_path / top)


def test_the_cache_is_shared_atomic_and_mends_itself(zoo, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("PYTF_CACHE", str(tmp_path))
    before, expected = (zoo / "dense.keras").read_bytes(), arrays_in(zoo / "dense.npz")
    command = [sys.executable, "-c", f"import pytf; pytf.TFModel({str(zoo / 'dense.keras')!r})"]
    assert [process.wait() for process in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    pytf.TFModel(shutil.copy(zoo / "dense.keras", tmp_path / "renamed.keras"))
    assert capfd.readouterr().err.count("converting") == 1
    for pattern in ("saved_model.pb", "variables/*.data-*"):
        (file,) = tmp_path.glob(f"keras-*/model/{pattern}")
        file.write_bytes(bytes(file.stat().st_size))
        close(pytf.TFModel(zoo / "dense.keras").predict(expected["x"]), expected["y"])
        assert capfd.readouterr().err.count("converting") == 1
    assert (zoo / "dense.keras").read_bytes() == before


def test_assets_follow_a_moved_folder_and_octaves_own(zoo, tmp_path):
    shutil.copytree(zoo / "vocabulary", tmp_path / "a" / "moved")
    for folder in "ab":
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "note").write_text(folder)
    octave(
        """
      reader = zoo ("reader");
      cd a
      assert (TFModel ("moved").predict ({"cat", "dog"}), int64 ([2 -1]));
      for folder = "aaabba"
        cd (["../", folder]);
        assert (reader.predict ("note"), folder);
      end
      unlink ("moved/assets/words.txt");
      refused (@() TFModel ("moved"), "words.txt");
    """,
        cwd=tmp_path,
    )


def test_octaves_own_hdf5_works_beside_an_h5_model(zoo, tmp_path):
    octave(
        """
      x = magic (3);
      save -hdf5 before.h5 x
      y = zoo ("dense.h5").predict (x);
      save -hdf5 after.h5 y
      assert ({load("before.h5").x, load("after.h5").y}, {x, zoo("dense").predict(x)}, 1e-5);
      refused (@() TFModel ("after.h5"), "HDF5 file of other data");
    """,
        cwd=tmp_path,
    )


def test_inputs_named_in_greek_or_differing_only_in_case(any_keras, tmp_path):
    keys = ["T", "t", "θ", "φ", "lambda"]
    inputs = [any_keras.Input([1], name=key) for key in keys]
    joined = any_keras.layers.Concatenate()(inputs)
    any_keras.Model(inputs, {"Ω": joined}).save(tmp_path / "model.keras")
    model = pytf.TFModel(tmp_path / "model.keras")
    assert [port.key for port in model.inputs] == keys
    assert model.predict(0, 1, 2, 3, 4).tolist() == [[0, 1, 2, 3, 4]]
    assert model.predict(dict(zip(keys, range(5), strict=True)))["Ω"].tolist() == [[0, 1, 2, 3, 4]]


@pytest.mark.parametrize("text", [b"serving_default", b"output_0", b"serving_default_x"])
def test_a_tflite_file_with_garbled_text_is_named(zoo, tmp_path, text):
    garbled = (zoo / "dense.tflite").read_bytes().replace(text, b"\xff" * len(text))
    (tmp_path / "garbled.tflite").write_bytes(garbled)
    with refused("garbled.tflite.*damaged", pytf.DataLossError):
        pytf.TFModel(tmp_path / "garbled.tflite")


def test_kernels_saved_by_theano_are_flipped(tf_keras, tmp_path):
    layers = tf_keras.layers
    stack = [layers.TimeDistributed(layers.Conv2D(2, (2, 3))), layers.ConvLSTM2D(2, 2)]
    stack += [layers.DepthwiseConv2D(2), layers.Reshape([-1, 2]), layers.Conv1D(2, 3)]
    stock = tf_keras.Sequential([tf_keras.Input([2, 6, 6, 1]), *stack])
    x = np.random.default_rng(0).normal(size=(2, 2, 6, 6, 1))
    expected = stock(x)
    for kernel in (stack[0].weights[0], *stack[1].weights[:2]):
        kernel.assign(kernel[::-1, ::-1])
    stack[-1].kernel.assign(stack[-1].kernel[::-1])
    stock.save(tmp_path / "model.h5")
    with h5py.File(tmp_path / "model.h5", "r+") as file:
        file.attrs["backend"] = np.bytes_("theano")
    close(pytf.TFModel(tmp_path / "model.h5").predict(x), expected)


def test_a_tflite_model_that_cannot_run_at_its_default_size(tf, saved):
    folder = saved(lambda x: tf.concat([x, tf.ones([2, 1])], 1), tf.TensorSpec([None, 1]))
    assert pytf.TFModel(as_tflite(folder)).predict([[5], [6]]).tolist() == [[5, 1], [6, 1]]


def test_one_converter_serves_several_conversions(zoo, tmp_path, monkeypatch):
    # A user's process has not inherited these from one that has loaded TensorFlow.
    for name in [name for name in os.environ if name.startswith("TF_")]:
        monkeypatch.delenv(name)
    code = f"""
import multiprocessing, psutil, pytf
model = pytf.TFModel({str(zoo / "dense.keras")!r})
(converter,) = psutil.Process().children()
model.gradient([1, 2, 3]), model.fit([1, 2, 3], [0, 0])
assert psutil.Process().children() == [converter]
pytf.reset()
assert not psutil.Process().children()
multiprocessing.set_start_method("spawn")
"""
    python(code, PYTF_CACHE=tmp_path)
