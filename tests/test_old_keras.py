"""Files of older Kerases, made by changing a new one's description to what those wrote."""

import importlib
import json
import re

import h5py
import numpy as np
import pytest
from support import edit_keras_file, refused

import pytf
from pytf.convert import keras_repairs, runner

pytestmark = pytest.mark.usefixtures("quick_converters")
x = np.random.default_rng(0).normal(size=(2, 4, 3)).astype("float32")


def settings(change):
    return lambda config: change(config["config"]["layers"][-1]["config"])


def check(keras, layer, file, version, change, given=x, right=None):
    inputs = keras.Input(given.shape[1:])
    model = keras.Model(inputs, layer(inputs))
    model.save(file)
    edit_keras_file(file, change, version)
    right = model(given, training=False) if right is None else right
    np.testing.assert_allclose(pytf.TFModel(file).predict(given), right, atol=1e-5)


@pytest.mark.parametrize(
    ("version", "layer", "change"),
    [
        ("2.1.4", lambda L: L.GRU(2, reset_after=False), lambda s: s.pop("reset_after")),
        ("2.0.4", lambda L: L.LeakyReLU(0.5), lambda s: s.update(alpha={"type": "ndarray", "value": 0.5})),
        ("2.0.0", lambda L: L.Dense(3), lambda s: s.update(bias_initializer="identity")),
        ("2.2.4", lambda L: L.Activation("relu"), lambda s: s.update(activation="relu6")),
        ("2.2.4", lambda L: L.Dense(3), lambda s: s.update(kernel_regularizer={"class_name": "Mine", "config": {}}, kernel_initializer="mine")),
        ("2.4.0", lambda L: lambda t: L.MultiHeadAttention(2, 2)(t, t), lambda s: s.pop("query_shape")),
    ],
)  # fmt: skip
def test_settings_of_keras_2(tf_keras, tmp_path, version, layer, change):
    check(tf_keras, layer(tf_keras.layers), tmp_path / "m.h5", version, settings(change))


def test_an_embedding_that_noted_the_type_of_its_indices(tf_keras, tmp_path):
    change = settings(lambda s: s.update(dtype="int32"))
    check(tf_keras, tf_keras.layers.Embedding(5, 2), tmp_path / "m.h5", "2.0.4", change, np.eye(3))


@pytest.mark.parametrize(
    ("mode", "name"), [("sum", "Add"), ("ave", "Average"), ("concat", "Concatenate")]
)
def test_the_merge_layer(tf_keras, tmp_path, mode, name):
    def change(config):
        last = config["config"]["layers"][-1]
        last.update(
            class_name="Merge", config={"name": last["name"], "mode": mode, "concat_axis": -1}
        )

    layers = tf_keras.layers
    check(
        tf_keras,
        lambda t: getattr(layers, name)()([t, layers.Dense(3)(t)]),
        tmp_path / "m.h5",
        "2.0.8",
        change,
    )


@pytest.mark.parametrize(
    ("version", "is_old"), [("2.2.4", True), ("2.2.4-tf", False), ("2.9.0", False)]
)
def test_bilinear_upsampling_is_that_of_its_time(tf, tf_keras, tmp_path, version, is_old):
    right = tf.compat.v1.image.resize_bilinear(x[..., None], (8, 6), half_pixel_centers=not is_old)
    layer = tf_keras.layers.UpSampling2D(interpolation="bilinear")
    check(tf_keras, layer, tmp_path / "m.h5", version, len, x[..., None], right)


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_layers_made_for_cudnn(tf_keras, tmp_path, kind):
    module = importlib.import_module(f"tf_keras.src.layers.rnn.cudnn_{kind.lower()}")
    cudnn, plain = (
        tf_keras.Sequential([tf_keras.layers.Bidirectional(layer(2), input_shape=(4, 3))])
        for layer in (getattr(module, f"CuDNN{kind}"), getattr(tf_keras.layers, kind))
    )
    cudnn.set_weights([np.random.default_rng(0).normal(size=w.shape) for w in cudnn.weights])
    cudnn.save(tmp_path / "m.h5")
    plain.load_weights(str(tmp_path / "m.h5"))
    np.testing.assert_allclose(pytf.TFModel(tmp_path / "m.h5").predict(x), plain(x), atol=1e-5)


