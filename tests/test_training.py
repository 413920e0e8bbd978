"""`fit` against Keras's own, and what else needs the Keras model behind a file."""

import pickle
import shutil
import signal

import numpy as np
import pytest
from support import octave, refused

import pytf
from pytf.convert import cache

pytestmark = pytest.mark.usefixtures("quick_converters")
random = np.random.default_rng(0)
X, Y = (random.normal(size=(22, width)).astype("float32") for width in (3, 2))
LABELS = random.integers(0, 2, 22)
SPARSE = "sparse_categorical_crossentropy"


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=2e-3, atol=2e-5)


def stacked(keras, shape, *layers):
    keras.utils.set_random_seed(0)
    return keras.Sequential([keras.Input(shape, name="x"), *layers])


def opened(made, folder, name="m.keras"):
    made.save(folder / name)
    return pytf.TFModel(folder / name)


def weights_of(model):
    names = [v.name for v in model.session.variables() if "FLOAT" in v.data_type]
    return {name: model.session.get_variable(name).tolist() for name in names}


def trains_alike(made, model, x, y, loss, keras_loss=None, optimizer="adam", **options):
    made.compile(optimizer, keras_loss or loss)
    same = {"epochs": 3, "batch_size": 8, "shuffle": False}
    theirs = made.fit(x, y, sample_weight=options.get("sample_weights"), verbose=0, **same)
    history = model.fit(x, y, loss=loss, optimizer=optimizer, **same, **options)
    close(history.loss, theirs.history["loss"])
    close(model.predict(x), made(x, training=False))


def kinds(keras):
    layers = keras.layers
    dense = layers.Dense(
        5, "swish", kernel_regularizer="l2", activity_regularizer="l1", kernel_constraint="unit_norm"
    )  # fmt: skip
    return {
        "dense": ([3], dense, layers.BatchNormalization(), layers.Dense(2)),
        "recurrent": ([4, 3], layers.LSTM(3, return_sequences=True), layers.GRU(2)),
        "convolutional": (
            [5, 5, 2], layers.Conv2D(3, 2, use_bias=False), layers.BatchNormalization(),
            layers.ReLU(), layers.MaxPool2D(), layers.Flatten(), layers.Dense(2),
        ),
    }  # fmt: skip


@pytest.mark.parametrize("kind", ["dense", "recurrent", "convolutional"])
def test_three_epochs_agree_with_keras_and_go_back_to_it(any_keras, tmp_path, kind):
    import keras

    made = stacked(any_keras, *kinds(any_keras)[kind])
    x = random.normal(size=(22, *made.input_shape[1:])).astype("float32")
    model = opened(made, tmp_path, "m.keras" if any_keras is keras else "m.h5")
    trains_alike(made, model, x, Y, "mse")
    model.save(tmp_path / "tuned.keras")
    back = keras.models.load_model(tmp_path / "tuned.keras")
    assert [type(a).__name__ for a in back.layers] == [type(a).__name__ for a in made.layers]
    for ours, theirs in zip(back.get_weights(), made.get_weights(), strict=True):
        close(ours, theirs)


@pytest.mark.parametrize(
    ("loss", "activation", "y"),
    [
        ("mae", None, Y),
        ("huber", None, 3 * Y),
        ("binary_crossentropy", "sigmoid", Y > 0),
        ("binary_crossentropy", None, Y > 0),
        ("categorical_crossentropy", "softmax", np.eye(2)[LABELS]),
        (SPARSE, "softmax", LABELS),
        (SPARSE, None, LABELS),
    ],
)
def test_each_loss_from_a_file_and_a_saved_model(tmp_path, loss, activation, y):
    import keras

    made = stacked(keras, [3], keras.layers.Dense(4, "tanh"), keras.layers.Dense(2, activation))
    made.layers[0].trainable = False
    made.export(tmp_path / "exported", verbose=False)
    first, model = made.get_weights(), opened(made, tmp_path)
    settings = {"from_logits": not activation} if "entropy" in loss else {}
    theirs = getattr(keras.losses, loss.title().replace("_", ""), None)
    for each in (model, pytf.TFModel(tmp_path / "exported")):
        made.set_weights(first)
        trains_alike(
            made, each, X, 1.0 * y, loss, theirs and theirs(**settings), "sgd",
            sample_weights=np.linspace(0, 2, 22),
        )  # fmt: skip


