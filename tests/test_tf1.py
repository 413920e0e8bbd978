"""Checkpoints and frozen graphs of TensorFlow 1, with what training leaves in them."""

import pickle
import re
import shutil

import numpy as np
import pytest
from support import octave, refused

import pytf
from pytf.cli.main import main

x = np.float32([[1, -2, 3], [0.5, 0, 1]])


@pytest.fixture(params=[False, True], ids=["references", "resources"])
def trained(request, tf, tmp_path):
    """Writes the checkpoints of a classifier's training, and frozen graphs. Gives its result."""
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph, v1.Session() as session:
        given, labels = (
            v1.placeholder("float32", [None, 3], "x"),
            v1.placeholder("int64", [None], "labels"),
        )
        keep = v1.placeholder("float32", name="keep_prob")
        weights = v1.get_variable("w", [3, 2], use_resource=request.param)
        logits = v1.nn.dropout(given, keep_prob=keep) @ weights
        y = tf.nn.softmax(logits)
        loss = -tf.reduce_mean(tf.math.log(tf.gather(y, labels, batch_dims=1)), name="loss")
        tf.reduce_mean(tf.cast(tf.argmax(logits, 1) == labels, "float32"), name="accuracy")
        step = v1.train.AdamOptimizer(0.1).minimize(loss)
        session.run(v1.global_variables_initializer())
        saver = v1.train.Saver({"renamed": weights})
        for number in (9, 10):
            session.run(step, {given: x, labels: [0, 1], keep: 1})
            saver.save(
                session, str(tmp_path / "run" / "model.ckpt"), number, write_meta_graph=number == 9
            )
        v1.train.write_graph(graph, str(tmp_path / "run"), "graph.pbtxt")
        if not request.param:
            for name, ends in {
                "trained": [step.name, "accuracy"],
                "scored": [loss.op.name],
            }.items():
                frozen = v1.graph_util.convert_variables_to_constants(
                    session, graph.as_graph_def(), ends
                )
                (tmp_path / f"{name}.pb").write_bytes(frozen.SerializeToString())
        return session.run(y, {given: x, keep: 1})


def suggested(error):
    return re.search(r"likely outputs.*?: '(\w+)'", str(error))[1]


def test_a_checkpoint_by_any_of_its_paths(trained, tmp_path):
    moved = shutil.move(tmp_path / "run", tmp_path / "moved [1]")
    with refused("which tensors are its outputs.*OutputNames") as caught:
        pytf.TFModel(moved)
    for name in (".", "checkpoint", "model.ckpt-10", "model.ckpt-10.index"):
        model = pytf.TFModel(moved / name, output_names=suggested(caught.value))
        np.testing.assert_allclose(
            model.predict({"x": x, "keep_prob": 1})["Softmax"], trained, 1e-5
        )
    earlier = pytf.TFModel(moved / "model.ckpt-9.meta", output_names="Softmax")
    assert not np.allclose(earlier.predict({"x": x, "keep_prob": 1})["Softmax"], trained)
    model.save(tmp_path / "saved")
    later = pytf.TFModel(
        moved / "model.ckpt-9.meta", output_names="Softmax", weights_file="model.ckpt-10"
    )
    for copy in (pickle.loads(pickle.dumps(model)), pytf.TFModel(tmp_path / "saved"), later):
        np.testing.assert_allclose(copy.predict({"x": x, "keep_prob": 1})["Softmax"], trained, 1e-5)
    with refused("not frozen.*Open the checkpoint"):
        pytf.TFModel(moved / "graph.pbtxt", output_names="Softmax")


def test_a_switch_is_not_guessed_but_its_value_is_suggested(trained, tmp_path):
    model = pytf.TFModel(tmp_path / "run", output_names="Softmax")
    for given in (x, {"x": x}):
        with refused("'keep_prob' is usually 1"):
            model.predict(given)


def test_stale_shapes_devices_and_unknown_training_ops(tf, trained, tmp_path):
    file = tmp_path / "run" / "model.ckpt-9.meta"
    meta_graph = tf.compat.v1.MetaGraphDef.FromString(file.read_bytes())
    for node in meta_graph.graph_def.node:
        node.device = "/job:ps/task:0/device:GPU:3"
        if node.op == "Softmax":
            node.attr["_output_shapes"].list.shape[0].dim.add(size=7)
    meta_graph.graph_def.node.add(name="extra", op="FromAnAddOn", input=["loss"])
    file.write_bytes(meta_graph.SerializeToString())
    code = 'disp (size (TFModel ("run", "OutputNames", "Softmax", "InputNames", {"x", "keep_prob"}).predict (1:3, 1)))'
    assert octave(code, tmp_path).stdout.split() == ["1", "2"]


@pytest.mark.parametrize("trained", [False], indirect=True)
def test_frozen_graphs_with_training_left_in_them(trained, tmp_path, capsys):
    scored = pytf.TFModel(tmp_path / "scored.pb")
    with refused("takes 3 inputs.*likely outputs") as also:
        scored.predict(x)
    assert main(["show", str(tmp_path / "scored.pb")]) == 0
    assert {suggested(text) for text in (also.value, scored, capsys.readouterr().out)} == {
        "Softmax"
    }
    model = pytf.TFModel(tmp_path / "trained.pb")
    np.testing.assert_allclose(model.predict({"x": x, "keep_prob": 1})["Softmax"], trained, 1e-5)


@pytest.fixture
def old_cond(tf):
    tf.compat.v1.disable_control_flow_v2()
    yield tf.compat.v1.cond
    tf.compat.v1.enable_control_flow_v2()