@pytest.mark.parametrize("separator", ["/", "\\"])
def test_weights_as_keras_2_13_named_them(tf_keras, tmp_path, separator):
    layers = tf_keras.layers
    model = tf_keras.Sequential(
        [layers.Dense(3, input_shape=(4, 3)), layers.Dense(3), layers.Dense(3)]
    )
    (tmp_path / "m.json").write_text(model.to_json())
    with h5py.File(tmp_path / "m.weights.h5", "w") as file:
        file.create_group("vars")
        for name, layer in zip(["dense", "dense_2", "dense_4"], model.layers, strict=True):
            for number, weights in enumerate(layer.get_weights()):
                file[f"_layer_checkpoint_dependencies{separator}{name}/vars/{number}"] = weights
    np.testing.assert_allclose(pytf.TFModel(tmp_path / "m.json").predict(x), model(x), atol=1e-5)


def test_forms_of_keras_3(tf, tmp_path):
    import keras

    def old_initializer(found):
        found["recurrent_initializer"]["class_name"] = "OrthogonalInitializer"

    def named_with_its_module(found):
        found["activation"]["module"] = tf.math.sin.__module__  # Keras 3.9 leaves that out.

    def recorded_training(config):
        config["config"]["layers"][-1]["inbound_nodes"][0]["kwargs"] = {"training": True}

    layers, file = keras.layers, tmp_path / "m.keras"
    check(keras, layers.LSTM(2), file, "3.6.0", settings(old_initializer))
    check(keras, layers.RandomZoom(0.5), file, "3.11.3", recorded_training, x[..., None])
    check(keras, layers.Dense(2, tf.math.sin), file, None, settings(named_with_its_module))
    check(
        keras, lambda t: layers.Attention()([t, t])[:, 1:] + t[:, :3], tmp_path / "m.h5", None, len
    )
    model = keras.Sequential([keras.Input([4, 3]), layers.Dense(2)])
    model.save(file)
    edit_keras_file(file, lambda config: config.update(build_config={"shapes_dict": {}}), "3.3.3")
    np.testing.assert_allclose(pytf.TFModel(file).predict(x), model(x), atol=1e-5)


def test_each_repair_is_for_some_versions():
    for repair in keras_repairs.REPAIRS:
        assert repair.first[0] == repair.last[0] and re.compile(repair.classes)


def test_keras_1_is_named_with_the_way_to_convert_it(zoo, tmp_path):
    (file := tmp_path / "m.h5").write_bytes((zoo / "keras2.h5").read_bytes())
    edit_keras_file(file, len, "1.2.2")
    with refused("Keras 1.2.2.*To convert it.*keras==2.2.4", pytf.UnimplementedError):
        pytf.TFModel(file)


@pytest.mark.parametrize(
    ("version", "change", "pattern"),
    [
        (
            "99.0",
            lambda s: s.update(novelty=1),
            "layer 'last'.*setting 'novelty'.*Upgrade with.*keras",
        ),
        (
            "3.0.0",
            lambda s: s.update(units="many"),
            "layer 'last' .Dense. cannot be built.*SavedModel",
        ),
    ],
)
def test_a_layer_that_keras_refuses_is_named_without_keras_own_text(
    tmp_path, version, change, pattern
):
    import keras

    keras.Sequential([keras.Input([3]), keras.layers.Dense(2, name="last")]).save(
        tmp_path / "m.keras"
    )
    edit_keras_file(tmp_path / "m.keras", settings(change), version)
    with refused(pattern) as caught:
        pytf.TFModel(tmp_path / "m.keras")
    assert not re.search(r"Error|Exception|\{|\x1b|\n", str(caught.value))
    assert str(runner.log_file()) in str(caught.value)


def test_the_users_keras_settings_do_not_matter(tf_keras, tmp_path, monkeypatch):
    monkeypatch.undo()
    (tmp_path / "keras.json").write_text(json.dumps({"image_data_format": "channels_first"}))
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    change = settings(lambda s: s.pop("data_format"))
    check(
        tf_keras, tf_keras.layers.MaxPooling2D(), tmp_path / "m.h5", "2.1.2", change, x[..., None]
    )


def test_an_authors_own_is_not_taken_for_what_keras_has_named_so_since(tf_keras, tmp_path):
    layers = [tf_keras.layers.Dense(2, "gelu"), tf_keras.layers.LayerNormalization()]
    tf_keras.Sequential([tf_keras.Input([3]), *layers]).save(file := tmp_path / "m.h5")
    edit_keras_file(file, settings(lambda own: own.pop("axis")), "2.2.4")
    with refused("code of 'gelu', 'LayerNormalization'.*CustomObjects"):
        pytf.TFModel(file)