def test_layers_train_alone_though_they_were_frozen(any_keras, tmp_path):
    layers = any_keras.layers
    stack = layers.Dense(4, name="a"), layers.BatchNormalization(), layers.Dense(2, name="b")
    made = stacked(any_keras, [3], *stack)
    stack[2].trainable = False
    made.export(str(tmp_path / "exported"))
    first, model, live = made.get_weights(), opened(made, tmp_path), pytf.TFModel(made)
    live.fit(X, Y, layers="b")
    assert [each.trainable for each in stack] == [True, True, False]
    stack[0].trainable = stack[1].trainable = False
    stack[2].trainable = True
    for each in (model, pytf.TFModel(tmp_path / "exported")):
        made.set_weights(first)
        trains_alike(made, each, X, Y, "mse", layers=["b"])
    with refused("no layer 'c'; the choices are 'a'"):
        model.fit(X, Y, layers="c")


def test_masks_text_and_normalization(any_keras, tmp_path):
    layers = any_keras.layers
    texts = np.array(["a b", "b", "c a a", "b c"] * 4, object)[:, None]
    words = layers.TextVectorization(output_sequence_length=3)
    words.adapt(list(texts[:, 0]))
    made = any_keras.Sequential(
        [
            any_keras.Input([1], dtype="string"), words, layers.Embedding(5, 2, mask_zero=True),
            layers.SimpleRNN(2, return_sequences=True),
        ]
    )  # fmt: skip
    y = random.normal(size=(16, 3, 2)).astype("float32")
    made.export(str(tmp_path / "exported"))
    import tensorflow as tf

    model = opened(made, tmp_path)
    trains_alike(made, model, tf.constant(texts), y, "mse")
    losses = pytf.TFModel(tmp_path / "exported").fit(texts, y, epochs=5, learning_rate=0.05).loss
    assert losses[-1] < losses[0]


def test_several_inputs_and_outputs(zoo, load):
    import keras

    made, wide = keras.models.load_model(zoo / "pair.keras"), np.eye(4)[LABELS]
    made.compile("adam", {"wide": "mae", "narrow": "mse"})
    made.fit([Y, X], {"wide": wide, "narrow": Y}, shuffle=False, verbose=0)
    for given, loss in [
        ((Y, X, wide, Y), ["mae", "mse"]),
        (([Y, X], [wide, Y]), {"narrow": "mse", "wide": "mae"}),
        (({"a": X, "z in": Y}, {"narrow": Y, "wide": wide}), ["mse", "mae"]),
    ]:
        model = load("pair.keras")
        model.fit(*given, loss=loss, shuffle=False)
        close(model.predict(Y, X)[0], made([Y, X])["wide"])
    assert len(model.fit([Y, X], {"narrow": Y}).loss) == 1
    with refused("2 outputs.*a target for each"):
        model.fit([Y, X], Y)


@pytest.mark.parametrize("epochs", [2, 20])
def test_the_same_seed_gives_the_same_result(any_keras, tmp_path, epochs):
    layers = any_keras.layers
    made = stacked(any_keras, [3], layers.Dense(9), layers.Dropout(0.5), layers.Dense(2))
    model = opened(made, tmp_path)

    def trained(**options):
        for name, value in first.items():
            model.session.set_variable(name, value)
        model.fit(X, Y, epochs=epochs, batch_size=4, **options)
        return weights_of(model)

    first = weights_of(model)
    assert trained(seed=1) == trained(seed=1) != trained()
    assert trained(seed=1, shuffle=False) != trained(seed=2, shuffle=False)


