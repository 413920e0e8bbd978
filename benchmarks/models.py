"""The benchmarks' models, with seeded weights. Each is written once, to build/bench-models."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

FOLDER = Path(__file__).parents[1] / "build" / "bench-models"
layers = keras.layers


def _stack(shape: list[int], *stack: Any) -> Any:
    return keras.Sequential([keras.Input(shape, name="x"), *stack])


def _transformer() -> Any:
    h = x = keras.Input([64, 64], name="x")
    for _ in range(2):
        h = layers.LayerNormalization()(h + layers.MultiHeadAttention(4, 16)(h, h))
        h = layers.LayerNormalization()(h + layers.Dense(64)(layers.Dense(256, "relu")(h)))
    return keras.Model(x, layers.Dense(10)(layers.GlobalAveragePooling1D()(h)))


def _image_network(build: Any) -> Any:
    model = build(weights=None, input_tensor=keras.Input([224, 224, 3], name="x"))
    # With the first batch statistics, every image would give the same result.
    for layer in model.layers:
        layer.momentum = 0.0
    model(keras.random.uniform([4, 224, 224, 3]), training=True)
    return model


_NETWORKS: dict[str, Callable[[], Any]] = {
    "MLP": lambda: _stack([16], *(layers.Dense(128, "tanh") for _ in range(3)), layers.Dense(1)),
    "wide": lambda: _stack([2048], *(layers.Dense(2048, "relu") for _ in range(3))),
    "LSTM": lambda: _stack([100, 8], layers.LSTM(64), layers.Dense(1)),
    "GRU": lambda: _stack([100, 8], layers.GRU(64), layers.Dense(1)),
    "short GRU": lambda: _stack([30, 8], layers.GRU(32), layers.Dense(1)),
    "CNN": lambda: _stack(
        [28, 28, 1],
        layers.Conv2D(16, 3, activation="relu"),
        layers.MaxPool2D(),
        layers.Conv2D(32, 3, activation="relu"),
        layers.GlobalAveragePooling2D(),
        layers.Dense(10),
    ),
    "transformer": _transformer,
    "MobileNetV2": lambda: _image_network(keras.applications.MobileNetV2),
    "ResNet50": lambda: _image_network(keras.applications.ResNet50),
}


def network(name: str) -> Path:
    """A SavedModel's folder. The same network is beside it as NAME.keras."""
    if not (FOLDER / name).exists():
        keras.utils.set_random_seed(0)
        model = _NETWORKS[name]()
        FOLDER.mkdir(parents=True, exist_ok=True)
        model.save(FOLDER / f"{name}.keras")
        model.export(FOLDER / name, verbose=False)
    return FOLDER / name


def _function(name: str, function: Any, specs: list[Any]) -> Path:
    if not (FOLDER / name).exists():
        module = tf.Module()
        module.serve = tf.function(function, input_signature=specs, autograph=False)
        tf.saved_model.save(module, FOLDER / name, signatures=module.serve)
    return FOLDER / name


def elementwise(dtype: str, rank: int) -> Path:
    """The least work that still makes a new array of the same size."""
    work = {"bool": tf.logical_not, "string": tf.strings.upper}.get(dtype, lambda x: x + x)
    return _function(
        f"{dtype}-{rank}", lambda x: work(x), [tf.TensorSpec([None] * rank, dtype, "x")]
    )


def many_inputs(count: int) -> Path:
    specs = [tf.TensorSpec([None, 3], name=f"x{k}") for k in range(count)]
    return _function(f"{count}-inputs", lambda *inputs: tf.add_n(inputs), specs)


def two_outputs() -> Path:
    return _function("two-outputs", lambda x: (2 * x, x + 1), [tf.TensorSpec([None, 3], name="x")])


def perceptron(inputs: int, outputs: int) -> Path:
    """A Keras file."""
    if not (path := FOLDER / f"{inputs}-to-{outputs}.keras").exists():
        keras.utils.set_random_seed(0)
        FOLDER.mkdir(parents=True, exist_ok=True)
        hidden = (layers.Dense(64, "tanh") for _ in range(2))
        _stack([inputs], *hidden, layers.Dense(outputs)).save(path)
    return path
