"""A Keras model as a SavedModel whose signature has the model's own names and order."""

import contextlib
import importlib
import io
import json
from pathlib import Path
from typing import Any

import tensorflow as tf

from pytf.base.errors import UnimplementedError
from pytf.convert import custom_code, records
from pytf.convert.scripts import endpoints, keras_calls, keras_loading
from pytf.convert.scripts.keras_layers import Recorder
from pytf.convert.scripts.user_code import UserCode

# How many of these layers' weights, counted from the first, are kernels that Theano flips
_FLIPPED_BY_THEANO = {"Conv1D": 1, "Conv2D": 1, "Conv3D": 1, "Conv2DTranspose": 1, "ConvLSTM2D": 2}


def _flip_kernels(model: Any) -> None:
    """Theano convolves where TensorFlow correlates."""
    for layer in keras_calls.layers_in(model):
        if count := _FLIPPED_BY_THEANO.get(type(layer).__name__):
            for kernel in layer.weights[:count]:
                kernel.assign(tf.reverse(kernel, list(range(len(kernel.shape) - 2))))


def _captured(model: Any, captures: list[Any], meta_graph: Any) -> dict[str, Any]:
    """The graph's name for each of the model's variables, if it has one, and for each table."""
    output = next(iter(meta_graph.signature_def["serving_default"].outputs.values()))
    tensor = output.name or output.composite_tensor.components[0].name
    call = next(node for node in meta_graph.graph_def.node if node.name == tensor.split(":")[0])
    # What a function has captured comes after its arguments.
    names = dict(zip(map(id, reversed(captures)), reversed(call.input), strict=False))
    tables = {node.name for node in meta_graph.graph_def.node if "Table" in node.op}
    return {
        "variables": [names.get(id(each.handle)) for each in keras_calls.variables_of(model)],
        "tables": [name for name in call.input if name in tables],
    }


def export(keras: Any, model: Any, folder: Path) -> None:
    recorder, graphs = Recorder(keras), []

    def call(inputs: Any) -> Any:
        graphs.append(tf.compat.v1.get_default_graph())
        # Weights that only training uses get a name in the graph too.
        for variable in keras_calls.variables_of(model):
            tf.identity(variable.handle)
        with recorder.recording(model):
            return model(inputs, training=False)

    def collections(meta_graph: Any) -> dict[str, list[str]]:
        captured = _captured(model, list(graphs[-1].external_captures), meta_graph)
        guessed = {} if getattr(model, "inputs", None) else {records.GUESSED_TYPES: ["all"]}
        found = {records.LAYERS: recorder.paths(), records.CAPTURED: captured}
        return guessed | {name: [json.dumps(value)] for name, value in found.items()}

    endpoint, archive = keras_calls.endpoint(model, call), keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serving_default", endpoint.serve, input_signature=endpoint.specs)
    with contextlib.redirect_stdout(io.StringIO()):
        archive.write_out(str(folder / "model"))
    endpoints.amend(folder / "model", {"serving_default": endpoint}, collections)


def _export_whole(keras: Any, model: Any, folder: Path) -> None:
    count = len(model.weights)
    export(keras, model, folder)
    if len(model.weights) > count:
        # They were made only as it was traced, and so have random values.
        raise UnimplementedError(
            "some of its layers make their weights only when first called, too late for Keras "
            "to load them; give those layers a build method"
        )


def convert(
    folder: Path, root: str, file: str, weights: str | None, library: str, version: str,
    backend: str, trusted: bool, custom: list[list[str]], job: Any = None,
) -> None:  # fmt: skip
    """The paths start from `root`. A `job`, a script and its settings, replaces the export."""
    keras, config = importlib.import_module(library), json.loads((folder / "given").read_bytes())
    # Otherwise the frames that say which layer failed would be dropped.
    getattr(keras, "config", tf.debugging).disable_traceback_filtering()
    guard = keras_loading.guarding_bytecode(keras, trusted)
    with guard:
        code = UserCode(keras, [custom_code.Module(*module) for module in custom], folder)
    try:
        with guard:
            weights = weights and str(Path(root, weights))
            model = keras_loading.load(keras, config, Path(root, file), weights, code, trusted)
        if backend == "theano":
            _flip_kernels(model)
        if not job:
            _export_whole(keras, model, folder)
            code.record()
    except Exception as problem:
        raise keras_loading.failure(keras, problem, version, code) from problem
    if job:
        script = importlib.import_module(f"pytf.convert.scripts.{job[0]}")
        script.use_model(keras, model, folder, **job[1])