@pytest.mark.parametrize("has_default", [False, True])
def test_frozen_batch_statistics_and_keras_learning_phase(tf, old_cond, tmp_path, has_default):
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph, v1.Session() as session:
        given, name = v1.placeholder("float32", [None, 3], "x"), "dropout_1/keras_learning_phase"
        phase = (
            v1.placeholder_with_default(False, [], name)
            if has_default
            else v1.placeholder("bool", name=name)
        )
        mean = v1.get_variable("mean", initializer=[1.0, 1, 1], use_resource=False)

        def learn():
            with tf.control_dependencies([v1.assign_sub(mean, given[0])]):
                return -given

        tf.identity(old_cond(phase, learn, lambda: given - mean), "y")
        session.run(mean.initializer)
        frozen = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["y"])
    (file := tmp_path / "model.pb").write_bytes(frozen.SerializeToString())
    model = pytf.TFModel(file)
    assert [each.key for each in model.inputs] == ["x"]
    for result in (
        model.predict(x),
        model.predict(x.T, format="CB"),
        model.predict(x, batch_size=1),
    ):
        assert result.tolist() == (x - 1).tolist()
    for key in ("keras_learning_phase", name):
        assert model.predict({"x": x, key: True})["y"].tolist() == (-x).tolist()
    assert pytf.TFModel(file, input_names=["x", name]).predict(x, True).tolist() == (-x).tolist()
    octave(
        'assert (TFModel ("model.pb").predict ([1; 2; 3], "Format", "CB"), single (0:2))', tmp_path
    )


def test_a_signatures_default_values(tf, tmp_path):
    two, a = tf.constant(2.0), tf.constant("a")
    specs = tf.TensorSpec([None, 3]), tf.TensorSpec([]), tf.TensorSpec([], "string")
    serve = tf.function(lambda x, scale=two, name=a: (x * scale, name), specs, autograph=False)
    tf.saved_model.save(tf.Module(), tmp_path, serve)
    model = pytf.TFModel(tmp_path)
    assert "optional" in repr(model)
    for result, factor in (
        (model.predict(x)[0], 2),
        (model.predict(x, 3)[0], 3),
        (model.predict({"x": x})["output_0"], 2),
    ):
        assert result.tolist() == (factor * x).tolist()
    code = """
      model = TFModel (pwd);
      assert (model.predict (1:3, "Format", "BC"), {single([2 4 6]), "a"});
      assert (model.predict (1:3, 1, "b", "Format", "BC"), {single(1:3), "b"});
    """
    octave(code, tmp_path)


def test_a_module_of_tf_hub_for_tensorflow_1(tf, tmp_path):
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        given, factor = v1.placeholder("float32", [None, 3]), v1.get_variable("w", initializer=5.0)
        session.run(factor.initializer)
        builder = v1.saved_model.Builder(str(tmp_path / "module"))
        signature = v1.saved_model.predict_signature_def({"x": given}, {"default": given * factor})
        builder.add_meta_graph_and_variables(session, [], {"default": signature})
        builder.save()
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    saved = SavedModel.FromString((file := tmp_path / "module" / "saved_model.pb").read_bytes())
    saved.meta_graphs[0].ClearField("saver_def")
    file.write_bytes(saved.SerializeToString())
    assert pytf.TFModel(tmp_path / "module").predict(x).tolist() == (5 * x).tolist()


def checkpoint_of(tf, folder, network):
    """`network` gives the result and its labels. Returns a session for the right answers."""
    v1 = tf.compat.v1
    with tf.Graph().as_default():
        y, labels = network(v1, v1.get_variable("w", [3, 1]))
        v1.train.AdamOptimizer().minimize(tf.reduce_mean(tf.square(y - labels)))
        (session := v1.Session()).run(v1.global_variables_initializer())
        v1.train.Saver().save(session, str(folder / "model"))
    return session


def test_a_step_on_the_way_is_not_taken_for_the_output(tf, tmp_path):
    def network(v1, w):
        return 14 * tf.sigmoid(v1.placeholder("float32", [None, 3]) @ w), v1.placeholder("float32")

    checkpoint_of(tf, tmp_path, network)
    with refused("likely outputs.*'Sigmoid', 'mul'"):
        pytf.TFModel(tmp_path)
    next(tmp_path.glob("*.data-*")).unlink()
    with refused("weights.* are missing or damaged"):
        pytf.TFModel(tmp_path, output_names="mul")


@pytest.mark.parametrize("default", [False, True])
def test_an_iterator_is_an_input_and_a_switch_never_stays_on(tf, tmp_path, default):
    def network(v1, w):
        data = tf.data.Dataset.from_tensor_slices((x, x[:, :1])).batch(1)
        given, labels = v1.data.make_one_shot_iterator(data).get_next()
        sign = tf.where(v1.placeholder_with_default(default, [], "is_training"), -1.0, 1.0)
        return (given * sign) @ w, labels

    right = x @ checkpoint_of(tf, tmp_path, network).run("w/Read/ReadVariableOp:0")
    model = pytf.TFModel(tmp_path)
    for flag, sign in ((False, 1), (True, -1)):
        (result,) = model.predict({"IteratorGetNext.0": x, "is_training": flag}).values()
        np.testing.assert_allclose(result, sign * right, 1e-5)
    if default:
        with refused("'is_training' is usually false"):
            model.predict(x)
    else:
        np.testing.assert_allclose(model.predict(x), right, 1e-5)
