"""A file's content decides its format, and a folder or archive opens if it holds one model."""

import gzip
import io
import json
import os
import pickle
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import arrays_in, octave, refused

import pytf
from pytf.cli.main import main

pytestmark = pytest.mark.usefixtures("quick_converters")
x = np.float32([[1, -2, 3]])


def agrees(path, right, **options):
    np.testing.assert_allclose(pytf.TFModel(path, **options).predict(x), right, atol=1e-5)
    return True


@pytest.fixture
def y(load):
    return load("dense").predict(x)


@pytest.mark.parametrize("name", ["dense.keras", "dense.h5", "dense.tflite"])
@pytest.mark.parametrize(
    "new_name", ["model", "model.net", "model.pb", "model.zip", "saved_model.pb"]
)
def test_the_name_does_not_matter(zoo, tmp_path, y, name, new_name):
    assert agrees(shutil.copy(zoo / name, tmp_path / new_name), y)


@pytest.mark.parametrize("name", ["line.pb", "line.pbtxt"])
@pytest.mark.parametrize("new_name", ["graph", "graph.h5", "graph.pb", "saved_model.pb"])
def test_nor_does_a_frozen_graphs(zoo, tmp_path, name, new_name):
    for path in (shutil.copy(zoo / name, tmp_path / new_name), tmp_path):
        assert pytf.TFModel(path).predict(3) == 7


@pytest.mark.parametrize("kind", ["", "zip", "gztar", "tar", "xztar"])
@pytest.mark.parametrize("name", ["dense", "dense.keras", "dense.tflite"])
def test_one_model_among_other_files(zoo, tmp_path, y, kind, name):
    inner = tmp_path / "sent" / "project é" / "models"
    (inner / "__MACOSX").mkdir(parents=True)
    (shutil.copytree if name == "dense" else shutil.copy)(zoo / name, inner / name)
    for other in ("dense.npz", "only.weights.h5"):
        shutil.copy(zoo / other, inner)
    (inner / "._model.h5").write_bytes(b"\0\5\x16\7")
    (inner / "settings.json").write_text('{"epochs": 3}')
    sent = (
        shutil.make_archive(tmp_path / "sent", kind, tmp_path / "sent")
        if kind
        else tmp_path / "sent"
    )
    assert agrees(sent, y) and pytf.TFModel(sent).directory == str(sent)


def test_a_compressed_file_and_an_unzipped_one(zoo, tmp_path, y):
    (tmp_path / "model.h5.gz").write_bytes(gzip.compress((zoo / "dense.h5").read_bytes()))
    shutil.unpack_archive(zoo / "dense.keras", tmp_path / "unzipped", "zip")
    for name in ("model.h5.gz", "unzipped", "unzipped/config.json", "unzipped/model.weights.h5"):
        assert agrees(tmp_path / name, y)


@pytest.mark.parametrize("is_packed", [False, True])
def test_several_models_are_listed_and_the_advice_works(zoo, tmp_path, y, is_packed):
    shutil.copytree(zoo / "dense", tmp_path / "sent" / "a")
    shutil.copy(zoo / "line.pb", tmp_path / "sent")
    sent = (
        shutil.make_archive(tmp_path / "sent", "zip", tmp_path / "sent")
        if is_packed
        else tmp_path / "sent"
    )
    with refused("several models: 'a', 'line.pb'") as caught:
        pytf.TFModel(sent)
    assert agrees(re.search("as in '(.*)'", str(caught.value))[1], y)
    with refused(re.escape(f"'{Path(sent, 'none')}' does not exist")):
        pytf.TFModel(f"{sent}/none")


def test_unpacking_stays_inside_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTF_CACHE", str(cache := tmp_path / "deep" / "cache"))
    with zipfile.ZipFile(tmp_path / "up.zip", "w") as archive:
        archive.writestr("../../../../../escaped", "x")
    with refused("outside its folder"):
        pytf.TFModel(tmp_path / "up.zip")
    with tarfile.open(tmp_path / "links.tar", "w") as tar:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        tar.addfile(link)
        for name in ("link/escaped", f"{tmp_path}/escaped"):
            tar.addfile(tarfile.TarInfo(name), io.BytesIO())
    with refused("holds no model|outside its folder"):
        pytf.TFModel(tmp_path / "links.tar")
    assert all(cache in file.parents for file in tmp_path.rglob("escaped"))


def test_unpacking_stays_under_the_size_of_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTF_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTF_CACHE_GB", "0.001")
    with zipfile.ZipFile(tmp_path / "large.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(2_000_000))
    (tmp_path / "large.gz").write_bytes(gzip.compress(b"\1" * 2_000_000))
    for name in ("large.zip", "large.gz"):
        with refused("unpacks to more than 0.001 GB", pytf.ResourceExhaustedError):
            pytf.TFModel(tmp_path / name)
    assert not list((tmp_path / "cache").glob("archive*"))


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.example/spec/v1\noid sha256:00", "git lfs pull"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (pickle.dumps({}), "pickle"),
        (b"\x08\x08\x12\x07pytorch", "ONNX"),
        (b"MATLAB 5.0 MAT-file", "MATLAB"),
        (
            b'{"format": "layers-model", "modelTopology": {"class_name": 1, "config": 2}}',
            "TensorFlow.js",
        ),
        (b"PK\3\4 cut short", "damaged|cut short"),
    ],
)
def test_other_files_are_called_what_they_are(tmp_path, content, pattern):
    (tmp_path / "model.h5").write_bytes(content)
    for path in (tmp_path / "model.h5", tmp_path):
        with refused(pattern):
            pytf.TFModel(path)


