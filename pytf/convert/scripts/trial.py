"""For `pytf.doctor`: each converter's work, done on a tiny model that doubles its input.

Each part fills a folder of its own, or leaves its error there, so that one failure hides no other.
"""

import importlib
from pathlib import Path
from typing import Any

import tensorflow as tf

from pytf.convert.scripts import from_keras, gradient


def _doubling() -> Any:
    specs = [tf.TensorSpec([1, 1], name="x")]
    double = tf.function(lambda x: tf.identity(2 * x, "y"), input_signature=specs, autograph=False)
    return double.get_concrete_function()


def _keras(folder: Path, library: str) -> None:
    keras = importlib.import_module(library)
    two = keras.initializers.Constant(2)
    model = keras.Sequential([keras.Input([1]), keras.layers.Dense(1, kernel_initializer=two)])
    model.save(file := str(folder / "saved.keras"))
    from_keras.export(keras, keras.models.load_model(file), folder)


def _try(part: str, folder: Path) -> None:
    (folder / "given").write_bytes(_doubling().graph.as_graph_def().SerializeToString())
    match part:
        case "keras" | "keras2":
            _keras(folder, "keras" if part == "keras" else "tf_keras")
        case "gradient":
            gradient.convert(folder, [["x", "x:0"]], "y:0", {}, 1)
        case "onnx":
            importlib.import_module("pytf.convert.scripts.to_onnx").convert(
                folder, ["x:0"], ["y:0"]
            )
        case "litert":
            converter = tf.lite.TFLiteConverter.from_concrete_functions([_doubling()], tf.Module())
            (folder / "model.tflite").write_bytes(converter.convert())
        case "dask":
            importlib.import_module("distributed")


def convert(folder: Path, parts: list[str]) -> None:
    for part in parts:
        (folder / part).mkdir()
        try:
            _try(part, folder / part)
        except Exception as problem:
            (folder / part / "error").write_text(f"{type(problem).__name__}: {problem}", "utf-8")
