"""On random models in every format, pytf agrees with Keras, or refuses for a reason listed here.

`--models 300` runs the long form, and `--first-model` chooses its seeds.
"""

import contextlib
import functools
import importlib
import pickle
import re
from collections import Counter

import numpy as np

import pytf

# For each check: what a refusal may say, and for which formats
REASONS = {
    "by position": ("order of its inputs|takes shape", "frozen tflite"),
    "activations": ("is ambiguous|no layer", "export keras2 frozen"),
    "BatchSize": ("without state|has the shape", "keras h5 export keras2 tflite"),
    "xla": (
        "it has state|not known to agree|out of a check's reach",
        "keras h5 export keras2 frozen",
    ),
    "onnx": (
        "it has state|not known to agree|out of a check's reach",
        "keras h5 export keras2 frozen",
    ),
    "litert": ("it has state|not known to agree|cannot convert", "keras h5 export keras2 frozen"),
    "layer gradient": ("is ambiguous|no input, layer", "export keras2 frozen"),
    "derivatives in chunks": ("without state", "keras h5 export keras2"),
    "fit": ("frozen graph", "frozen"),
    "frozen": ("it has state", "keras h5 export keras2"),
}
close = functools.partial(np.testing.assert_allclose, rtol=1e-3, atol=1e-4)


def pytest_generate_tests(metafunc):
    first, count = map(metafunc.config.getoption, ("--first-model", "--models"))
    metafunc.parametrize("seed", range(first, first + count))


class Expected:
    """Keras's answers, each from the state that the model is saved with."""

    def __init__(self, tf, made):
        self.x, self.many = made.inputs(), made.inputs(6)
        self.layers = made.activations(self.x)
        made.reset()
        self.first, self.second = made(self.x), made(self.x)
        made.reset()
        in_chunks = [made([x[k : k + 2] for x in self.many]) for k in (0, 2, 4)]
        self.for_many = [np.concatenate(parts) for parts in zip(*in_chunks, strict=True)]
        made.reset()
        # By whether dropout and batch statistics are on
        self.trained = {training: made.after_a_step(self.x, training) for training in (False, True)}
        # The last float input and the last output are differentiated.
        self.source = max((k for k, x in enumerate(self.x) if x.dtype.kind == "f"), default=None)
        if self.source is not None:
            tensors = list(map(tf.constant, self.x))
            options = {"experimental_use_pfor": False, "unconnected_gradients": "zero"}
            with tf.GradientTape(persistent=True) as outer:
                outer.watch(x := tensors[self.source])
                with tf.GradientTape(persistent=True) as tape:
                    tape.watch(x)
                    y, (self.layer, inner) = made.with_last_layer(tensors)
                    first_column = y[:, 0]
                slope = tape.gradient(first_column, x)
            self.jacobian = tape.batch_jacobian(y, x, **options).numpy()
            self.first_hessian = outer.batch_jacobian(slope, x, **options).numpy()
            self.for_layer = tape.gradient(y, inner)
            self.for_weight = tape.gradient(y, made.last_layer.bias)
            made.reset()