def test_the_seed_gives_the_same_result_after_the_cache_is_cleared(tmp_path, monkeypatch):
    import keras

    layers = [each for _ in range(3) for each in (keras.layers.Dense(2), keras.layers.Dropout(0.3))]
    stacked(keras, [3], *layers).save(tmp_path / "m.keras")
    monkeypatch.setenv("PYTF_CACHE", str(tmp_path / "cache"))
    losses = set()
    for _ in range(3):
        cache.clear()
        losses.add(pytf.TFModel(tmp_path / "m.keras").fit(X, Y, seed=1).loss[0])
    assert len(losses) == 1


def test_validation_and_patience(load):
    import keras

    model = load("linear.keras")
    history = model.fit(
        X, X[:, :2], validation=[X, -X[:, :2]], epochs=99, patience=2, learning_rate=0.1
    )
    best = history.validation_loss.argmin()
    assert len(history.loss) == len(history.validation_loss) == best + 3
    close(
        keras.losses.MeanSquaredError()(-X[:, :2], model.predict(X)), history.validation_loss[best]
    )
    history = model.fit(X, Y, validation=0.25)
    close(history.validation_loss, np.mean((model.predict(X) - Y)[16:] ** 2))


def test_what_cannot_be_trained_says_why_and_changes_nothing(load):
    model = load("linear.keras")
    before = weights_of(model)
    for pattern, y, options in [
        (r"target for 'output_0' takes shape \[22,2\]", Y[:, :1], {}),
        (r"takes shape \[22,2\]", Y[:-1], {}),
        ("holds 2, but labels count from 0", LABELS + 1, {"loss": SPARSE}),
        ("not a whole number", LABELS / 2, {"loss": SPARSE}),
        ("for class labels.*sparse_", LABELS, {"loss": "categorical_crossentropy"}),
        ("holds nan", Y * np.nan, {}),
        ("no loss 'hinge'", Y, {"loss": "hinge"}),
        ("no optimizer", Y, {"optimizer": "lion"}),
        ("SampleWeights takes shape", Y, {"sample_weights": [1, 2]}),
        ("Validation must be", Y, {"validation": Y}),
        ("NaN or infinite", Y, {"optimizer": "sgd", "learning_rate": 1e6, "epochs": 50}),
        ("weight became NaN", Y * 1e15, {"optimizer": "sgd", "learning_rate": 1e30}),
    ]:
        with refused(pattern):
            model.fit(X, y, **options)
    assert weights_of(model) == before
    for name, pattern in {"line.pb": "frozen graph", "dense.tflite": r"\.tflite"}.items():
        with refused(pattern):
            load(name).fit(X, Y)


@pytest.mark.parametrize("name", ["dense", "dense_broken", "tf1", "lstm"])
def test_everything_sees_the_trained_weights(load, tmp_path, name):
    model = load(name, engine="frozen")
    x = random.normal(size=(22, *model.inputs[0].shape[1:]))
    before = [model.predict(x), model.predict(x)][1]
    history = model.fit(x, Y, epochs=20, learning_rate=0.01)
    close(history.loss[0], np.mean((before - Y) ** 2))
    assert np.mean((model.predict(x) - Y) ** 2) < history.loss[0]
    assert all(max(v) == 0 for n, v in weights_of(model).items() if "moving_mean" in n)
    model.save(tmp_path / "saved")
    with pytf.attach(pytf.share(model)) as client:
        for other in (client, pytf.TFModel(tmp_path / "saved"), pickle.loads(pickle.dumps(model))):
            close(other.predict(x), model.predict(x))