def test_an_hdf5_file_of_data(tmp_path):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["x"] = x
    with refused("HDF5 file of other data"):
        pytf.TFModel(tmp_path / "data.h5")


@pytest.mark.parametrize("name", ["dense.keras", "line.pb", "line.pbtxt"])
@given(data=st.data())
def test_a_damaged_file_gets_a_plain_refusal(zoo, shared_folder, name, data):
    content = bytearray((zoo / name).read_bytes())
    content = content[: data.draw(st.integers(0, len(content) - 30))]
    for position in data.draw(st.lists(st.integers(0, 200), max_size=3)):
        content[position : position + 1] = b"\xf0"
    (file := shared_folder / f"damaged{os.getpid()}{name}").write_bytes(content)
    try:
        pytf.TFModel(file)
    except pytf.Error as error:
        assert not re.search(r"Error|Traceback|\x1b", str(error)) and str(file) in str(error)


@pytest.fixture
def apart(any_keras, tmp_path):
    """Writes an architecture, and returns what writes new weights and gives their result."""
    model = any_keras.Sequential([any_keras.Input([3]), any_keras.layers.Dense(2)])
    (tmp_path / "net.json").write_text(model.to_json())

    def write(name):
        model.set_weights([weights + 1 for weights in model.get_weights()])
        model.save_weights(
            str(tmp_path / "new.weights.h5")
            if any_keras.__name__ == "keras"
            else str(tmp_path / "new.h5")
        )
        next(tmp_path.glob("new*.h5")).rename(tmp_path / name)
        return model(x)

    return write


def test_an_architecture_beside_its_weights(apart, tmp_path):
    with refused("no file beside it holds its weights.*WeightsFile"):
        pytf.TFModel(tmp_path / "net.json")
    first = apart("first.hdf5")
    assert all(agrees(tmp_path / name, first) for name in ("net.json", "first.hdf5", "."))
    second = apart("second.hdf5")
    with refused("'first.hdf5', 'second.hdf5' could each be its weights.*WeightsFile"):
        pytf.TFModel(tmp_path / "net.json")
    assert agrees(tmp_path / "second.hdf5", second)
    assert agrees(tmp_path / "net.json", second, weights_file="second.hdf5")
    assert agrees(tmp_path / "net.json", apart("net_weights.h5"))
    with refused("takes no WeightsFile"):
        pytf.TFModel(pytf.sample_model(), weights_file=tmp_path / "first.hdf5")


def test_weights_file_from_octave_and_the_command_line(apart, tmp_path, capsys):
    apart("a.h5")
    right = apart("b.h5").numpy()
    np.save(tmp_path / "x.npy", x)
    words = [tmp_path / "net.json", tmp_path / "x.npy", "-o", tmp_path / "y.npz"]
    assert main(["run", *map(str, words)]) == 1 and "--weights-file" in capsys.readouterr().err
    assert main(["run", *map(str, words), "--weights-file", str(tmp_path / "b.h5")]) == 0
    np.testing.assert_allclose(arrays_in(tmp_path / "y.npz")["output_0"], right, 1e-5)
    code = f'assert (TFModel ("net.json", "WeightsFile", "b.h5").predict ([1 -2 3]), single ({right[0].tolist()}), 1e-4)'
    octave(code, tmp_path)


def test_weights_of_another_model_are_refused(apart, any_keras, tmp_path):
    apart("net.h5")
    other = any_keras.Sequential([any_keras.Input([3]), any_keras.layers.Dense(5)])
    (tmp_path / "net.json").write_text(json.dumps(other.to_json()))
    with refused("weights do not fit its architecture"):
        pytf.TFModel(tmp_path / "net.json")


def test_weights_in_tensorflows_own_form(tf_keras, tmp_path):
    model = tf_keras.Sequential([tf_keras.Input([3]), tf_keras.layers.Dense(2)])
    (tmp_path / "net.json").write_text(model.to_json())
    model.save_weights(str(tmp_path / "best"))
    assert all(
        agrees(tmp_path / name, model(x)) for name in ("net.json", "best", "best.index", ".")
    )
    (tmp_path / "net.json").unlink()
    with refused("weights but no graph"):
        pytf.TFModel(tmp_path / "best")


def test_a_function_is_called_with_its_defaults(tf, quick_converters, tmp_path):
    module = tf.Module()
    module.__call__ = tf.function(lambda t, twice=True: 2 * t if twice else t, autograph=False)
    for twice in (False, True):
        module.__call__(tf.ones([1]), twice)
    tf.saved_model.save(module, tmp_path)
    for source in (tmp_path, module.__call__):
        assert pytf.TFModel(source).predict([3]) == 6
        assert pytf.TFModel(source, signature="serving_default_twice_False").predict([3]) == 3


def test_integers_stay_exact_for_a_model_that_does_not_say_its_type(any_keras):
    class Digit(any_keras.Model):
        def call(self, t):
            return t % 10

    (made := Digit())(np.array([[12]]))
    assert pytf.TFModel(made).predict([[12]]) == 2
    with refused("cannot hold these integers"):
        pytf.TFModel(made).predict([[16777217]])
