"""Derivatives and training."""

import contextlib
import io
import itertools
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import keras
import models
import numpy as np
import tensorflow as tf
from harness import Result, Timer, command, compare, in_python, octave, seconds

import pytf


def _gradients() -> Iterator[Result]:
    path, x = models.network("MLP"), np.ones((1, 16), "float32")
    loaded, model = tf.saved_model.load(str(path)), pytf.TFModel(path)

    def taped() -> None:
        with tf.GradientTape() as tape:
            tape.watch(tensor := tf.constant(x))
            (y,) = loaded.signatures["serving_default"](x=tensor).values()
        tape.gradient(y, tensor).numpy()

    octave().load("m", path)
    octave().evaluate("x = ones (1, 16);")
    cases = {
        "MLP gradient against `GradientTape`, Octave": (
            octave().timer("[g, y] = m.gradient (x);"),
            0.5,
        ),
        "MLP gradient against `GradientTape`, Python": (in_python(lambda: model.gradient(x)), None),
    }
    yield from compare(in_python(taped), cases)


def _taped(function: Any, order: int) -> Any:
    def derivative(x: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x) if order == 1 else _taped(function, order - 1)(x)
        return tape.batch_jacobian(y, x)

    return derivative


def derivatives() -> Iterator[Result]:
    yield from _gradients()
    cases = [("jacobian", 6, 400), ("jacobian", 400, 6), ("jacobian", 40, 40), ("hessian", 12, 2)]
    for (method, inputs, outputs), rows in itertools.product(cases, (1, 32)):
        path = models.perceptron(inputs, outputs)
        x = np.random.default_rng(0).random((rows, inputs), "float32")
        order = 1 + (method == "hessian")
        theirs = tf.function(_taped(keras.models.load_model(path), order), autograph=False)
        ours = partial(getattr(pytf.TFModel(path), method), x)
        octave().load("m", path)
        octave().evaluate(f"x = rand ({rows}, {inputs});")
        work = f"`{method}`, {inputs} inputs to {outputs}, batch {rows}"
        timers = {f"{work}, Python": (in_python(ours), 0.5)}
        if rows == 1:
            timers[f"{work}, Octave"] = octave().timer(f"J = m.{method} (x);"), None
        yield from compare(in_python(lambda f=theirs, x=x: f(tf.constant(x)).numpy()), timers)


def _keras_fit(path: Path, x: Any, y: Any, **settings: Any) -> Timer:
    model = keras.models.load_model(path)
    model.compile("adam", "mse", **settings)
    return in_python(lambda: model.fit(x, y, verbose=0))


def training() -> Iterator[Result]:
    """One epoch in batches of 32. Keras's best is with or without XLA, at 50 steps a call."""
    kinds = {"MLP": (2000, 0.15, 0.33), "short GRU": (200, 0.25, 0.8), "CNN": (200, 0.55, 0.65)}
    for name, (steps, against_default, against_best) in kinds.items():
        model = pytf.TFModel(path := models.network(name).with_suffix(".keras"))
        sizes = [[32 * steps, *each[0].shape[1:]] for each in (model.inputs, model.outputs)]
        x, y = (np.random.default_rng(0).random(size, "float32") for size in sizes)
        octave().load("m", path)
        octave().evaluate(f"x = rand ({sizes[0]}, 'single'); y = rand ({sizes[1]}, 'single');")
        with contextlib.redirect_stderr(io.StringIO()):
            python, shim, default, *tuned = seconds(
                in_python(partial(model.fit, x, y)),
                octave().timer("evalc ('m.fit (x, y);');"),
                _keras_fit(path, x, y),
                *(
                    _keras_fit(path, x, y, steps_per_execution=50, jit_compile=f)
                    for f in (False, True)
                ),
                rounds=3,
            )
        for language, ours in (("Python", python), ("Octave", shim)):
            work = f"{name}, a step from {language}, against Keras"
            yield Result(work, ours / steps, default / steps, against_default)
            yield Result(f"{work} at its best", ours / steps, min(tuned) / steps, against_best)


def first_use() -> Iterator[Result]:
    """With an empty cache: open a Keras file, predict, take a Jacobian, and train for an epoch."""
    start = f"import numpy; x = numpy.ones((64, 16), 'float32'); path = {str(models.network('MLP'))!r} + '.keras'"
    theirs = f"""{start}
import keras, tensorflow as tf
model = keras.models.load_model(path); model(x)
with tf.GradientTape() as tape:
    tape.watch(given := tf.constant(x)); y = model(given)
tape.batch_jacobian(y, given); model.compile('adam', 'mse'); model.fit(x, x[:, :1])"""
    ours = f"{start}; import pytf; m = pytf.TFModel(path); m(x); m.jacobian(x); m.fit(x, x[:, :1])"
    afresh = f"import os, tempfile; c = tempfile.TemporaryDirectory(); os.environ['PYTF_CACHE'] = c.name; {ours}"
    cases: dict[str, tuple[Timer, float | None]] = {
        f"Open a Keras file, predict, `jacobian` and `fit`, {when}": (
            command([sys.executable, "-c", code]),
            None,
        )
        for when, code in (("the first time", afresh), ("later", ours))
    }
    yield from compare(command([sys.executable, "-c", theirs]), cases, rounds=1)
