"""Only `predict` moves a model's state on, and no row of a batch affects another unnoticed."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from support import as_tflite, refused

import pytf

pytestmark = pytest.mark.usefixtures("quick_converters")
random = np.random.default_rng(0)


@pytest.mark.parametrize("signatures", [1, 2])
def test_a_fused_lstm_starts_afresh_at_each_call(tf, tf_keras, tmp_path, signatures):
    stock = tf_keras.Sequential([tf_keras.layers.LSTM(2, batch_input_shape=(1, 4, 3))])
    spec = tf.TensorSpec([1, 4, 3])
    calls = {
        f"s{k}": tf.function(lambda x, k=k: stock(x) + k).get_concrete_function(spec)
        for k in range(signatures)
    }
    stock.save(tmp_path / "lstm", signatures=calls)
    file, x = as_tflite(tmp_path / "lstm"), random.random((3, 4, 3), "f")
    expected = np.concatenate([stock(row[None]) for row in x])
    for k in range(signatures):
        model = pytf.TFModel(file, signature=f"s{k}")
        for _ in range(3):
            np.testing.assert_allclose(model.predict(x[0]), expected[:1] + k, atol=1e-5)
        np.testing.assert_allclose(model.predict(x, batch_size=1), expected + k, atol=1e-5)


@pytest.fixture
def stepping(tf, saved):
    h = tf.Variable(1.0, name="h")

    def step(x):
        with tf.name_scope("scaled"):
            y = x * h
        h.assign_add(1.0)
        return y

    return saved(step, tf.TensorSpec([None, 3]), h=h)


def test_derivatives_and_layers_leave_the_state_as_it_is(stepping):
    model = pytf.TFModel(stepping)
    for h in (1, 2):
        np.testing.assert_array_equal(model.jacobian([1, 2, 3])[0], h * np.eye(3))
        assert model.gradient([1, 1, 1], weights=[1, 2, 3])[0].tolist() == [h, 2 * h, 3 * h]
        assert model.gradient([1, 1, 1])[1].tolist() == [[h] * 3]
        assert model.activations([1, 1, 1], "scaled").tolist() == [[h] * 3]
        assert model.predict([1, 1, 1]).tolist() == [[h] * 3]


def test_a_derivative_sees_what_its_own_run_has_written(tf, saved, tmp_path):
    h = tf.Variable(1.0, name="h")
    model = pytf.TFModel(saved(lambda x: x * h.assign_add(1.0), tf.TensorSpec([None, 1]), h=h))
    assert [model.gradient(1)[0], model.gradient(1)[0], model.predict(1)] == [2, 2, 2]
    storing = saved(lambda x: x * h.assign(x[0, 0]), tf.TensorSpec([None, 1]), h=h)
    with refused("through the variable 'h'"):
        pytf.TFModel(storing).gradient(1)
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x, old = v1.placeholder("float32", [None, 1]), v1.Variable(1.0, use_resource=False)
        session.run(old.initializer)
        v1.saved_model.simple_save(
            session, str(tmp_path / "old"), {"x": x}, {"y": x * old.assign_add(1)}
        )
    model = pytf.TFModel(tmp_path / "old")
    assert [model.gradient(1)[0], model.gradient(1)[0], model.predict(1), model.predict(1)] == [
        2,
        2,
        2,
        3,
    ]


def test_a_stateful_gru(tf, any_keras, tmp_path):
    gru = any_keras.layers.GRU(2, stateful=True)
    stock = any_keras.Sequential([any_keras.Input(batch_shape=[1, 4, 3]), gru])
    stock.save(tmp_path / "gru.keras")
    model, x = pytf.TFModel(tmp_path / "gru.keras"), tf.constant(random.random((1, 4, 3), "f"))
    for _ in range(2):
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(x)
            y = stock(x)
        expected = tape.batch_jacobian(y, x, experimental_use_pfor=False)
        np.testing.assert_allclose(model.jacobian(x.numpy()), expected, atol=1e-5)
        np.testing.assert_allclose(model.predict(x.numpy()), y, atol=1e-5)


def test_a_jacobian_of_a_random_model_is_refused(load):
    with refused("random numbers"):
        load("random").jacobian([1, 2, 3])


def test_variables_without_a_shared_name_are_each_their_own(tf, graph):
    for name, shared in {"A": "", "B": "", "C": "both", "D": "both"}.items():
        named = {"shared_name": shared} if shared else {}
        graph.op("VarHandleOp", dtype="float64", shape=[], name=name, **named)
    graph.op("ReadVariableOp", ["D"], dtype="float64", name="read_d")
    foreign = tf.compat.v1.GraphDef.FromString(graph.to_graph_def())
    for node in foreign.node[:2]:
        del node.attr["shared_name"]
    for each in (graph, pytf.TF_Graph.from_graph_def(foreign.SerializeToString())):
        session = pytf.TF_Session(each)
        for value, name in enumerate("ABC"):
            session.set_variable(name, value)
        assert [*map(session.get_variable, "ABC"), session.run([], [], "read_d")] == [0, 1, 2, 2]


def test_eager_resources_without_a_shared_name_are_each_their_own():
    new_variable = pytf.TF_Op("VarHandleOp", dtype="int64", shape=[])
    new_table = pytf.TF_Op("MutableHashTableV2", key_dtype="int64", value_dtype="int64")
    variables, tables = [new_variable(), new_variable()], [new_table(), new_table()]
    for value, variable in enumerate(variables):
        pytf.TF_Op("AssignVariableOp")(variable, np.int64(value))
    assert [pytf.TF_Op("ReadVariableOp", dtype="int64")(v).value() for v in variables] == [0, 1]
    pytf.TF_Op("LookupTableInsertV2")(tables[0], np.int64([1]), np.int64([2]))
    assert [pytf.TF_Op("LookupTableSizeV2")(table).value() for table in tables] == [1, 0]


MIXING = {
    "mean": lambda tf, x: x - tf.reduce_mean(x, 0),
    "faint": lambda tf, x: x + 1e-5 * tf.reduce_mean(x, 0),
    "largest": lambda tf, x: x / tf.maximum(tf.reduce_max(x), 10),
    "running sum": lambda tf, x: tf.cumsum(x),
    "count": lambda tf, x: x / tf.cast(tf.shape(x)[0], x.dtype),
    "place": lambda tf, x: x + tf.cast(tf.range(tf.shape(x)[0]), x.dtype)[:, None],
    "place, on large values": lambda tf, x: (
        300 + x + tf.cast(tf.range(tf.shape(x)[0]), x.dtype)[:, None]
    ),
    "lag": lambda tf, x: x - tf.pad(x, [[3, 0], [0, 0]])[:-3],
    "neighbours": lambda tf, x: tf.math.top_k(x @ tf.transpose(x), 3).values,
    "pairs": lambda tf, x: tf.repeat(tf.reduce_mean(tf.reshape(x, [-1, 2, 3]), 1), 2, 0),
    "with faint noise": lambda tf, x: (
        tf.tanh(x - tf.reduce_mean(x, 0)) + 1e-6 * tf.random.uniform(tf.shape(x))
    ),
    "with noise": lambda tf, x: x - tf.reduce_mean(x, 0) + tf.random.uniform(tf.shape(x)),
}


@pytest.mark.parametrize("kind", MIXING)
def test_a_model_that_mixes_rows_is_not_split_or_merged(tf, saved, kind):
    folder = saved(lambda x: MIXING[kind](tf, x), tf.TensorSpec([None, 3]))
    model, x = pytf.TFModel(folder), np.ones((10, 3))
    with refused("BatchSize .* mixes the rows"):
        model.predict(x, batch_size=4)
    assert model.predict(x, batch_size=10).shape == (10, 3)
    with refused("MaxBatchSize .* (mixes the rows|randomness)"):
        pytf.TFModel(folder, max_batch_size=8)


def test_mixing_in_integers_strings_sparse_matrices_and_tflite(tf, saved):
    whole = saved(lambda x: x - tf.reduce_max(x), tf.TensorSpec([None], "int32"))
    text = saved(lambda x: tf.unique(x).idx, tf.TensorSpec([None], "string"))
    sparse = tf.function(lambda x: tf.sparse.reduce_sum(x, 1) / tf.sparse.reduce_sum(x))
    concrete = sparse.get_concrete_function(x=tf.SparseTensorSpec([None, 4], tf.float32))
    tf.saved_model.save(tf.Module(), whole.with_name("sparse"), signatures=concrete)
    for path, x in {
        whole: [5] * 6,
        as_tflite(whole): [5] * 6,
        text: ["a"] * 6,
        whole.with_name("sparse"): scipy.sparse.csr_array(np.ones((6, 4))),
    }.items():
        with refused("mixes the rows"):
            pytf.TFModel(path).predict(x, batch_size=2)
    with refused("mixes the rows"):
        pytf.TFModel(whole, max_batch_size=8).predict([5])


def test_a_model_that_writes_files_is_probed_with_the_users_rows_only(
    tf, saved, tmp_path, monkeypatch
):
    def writing(names):
        tf.map_fn(
            lambda name: (tf.io.write_file(name, name), 0)[1], names, fn_output_signature="int32"
        )
        return tf.strings.length(names)

    model = pytf.TFModel(saved(writing, tf.TensorSpec([None], "string")))
    (folder := tmp_path / "written").mkdir()
    monkeypatch.chdir(folder)
    assert model.predict(["a", "bb", "c"], batch_size=2).tolist() == [1, 2, 1]
    assert sorted(file.name for file in folder.iterdir()) == ["a", "bb", "c"]


def test_a_switch_that_turns_mixing_on_is_probed_again(tf, saved):
    specs = tf.TensorSpec([None, 3]), tf.TensorSpec([], "bool")
    model = pytf.TFModel(
        saved(lambda x, on: tf.cond(on, lambda: x - tf.reduce_mean(x, 0), lambda: x), *specs)
    )
    assert model.predict(np.ones((4, 3)), False, batch_size=2).all()
    with refused("mixes the rows"):
        model.predict(np.ones((4, 3)), True, batch_size=2)


def test_new_weights_are_probed_again(tf, saved):
    share = tf.Variable(0.0, name="share")
    model = pytf.TFModel(
        saved(lambda x: x - share * tf.reduce_mean(x, 0), tf.TensorSpec([None, 3]), share=share)
    )
    assert model.predict(np.ones((4, 3)), batch_size=2).all()
    model.session.set_variable("share", 1)
    with refused("mixes the rows"):
        model.predict(np.ones((4, 3)), batch_size=2)


def test_a_model_with_state_is_not_split_but_a_random_one_is(stepping, load, any_keras, tmp_path):
    for path in (stepping, as_tflite(stepping)):
        model = pytf.TFModel(path)
        with refused("BatchSize needs a model without state"):
            model.predict(np.ones((4, 3)), batch_size=2)
        assert model.predict([1, 1, 1]).tolist() == [[1, 1, 1]]
    x = any_keras.Input([3])
    any_keras.Model(x, any_keras.layers.Dropout(0.5)(x, training=True)).export(
        str(tmp_path / "dropout")
    )
    for model in (load("random"), pytf.TFModel(tmp_path / "dropout")):
        assert model.predict(np.ones((40, 3)), batch_size=4).std() > 0.1


def test_a_model_that_mixes_rows_is_not_spread_over_a_cluster(load):
    import distributed

    options = {"n_workers": 1, "processes": False, "dashboard_address": None}
    with (
        distributed.Client(set_as_default=False, **options) as client,
        refused("mixes the rows"),
    ):
        load("mixing").predict(np.ones((10, 3)), batch_size=4, cluster=client)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_calls_from_several_threads_each_move_the_state_on(tf, precision):
    state = tf.Variable(tf.zeros([200, 200]))

    @tf.function(input_signature=[tf.TensorSpec([])])
    def step(x):
        return state.assign(state @ tf.eye(200) + x)[0, 0]

    model = pytf.TFModel(step, precision=precision)
    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(model.predict, [1] * 200)) == list(range(1, 201))
