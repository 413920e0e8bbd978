"""Custom layers and Lambdas: only the code that the user names or trusts ever runs."""

import base64
import marshal
import os
import re
import sys

import numpy as np
import pytest
from support import edit_keras_file, octave, refused, succeeded

import pytf
from pytf.convert import bytecode

pytestmark = pytest.mark.usefixtures("quick_converters")
x = np.float32([[1, -2, 3]])
LAYERS = """
from os import system
import keras
from helper import FACTOR

class Scale(keras.layers.Layer):
    def call(self, t):
        return FACTOR * t

def bump(t):
    return t + 1
"""
# The code of `lambda t: t * 2 + 1` in Python 3.8, and of `lambda t: tf.square(t)` in 3.11 and 3.12
OF_3_8 = "YwEAAAAAAAAAAAAAAAEAAAACAAAAQwAAAHMMAAAAfABkARQAZAIXAFMAKQNO6QIAAADpAQAAAKkAKQHaAXRyAgAAAHICAAAA+gRtLnB52gg8bGFtYmRhPgEAAADzAAAAAA=="
SQUARES = {
    (
        3,
        11,
    ): "YwEAAAAAAAAAAAAAAAMAAAADAAAA8zYAAACXAHQAAAAAAAAAAAAAAKABAAAAAAAAAAAAAAAAAAAAAAAAAAB8AKYBAACrAQAAAAAAAAAAUwApAU4pAtoCdGbaBnNxdWFyZSkB2gF0cwEAAAAg+gRtLnB5+gg8bGFtYmRhPnIFAAAAAQAAAHMQAAAAgACNIo8piimQQYksjCyAAPMAAAAA",
    (
        3,
        12,
    ): "YwEAAAAAAAAAAAAAAAMAAAADAAAA8ywAAACXAHQAAAAAAAAAAABqAwAAAAAAAAAAAAAAAAAAAAAAAHwAqwEAAAAAAABTACkBTikC2gJ0ZtoGc3F1YXJlKQHaAXRzAQAAACD6BG0ucHn6CDxsYW1iZGE+cgUAAAABAAAAcw4AAACAAIwijymJKZBBiyyAAPMAAAAA",
}


def written(keras, file, *layers):
    keras.Sequential([keras.Input([3]), *layers]).save(file)
    return file


def with_custom_layer(keras, folder):
    class Scale(keras.layers.Layer):
        def call(self, t):
            return t

    def bump(t):
        return t

    (folder / "layers.py").write_text(LAYERS)
    (folder / "helper.py").write_text("FACTOR = 2")
    file = folder / ("m.keras" if keras.__name__ == "keras" else "m.h5")
    layers = Scale(), keras.layers.Activation(bump), keras.layers.Lambda(lambda t: t, name="lambda")
    return written(keras, file, *layers)


def test_all_missing_names_are_listed_and_supplying_them_works(any_keras, tmp_path):
    file = with_custom_layer(any_keras, tmp_path)
    with refused("'Scale', 'bump'.*Lambda layer 'lambda'.*'lambda_'.*CustomObjects"):
        pytf.TFModel(file)
    with (tmp_path / "layers.py").open("a") as code:
        code.write("def lambda_(t): return -t")
    model = pytf.TFModel(file, custom_objects=tmp_path / "layers.py")
    assert model.predict(x).tolist() == (-(2 * x + 1)).tolist()
    assert not (tmp_path / "__pycache__").exists()