class Trial:
    """The checks of one model in one format."""

    def __init__(self, made, expected, kind, path, outcomes):
        self.made, self.expected, self.kind, self.outcomes = made, expected, kind, outcomes
        self.open = functools.partial(pytf.TFModel, path)
        self.model = self.open()
        self.keyed = dict(zip(made.keys, expected.x, strict=True))
        listed = [port.key for port in self.model.outputs]
        # Two formats lose the keys of a dict of outputs. Two others keep those, but not their order.
        self.output_keys = (
            made.output_keys if made.output_keys and kind in ("export", "tflite") else listed
        )

    @contextlib.contextmanager
    def check(self, name):
        try:
            yield
        except pytf.Error as error:
            pattern, kinds = REASONS.get(name, ("", ""))
            if self.kind.split()[0] not in kinds.split() or not (
                said := re.search(pattern, str(error))
            ):
                raise AssertionError(f"{name} of {self.kind} is refused: {error}") from None
            assert self.made.has_state or not (name == "BatchSize" or "state" in said[0])
            self.outcomes[f"{name}: refused, {said[0]}"] += 1
        except AssertionError as problem:
            raise AssertionError(f"{name} of {self.kind} is wrong: {problem}") from None
        else:
            self.outcomes[f"{name}: agreed"] += 1

    def compare(self, results, expected):
        for key, right in zip(self.output_keys, expected, strict=True):
            close(results[key], right)

    def leaving_the_state(self):
        model, expected = self.model, self.expected
        for name, right in expected.layers.items():
            # Only a Keras file says which of a layer's calls came first.
            if "#" not in name or self.kind in ("keras", "h5"):
                with self.check("activations"):
                    close(model.activations(self.keyed, name), right, err_msg=name)
        if expected.source is None:
            return
        ends = {"input": self.made.keys[expected.source], "output": self.output_keys[-1]}
        weights = np.random.default_rng(0).normal(size=expected.first[-1].shape)
        with self.check("gradient"):
            slope, y = model.gradient(self.keyed, weights=weights, **ends)
            close(slope, np.einsum("bo,bo...->b...", weights, expected.jacobian))
            close(y, expected.first[-1])
        with self.check("jacobian"):
            close(model.jacobian(self.keyed, **ends), expected.jacobian)
        with self.check("derivatives in chunks"):
            twice = {key: np.concatenate([x, x]) for key, x in self.keyed.items()}
            close(model.jacobian(twice, batch_size=2, **ends)[2:], expected.jacobian)

    def going_further(self):
        """What takes a conversion of its own."""
        model, expected = self.model, self.expected
        with self.check("double"):
            self.compare(self.open(precision="double").predict(self.keyed), expected.first)
        if expected.source is not None:
            ends = {"input": self.made.keys[expected.source], "output": self.output_keys[-1]}
            with self.check("hessian"):
                close(model.hessian(self.keyed, **ends)[:, 0], expected.first_hessian)
            with self.check("layer gradient"):
                names = [expected.layer, f"{self.made.last_layer.name}/bias"]
                names = names[: 1 if self.kind == "frozen" else 2]
                slopes = model.gradient(self.keyed, **ends | {"input": names})[0]
                for slope, right in zip(
                    slopes, (expected.for_layer, expected.for_weight), strict=False
                ):
                    close(slope, right)
        with self.check("fit"):
            model, targets = self.open(), {self.output_keys[-1]: np.zeros_like(expected.first[-1])}
            model.fit(self.keyed, targets, optimizer="sgd", learning_rate=0.1, shuffle=False)
            if right := expected.trained[self.kind in ("keras", "h5")]:
                self.compare(model.predict(self.keyed), right)

    def predicting(self, folder):
        model, expected = self.model, self.expected
        with self.check("BatchSize"):
            many = dict(zip(self.made.keys, expected.many, strict=True))
            self.compare(model.predict(many, batch_size=2), expected.for_many)
        with self.check("pickle"):
            self.compare(pickle.loads(pickle.dumps(model)).predict(self.keyed), expected.first)
        copy = self.open()
        if self.kind != "tflite":
            with self.check("save"):
                model.save(folder, overwrite=True)
                self.compare(pytf.TFModel(folder).predict(self.keyed), expected.first)
                copy = pytf.TFModel(folder)
        with self.check("by key"):
            self.compare(model.predict(self.keyed), expected.first)
            self.compare(model.predict(self.keyed), expected.second)
        with self.check("resetState"):
            model.reset_state()
            self.compare(model.predict(self.keyed), expected.first)
        with self.check("by position"):
            results = copy.predict(*expected.x)
            results = results if isinstance(results, tuple) else [results]
            keys = [port.key for port in copy.outputs]
            assert keys == [port.key for port in model.outputs]
            self.compare(dict(zip(keys, results, strict=True)), expected.first)

    def engines(self):
        for engine in ("frozen", "xla", "onnx", "litert"):
            with self.check(engine):
                model = self.open(engine=engine)
                # The first call is TensorFlow's own.
                for _ in range(2):
                    self.compare(model.predict(self.keyed), self.expected.first)


def test_a_random_model(tf, quick_converters, tmp_path, record_property, seed):
    from random_models import RandomModel

    made = RandomModel(importlib.import_module(["keras", "tf_keras"][seed % 2]), seed)
    paths, outcomes = made.saved(tmp_path), Counter()
    expected = Expected(tf, made)
    graphs = [kind for kind in paths if kind != "tflite"]
    try:
        for kind, path in paths.items():
            trial = Trial(made, expected, kind, path, outcomes)
            if kind in graphs:
                trial.leaving_the_state()
            # Converting is slow, so each model goes further in one format, by turns.
            if kind == graphs[seed // 2 % len(graphs)]:
                trial.going_further()
                trial.engines()
            trial.predicting(tmp_path / "copy")
    finally:
        record_property("outcomes", dict(outcomes))
        made.keras.backend.clear_session()
    refusals = sum(count for outcome, count in outcomes.items() if "refused" in outcome)
    assert refusals < 0.3 * outcomes.total()