def test_a_stateful_model_keeps_its_state_and_goes_back_to_the_first(any_keras, tmp_path):
    inputs = any_keras.Input([4, 3], batch_size=2)
    made = any_keras.Model(inputs, any_keras.layers.GRU(2, stateful=True, dropout=0.1)(inputs))
    model, x = opened(made, tmp_path), random.normal(size=(22, 4, 3))
    first = model.predict(x[:2])
    assert not np.allclose(model.predict(x[:2]), first)
    model.reset_state()
    model.fit(x, Y, learning_rate=0.1)
    tuned = model.predict(x[:2])
    model.reset_state()
    assert model.predict(x[:2]).tolist() == tuned.tolist() != first.tolist()
    with refused("batches of 2 rows, and 3"):
        model.fit(x[:3], Y[:3])


def test_training_turns_on_dropout_and_nothing_else(any_keras, tmp_path, load):
    layers = any_keras.layers
    made = stacked(any_keras, [3], layers.BatchNormalization(epsilon=1e-9), layers.Dropout(0.5))
    model, ones = opened(made, tmp_path), np.ones((300, 3))
    gamma = next(name for name in weights_of(model) if "gamma" in name)
    model.session.set_variable(gamma, [3, 3, 3])
    before = weights_of(model)
    double = pytf.TFModel(tmp_path / "m.keras", precision="double").predict(ones, training=True)
    draws = [model.predict(ones, training=True, batch_size=size) for size in (None, None, 100)]
    assert all(set(draw.round(3).flat) == {0, 6} for draw in (*draws, 3 * double))
    assert (draws[0] != draws[1]).any() and (draws[2][:100] != draws[2][100:200]).any()
    assert weights_of(model) == before and (model.predict(ones) == 3).all()
    with refused("Training needs a model that was opened from a Keras file"):
        load("dense").predict(X, training=True)


def test_a_keras_file_may_go_or_be_saved_over(zoo, load, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTF_CACHE", str(tmp_path / "cache"))
    model = pytf.TFModel(file := shutil.copy(zoo / "linear.keras", tmp_path))
    cache.clear()
    model.fit(X, Y)
    with refused("exists.*Overwrite"):
        model.save(file)
    model.save(file, overwrite=True)
    close(pytf.TFModel(file).predict(X), model.predict(X))
    model.fit(X, Y, loss="mae")
    cache.clear()
    with refused("changed or gone.*open the model again"):
        model.fit(X, Y, loss="huber")
    with refused("needs a model that was opened from a Keras file"):
        load("linear").save(tmp_path / "other.keras")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "linear.keras"]


def test_a_lambda_goes_back_to_keras(load, tmp_path):
    import keras

    load("lambda.h5", trusted=True).save(tmp_path / "m.keras")
    close(keras.models.load_model(tmp_path / "m.keras", safe_mode=False)(X), 2 * X)


def test_from_octave(zoo, tmp_path):
    code = """
      model = zoo ("linear.keras");
      x = [eye(3); -eye(3)];
      y = x * [1 2; 3 4; 5 6];
      history = model.fit (x', y', "Format", {"CB", "CB"}, "Epochs", 300, "Optimizer", "sgd", ...
                           "LearningRate", 0.5, "Validation", {x', y'}, "Layers", {"only"});
      assert (numel (history.Loss) == 300 && numel (history.ValidationLoss) == 300);
      assert (model.predict (x), single (y), 1e-3);
      history = model.fit (x, [1 1 1 0 0 0], "Loss", "sparse_categorical_crossentropy");
      assert (isempty (history.ValidationLoss));
      model.save ("tuned.keras");
      assert (TFModel ("tuned.keras").predict (x), model.predict (x));
    """
    assert "epoch 300/300, loss" in octave(code, tmp_path).stderr


def test_ctrl_c_keeps_the_last_whole_step(monkeypatch):
    # With fewer rows than a batch, each step is a run of its own.
    model, steps = pytf.TFModel(pytf.sample_model()), iter(range(5))
    model.fit(X, X, optimizer="sgd", learning_rate=0)
    monkeypatch.setattr(
        "pytf.base.caller.checkpoint",
        lambda: next(steps, None) is None and signal.raise_signal(signal.SIGINT),
    )
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, X, optimizer="sgd", epochs=99, shuffle=False)
    signal.signal(signal.SIGINT, previous)
    monkeypatch.undo()
    other = pytf.TFModel(pytf.sample_model())
    other.fit(X, X, optimizer="sgd", epochs=5, shuffle=False)
    assert weights_of(model) == weights_of(other)