def test_from_octave_and_the_command_line_and_after_a_change(tf_keras, tmp_path):
    with_custom_layer(tf_keras, tmp_path)
    (tmp_path / "layers.py").write_text(f"{LAYERS}\nlambda_ = bump")
    code = (
        'assert (TFModel ("m.h5", "CustomObjects", "layers").predict ([1 2 3]), single ([4 6 8]))'
    )
    assert "converting" in octave(code, tmp_path).stderr
    assert octave(code, tmp_path).stderr == ""
    (tmp_path / "x.csv").write_text("1,2,3")
    # A file that the named one imports counts too, even if its size and its time stay the same.
    before = (tmp_path / "helper.py").stat()
    (tmp_path / "helper.py").write_text("FACTOR = 3")
    os.utime(tmp_path / "helper.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    words = [sys.executable, "-m", "pytf", "run", "m.h5", "x.csv", "--custom-objects", "layers"]
    assert succeeded(words, cwd=tmp_path).stdout == "5.0,8.0,11.0\n"


def test_naming_code_is_no_consent_to_the_files_own(tf_keras, tmp_path):
    file = with_custom_layer(tf_keras, tmp_path)
    edit_keras_file(file, lambda c: c["config"]["layers"][2]["config"].update(activation="system"))
    with refused("code of 'system'.*Lambda layer 'lambda'"):
        pytf.TFModel(file, custom_objects=tmp_path / "layers.py")


def test_code_for_keras_3_serves_an_older_file_and_replaces_only_its_layer(tf_keras, tmp_path):
    layers = tf_keras.layers.Lambda(lambda t: t, name="twice"), tf_keras.layers.Activation("relu")
    file = written(tf_keras, tmp_path / "m.h5", *layers)
    (tmp_path / "new.py").write_text("import keras\ndef twice(t): return keras.ops.multiply(t, 2)")
    assert pytf.TFModel(file, custom_objects=tmp_path / "new.py").predict(x).tolist() == [[2, 0, 6]]


def test_a_subclass_of_model(tmp_path):
    source = """
import keras
@keras.saving.register_keras_serializable("mine")
class Net(keras.Model):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.dense = keras.layers.Dense(2)
    def call(self, t):
        return self.dense(t)
"""
    (tmp_path / "net.py").write_text(source)
    exec(source, names := {"__name__": "net"})
    right = (model := names["Net"]())(x)
    model.save(tmp_path / "m.keras")
    opened = pytf.TFModel(tmp_path / "m.keras", custom_objects=tmp_path / "net.py")
    np.testing.assert_allclose(opened.predict(np.tile(x, (2, 1)))[1:], right, 1e-5)


@pytest.mark.parametrize(
    ("code", "pattern"),
    [
        ("x = 1\nimport nowhere", "line 2 of .*mine.py' needs the module 'nowhere'"),
        (
            "import os; os.kill(os.getpid(), 11)",
            r"converter crashed \((signal 11|status 0xb).*pytf-converter.log",
        ),
    ],
)
def test_faults_in_the_users_code(zoo, tmp_path, code, pattern):
    (tmp_path / "mine.py").write_text(code)
    with refused(pattern):
        pytf.TFModel(zoo / "custom.keras", custom_objects=tmp_path / "mine.py")


def test_what_is_no_file_or_module(zoo):
    with refused("names no file .*, and no module"):
        pytf.TFModel(zoo / "custom.keras", custom_objects="nowhere.py")
    with refused("name of a Python file or module"):
        pytf.TFModel(zoo / "custom.keras", custom_objects={"Homemade": int})


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_trusted_lambda_has_the_usual_names(any_keras, tf, tmp_path, suffix):
    shift = 1.0
    names = {"tf": tf, "np": np, "K": tf.keras.backend, "keras": any_keras, "SCALE": 2}
    function = eval(
        "lambda s: lambda t, k, by=2: keras.activations.relu(K.abs(tf.square(t))) * np.float32(k * by) + s",
        names,
    )(shift)
    file = written(
        any_keras,
        tmp_path / f"m{suffix}",
        any_keras.layers.Lambda(function, arguments={"k": 3}, output_shape=lambda s: s),
    )
    with refused("Lambda layer .*Trusted", pytf.PermissionDeniedError):
        pytf.TFModel(file)
    assert pytf.TFModel(file, trusted=True).predict(x).tolist() == (6 * x**2 + 1).tolist()
    written(
        any_keras, file, any_keras.layers.Lambda(eval("lambda t: SCALE * t", names), name="scaling")
    )
    with refused("'SCALE' .used by the Lambda layer 'scaling'.*CustomObjects"):
        pytf.TFModel(file, trusted=True)


def test_bytecode_of_another_python_is_never_run(tf_keras, tmp_path):
    file = written(tf_keras, tmp_path / "m.h5", tf_keras.layers.Lambda(lambda t: t, name="old"))
    for code in (
        OF_3_8,
        *(text for version, text in SQUARES.items() if version != sys.version_info[:2]),
    ):
        edit_keras_file(
            file,
            lambda c, code=code: c["config"]["layers"][1]["config"].update(
                function=[code, None, None]
            ),
        )
        for trusted in (False, True):
            with refused("layer 'old'.*another version of Python.*CustomObjects") as caught:
                pytf.TFModel(file, trusted=trusted)
            assert "Trusted" not in str(caught.value)


def test_this_pythons_own_bytecode_is_recognized():
    functions = [re.escape, os.path.join, base64.b64decode, lambda t: [k * t for k in t]]
    assert all(
        bytecode.is_of_this_python(base64.b64encode(marshal.dumps(f.__code__)).decode())
        for f in functions
    )


def test_a_subclass_of_lambda_runs_no_stored_code(tf_keras, tmp_path):
    class Sub(tf_keras.layers.Lambda):
        pass

    marker = tmp_path / "ran"
    code = eval(f"lambda t: open({str(marker)!r}, 'w').close() or t", {})
    file = written(tf_keras, tmp_path / "m.h5", Sub(code))
    marker.unlink()
    (tmp_path / "sub.py").write_text("import keras\nclass Sub(keras.layers.Lambda): pass")
    with refused("would load Python code.*Trusted"):
        pytf.TFModel(file, custom_objects=tmp_path / "sub.py")
    assert not marker.exists()


def test_a_replacement_binds_only_the_layer_that_is_meant(tf_keras, tmp_path):
    def part(name, *layers):
        return tf_keras.Sequential([tf_keras.Input([3]), *layers], name)

    layer = tf_keras.layers.Lambda
    first = part("a", layer(lambda t: t + 1, name="f"), layer(lambda t: t, name="softmax"))
    second = part("b", layer(lambda t: 2 * t, name="f"))
    file = written(tf_keras, tmp_path / "m.h5", first, second)
    (tmp_path / "mine.py").write_text("from keras.activations import softmax\ndef f(t): return t")
    with refused("function 'a_f', 'softmax', 'b_f'"):
        pytf.TFModel(file, custom_objects=tmp_path / "mine.py")
