"""Without `Trusted`, a Keras file may hold only what is known to do nothing but compute."""

import inspect
import json
import zipfile

import h5py
import numpy as np
import pytest
from support import refused

import pytf
from pytf.convert import keras_allowed


def layer(kind, **settings):
    return {"class_name": kind, "config": settings}


def function(module, name, **more):
    return layer(
        "Dense", activation={"class_name": "function", "module": module, "config": name, **more}
    )


@pytest.mark.parametrize(
    "part",
    [
        layer(
            "RNN", cell=layer("ResidualWrapper", residual_fn=["code"], residual_fn_type="lambda")
        ),
        layer("RNN", cell=layer("DropoutWrapper")),
        layer("SlicingOpLambda", function="io.write_file"),
        layer("TFOpLambda", function="print"),
        layer("TFOpLambda", function="compat.v1.Print"),
        layer("TFOpLambda", function="raw_ops.WriteFile"),
        layer("TFOpLambda", function="io.gfile.remove"),
        layer("TFOpLambda", function="random.fixed_unigram_candidate_sampler"),
        layer("TensorFlowOpLayer", node_def={"op": "WriteFile"}),
        layer("InstanceMethod", attr_name="__getattribute__"),
        layer("ClassMethod", cls_symbol="io.gfile.GFile", method_name="values"),
        layer("TFSMLayer", filepath="elsewhere"),
        layer("StringLookup", vocabulary="secret.txt"),
        layer("TimeDistributed", layer=layer("Lambda")),
        layer("Dense", compile_config=layer("Lambda")),
        {**layer("Dense"), "module": "keras.src.utils.file_utils"},
        function("builtins", "exec"),
        function("os", "system"),
        function("keras.utils", "get_file"),
    ],
    ids=lambda part: json.dumps(part)[15:80],
)
def test_what_could_do_more_than_compute_is_refused(tmp_path, part):
    with h5py.File(tmp_path / "model.h5", "w") as file:
        file.attrs["model_config"] = json.dumps(layer("Sequential", layers=[part]))
    with refused("Trusted|CustomObjects"):
        pytf.TFModel(tmp_path / "model.h5")


def test_a_real_file_that_writes_on_opening(tf, tf_keras, tmp_path):
    x = tf_keras.Input([1])
    tf_keras.Model(x, tf.abs(x)).save(tmp_path / "model.h5")
    with h5py.File(tmp_path / "model.h5", "r+") as file:
        config = json.loads(file.attrs["model_config"])
        calling = config["config"]["layers"][1]
        calling["config"]["function"] = "print"
        calling["inbound_nodes"][0][3] = {"output_stream": f"file://{tmp_path}/written"}
        file.attrs["model_config"] = json.dumps(config)
    with refused("TFOpLambda layer calls 'print'.*Trusted", pytf.PermissionDeniedError):
        pytf.TFModel(tmp_path / "model.h5")
    assert not (tmp_path / "written").exists()


def test_weights_may_not_be_pickled_or_come_from_another_file(zoo, tmp_path):
    with h5py.File(tmp_path / "external.h5", "w") as weights:
        weights.create_dataset("layers/dense/vars/0", (3, 2), "f4", external=[("secret", 0, 24)])
    for member, pattern in {
        "model.weights.npz": "pickled",
        "model.weights.h5": "another file",
    }.items():
        with (
            zipfile.ZipFile(zoo / "linear.keras") as real,
            zipfile.ZipFile(tmp_path / "m.keras", "w") as made,
        ):
            for name in ("config.json", "metadata.json"):
                made.writestr(name, real.read(name))
            made.write(tmp_path / "external.h5", member)
        with refused(f"{pattern}.*Trusted", pytf.PermissionDeniedError):
            pytf.TFModel(tmp_path / "m.keras")


def test_the_layers_that_keras_has_are_allowed_or_left_out_on_purpose(any_keras):
    modules = (
        any_keras.layers,
        any_keras.initializers,
        any_keras.regularizers,
        any_keras.constraints,
    )
    names = {
        c.__name__ for module in modules for _, c in inspect.getmembers(module, inspect.isclass)
    }
    abstract = {
        "AbstractRNNCell",
        "Constraint",
        "Initializer",
        "InputSpec",
        "Regularizer",
        "Wrapper",
    }
    active = {"DenseFeatures", "FlaxLayer", "JaxLayer", "Lambda", "TFSMLayer", "TorchModuleWrapper"}
    refused_names = {name for name in names if not keras_allowed.CLASSES.fullmatch(name)}
    assert names & active <= refused_names and len(refused_names - abstract - active) < 0.05 * len(
        names
    )
    activations = {
        name for name, _ in inspect.getmembers(any_keras.activations, inspect.isfunction)
    }
    left_out = {name for name in activations if not keras_allowed.ACTIVATIONS.fullmatch(name)}
    assert left_out == {"deserialize", "get", "serialize"}


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_an_ordinary_file_with_op_layers_and_a_compiled_part_opens(tf, any_keras, tmp_path, suffix):
    is_keras3 = any_keras.__name__ == "keras"
    inner = any_keras.Sequential(
        [
            any_keras.Input([3]),
            any_keras.layers.Dense(
                2, tf.nn.relu if suffix == ".keras" and not is_keras3 else "relu"
            ),
        ]
    )
    if not is_keras3:
        inner.add(
            any_keras.layers.Dense(
                2, None, True, tf.random_normal_initializer(), tf.constant_initializer(1)
            )
        )
    inner.compile("adam", "mse")
    x = any_keras.Input([3])
    y = inner(x)
    if not (is_keras3 and suffix == ".h5"):
        y = (any_keras.ops if is_keras3 else tf).exp(y[:, :1] * 2)
    stock = any_keras.Model(x, y)
    stock.save(tmp_path / f"model{suffix}")
    x = np.float32([[1, -2, 3]])
    np.testing.assert_allclose(pytf.TFModel(tmp_path / f"model{suffix}").predict(x), stock(x), 1e-5)