@pytest.mark.parametrize("gives_logits", [False, True])
def test_what_follows_a_sigmoid_or_a_weighted_sum_is_still_that(tmp_path, gives_logits):
    import keras

    half = keras.initializers.Constant(0.5)
    dense = keras.layers.Dense(2, None if gives_logits else "sigmoid", bias_initializer=half)
    made = stacked(keras, [3], dense, keras.layers.Rescaling(0.9, 0.05))
    theirs = keras.losses.BinaryCrossentropy(gives_logits)
    trains_alike(made, pytf.TFModel(made), X / 99, 1.0 * (Y > 0), "binary_crossentropy", theirs)


def test_weights_that_only_training_uses_are_kept(tmp_path):
    import keras

    class Helped(keras.layers.Layer):
        def build(self, _):
            self.help = self.add_weight((), "ones", name="help")

        def call(self, t, training=False):
            return t * self.help if training else t

    model = pytf.TFModel(stacked(keras, [3], Helped()))
    assert model.fit(X, 2 * X, learning_rate=0.5).loss > 3 * model.fit(X, 2 * X).loss


@pytest.mark.parametrize("kind", ["nested", "attention", "hard_sigmoid"])
def test_a_keras_2_model_is_saved_for_keras_3_if_that_agrees(tf_keras, tmp_path, capsys, kind):
    import keras

    layers, given = tf_keras.layers, tf_keras.Input([4, 3])
    base = tf_keras.Model(given, layers.BatchNormalization()(layers.Dense(3)(given)))
    head = tf_keras.Sequential([tf_keras.Input([4, 3]), base, layers.Dense(2)])
    result = {
        "nested": lambda t: head(base(t)),
        "attention": lambda t: layers.MultiHeadAttention(2, 2)(t, t),
        "hard_sigmoid": layers.LSTM(2, recurrent_activation="hard_sigmoid"),
    }[kind](given := tf_keras.Input([4, 3]))
    made, x = tf_keras.Model(given, result), random.normal(size=(2, 4, 3))
    opened(made, tmp_path, "m.h5").save(tmp_path / "back.keras")
    reader = tf_keras if kind == "hard_sigmoid" else keras
    assert ("one for tf-keras" in capsys.readouterr().err) == (reader is tf_keras)
    close(reader.models.load_model(tmp_path / "back.keras")(x), made(x))


def test_a_sparse_matrix_trains_as_a_full_one(load):
    import scipy.sparse

    one, other = load("linear"), load("linear")
    close(one.fit(scipy.sparse.csr_array(X), Y, seed=0).loss, other.fit(X, Y, seed=0).loss)


def test_an_index_out_of_range_is_an_error_however_the_step_runs():
    import keras

    model = pytf.TFModel(stacked(keras, [1], keras.layers.Embedding(3, 2), keras.layers.Flatten()))
    indices = np.r_[np.zeros(21), 3]
    with refused(r"3 is not in \[0, 3\)"):
        model.fit(indices, Y, batch_size=11, epochs=50)


@pytest.mark.parametrize("kind", ["dense", "recurrent"])
def test_a_long_training_is_compiled_and_agrees_too(tmp_path, kind):
    import keras

    made = stacked(keras, *kinds(keras)[kind])
    x, y = random.normal(size=(277, *made.input_shape[1:])), random.normal(size=(277, 2))
    made.export(tmp_path / "exported", verbose=False)
    saved_model, model = pytf.TFModel(tmp_path / "exported"), opened(made, tmp_path)
    trains_alike(made, model, x, y, "mse", optimizer="sgd")
    if kind == "recurrent":
        saved_model.fit(x, y, optimizer="sgd", epochs=3, batch_size=8, shuffle=False)
        close(saved_model.predict(x), model.predict(x))
