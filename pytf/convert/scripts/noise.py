"""A Keras model's call with dropout and noise on, and all else as at inference."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from pytf.convert import records
from pytf.convert.scripts import assembling, keras_calls


def use_model(
    keras: Any, model: Any, folder: Path, captured: Any, inputs: list[str], outputs: list[str]
) -> None:
    endpoint = keras_calls.endpoint(model, lambda given: model(given, training=True))
    specs, serve = endpoint.in_order(inputs, outputs)
    with keras_calls.only_trainable(model, lambda _: False):
        trace = assembling.traced(lambda *given: tf.nest.flatten(serve(given), True), specs)
    names = keras_calls.live_names(model, captured)
    assembly = assembling.Assembly([trace], names, captured["tables"])
    assembly.add_call(records.NOISY, trace, starts_afresh=True)
    assembly.write(folder)
