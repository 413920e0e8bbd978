"""Public models with stock TensorFlow's answers, if PYTF_MODELS names a folder of them.

Each has a folder with `model*`, `cases.json`, `arrays.npz` and, if it has state, `sequence.json`.
"""

import base64
import importlib
import json
import os
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from support import HAS_OCTAVE, arrays_in, octave, refused

import pytf

CORPUS = Path(os.environ["PYTF_MODELS"])
FOLDERS = sorted(path.parent for path in CORPUS.glob("*/cases.json"))
CARE = CORPUS.with_name("models-that-need-care")
AS_SENT = CORPUS.with_name("models-as-sent")
SIDES = ("inputs", "outputs")
each_model = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def model_in(folder):
    return next(folder.glob("model*"))


def value(folder, tensor):
    if "array" in tensor:
        return arrays_in(folder / "arrays.npz")[tensor["array"]]
    return np.array([base64.b64decode(text) for text in tensor["bytes_b64"]], object).reshape(
        tensor["shape"]
    )


def histories(folder):
    """Lists of steps, each of which starts from a fresh load."""
    sequences = [json.loads(file.read_text()) for file in folder.glob("sequence.json")]
    return [[case] for case in json.loads((folder / "cases.json").read_text())] + sequences


def routes(folder, history):
    by_name = ["run"] if model_in(folder).is_dir() else []
    by_key = ["predict"] if len(history) == 1 and history[0].get("tags") != ["eval"] else []
    return by_name + by_key


def check(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4)
    else:
        np.testing.assert_array_equal(actual, expected)


@each_model
def test_from_python(folder):
    for history in histories(folder):
        for route in routes(folder, history):
            tags = history[0].get("tags")
            if route == "run":
                session = pytf.TF_Session.from_saved_model(model_in(folder), tags)
            for step in history:
                values = {key: value(folder, tensor) for key, tensor in step["inputs"].items()}
                if route == "run":
                    feeds, fetches = (
                        [t["tensor"] for t in step[side].values()] for side in ("inputs", "outputs")
                    )
                    results = session.run(
                        feeds, list(values.values()), fetches, targets=step.get("targets")
                    )
                    results = dict(zip(step["outputs"], results, strict=True))
                else:
                    results = pytf.TFModel(
                        model_in(folder), tags=tags, signature=step.get("signature")
                    ).predict(values)
                for key, tensor in step["outputs"].items():
                    check(results[key], value(folder, tensor))


def differentiable(folder):
    """The main case, with its first float input and output; or None if it has no such pair."""
    cases = json.loads((folder / "cases.json").read_text())
    case = max(cases, key=lambda c: c.get("signature") == "serving_default")
    smooth = [[k for k, t in case[side].items() if "float" in t["dtype"]] for side in SIDES]
    has_graph = model_in(folder).suffix != ".tflite"
    return (case, smooth[0][0], smooth[1][0]) if has_graph and all(smooth) else None


def stock_function(tf, path, case):
    """The model as stock TensorFlow or Keras runs it, from and to dicts by key."""
    if path.suffix in (".keras", ".h5"):
        keras = importlib.import_module("keras" if path.suffix == ".keras" else "tf_keras")
        model = keras.models.load_model(path, compile=False)
        return lambda values: {"output_0": model(*values.values())}
    feeds, fetches = ({key: t["tensor"] for key, t in case[side].items()} for side in SIDES)
    feeds = {tensor: key for key, tensor in feeds.items()}
    if not path.is_dir():
        graph_def = tf.compat.v1.GraphDef.FromString(path.read_bytes())
    elif len(feeds) == len(case["inputs"]):
        loaded = tf.saved_model.load(str(path), case["tags"])
        return lambda values: loaded.signatures[case["signature"]](**values)
    else:
        # TensorFlow 2 cannot load a signature that has one tensor under two keys.
        with tf.compat.v1.Session(graph=tf.Graph()) as session:
            graph_def = tf.compat.v1.saved_model.load(session, case["tags"], str(path)).graph_def
    whole = tf.compat.v1.wrap_function(lambda: tf.import_graph_def(graph_def, name=""), [])
    return lambda values: whole.prune(list(feeds), fetches)(*map(values.get, feeds.values()))


@pytest.mark.parametrize("folder", filter(differentiable, FOLDERS), ids=lambda folder: folder.name)
def test_gradients_against_tensorflows(folder, tf, quick_converters):
    case, source, result = differentiable(folder)
    values = {key: value(folder, tensor) for key, tensor in case["inputs"].items()}
    weights = np.random.default_rng(0).normal(size=case["outputs"][result]["shape"])
    model = pytf.TFModel(model_in(folder), tags=case.get("tags"), signature=case.get("signature"))
    tensors, stock = (
        tf.nest.map_structure(tf.constant, values),
        stock_function(tf, model_in(folder), case),
    )
    try:
        with tf.GradientTape() as tape:
            tape.watch(tensors[source])
            y = stock(tensors)[result]
        expected = tape.gradient(y, tensors[source], tf.cast(weights, y.dtype))
    except LookupError:
        expected = None
    if expected is None:
        with refused("has no gradient|does not depend smoothly", pytf.UnimplementedError):
            model.gradient(values, input=source, output=result)
    else:
        slope, _ = model.gradient(values, input=source, output=result, weights=weights)
        np.testing.assert_allclose(slope, expected, 1e-3, 1e-4 * np.abs(expected).max())


def cell(items):
    return np.fromiter(items, object)


def for_octave(folder, tensors, as_doubles):
    """Strings go as their bytes, and come by SciPy's writer, so that nothing here rests on pytf."""
    rows = []
    for key, tensor in tensors.items():
        array = value(folder, tensor)
        if array.dtype.hasobject:
            array = cell(np.frombuffer(text, np.uint8) for text in array.flat).reshape(array.shape)
        elif as_doubles and np.array_equal(array.astype(float).astype(array.dtype), array):
            array = array.astype(float)
        rows.append(
            {"key": key, "tensor": tensor.get("tensor") or "", "rank": array.ndim, "value": array}
        )
    return cell(rows)


@each_model
def test_from_octave(folder, tmp_path):
    jobs = [
        {
            "route": route,
            "steps": cell(
                {
                    "tags": cell(
                        step.get("tags") or ["serve"] * (model_in(folder).suffix != ".tflite")
                    ),
                    "signature": step.get("signature") or "",
                    "targets": cell(step.get("targets", [])),
                    "inputs": for_octave(folder, step["inputs"], route == "predict"),
                    "outputs": for_octave(folder, step["outputs"], False),
                }
                for step in history
            ),
        }
        for history in histories(folder)
        for route in routes(folder, history)
    ]
    scipy.io.savemat(tmp_path / "jobs.mat", {"jobs": cell(jobs)})
    report = octave(
        'check_corpus (getenv ("MODEL"), load ("jobs.mat").jobs)', tmp_path, MODEL=model_in(folder)
    )
    assert report.stdout == f"{len(jobs)} jobs\n"


def test_models_that_stock_tensorflow_refuses():
    assert pytf.TFModel(model_in(CARE / "serving_half_plus_two_gpu")).predict(2) == 3
    assert pytf.TFModel(model_in(CARE / "magika_h5")).predict(
        np.zeros(1536)
    ).sum() == pytest.approx(1)
    for name, pattern in {
        "foqus_custom_keras": "'mea_column_model'.*CustomObjects",
        "tfdf_adult": "op 'SimpleMLCreateModelResource' is not in this TensorFlow",
        "serving_parse_example_tflite": "op 'ParseExampleV2' is not in this TensorFlow",
    }.items():
        with refused(pattern):
            pytf.TFModel(model_in(CARE / name))
    boosted = pytf.TFModel(model_in(CARE / "tfx_taxi_transform_tf1_boosted"), tags="transform")
    with refused("op 'BoostedTreesBucketize' is not in this TensorFlow"):
        boosted.predict(
            {p.key: [["a"]] if p.type == "TF_STRING" else [[1]] for p in boosted.inputs}
        )


REFUSALS = {
    "keras1_dense": "Keras 1.*To convert it",
    "tflite_flex_lstm": "Select TF .Flex.*ask for the SavedModel",
}
# These have bytecode of one Python or another, so their code is given.
LAMBDAS = """
import tensorflow as tf
def lambda_(t): return tf.square(t)
def lambda_2(t): return t * 2 + 1
"""


@pytest.mark.parametrize(
    "folder", sorted(p.parent for p in AS_SENT.glob("*/case.npz")), ids=lambda p: p.name
)
def test_models_as_they_are_sent(folder, tmp_path, quick_converters):
    case, refusal = arrays_in(folder / "case.npz"), REFUSALS.get(folder.name)
    if refusal:
        with refused(refusal):
            pytf.TFModel(folder)
        if HAS_OCTAVE:
            octave(f'refused (@() TFModel (getenv ("MODEL")), "{refusal}")', MODEL=folder)
        return
    custom = ""
    if folder.name.startswith("lambda"):
        (custom := tmp_path / "lambdas.py").write_text(LAMBDAS)
    x = case["x"] if "x" in case else np.split(case["values"], case["splits"][1:-1])
    y = [case[key] for key in sorted(case) if key == "y" or ("y" not in case and key[0] == "y")]
    results = pytf.TFModel(folder, custom_objects=custom).predict(x)
    for result, right in zip(results if len(y) > 1 else [results], y, strict=True):
        np.testing.assert_allclose(result, right, atol=1e-5)
    scipy.io.savemat(tmp_path / "case.mat", {"x": x if "x" in case else cell(x), "y": cell(y)})
    code = """
      load case.mat
      results = cell (size (y));
      [results{:}] = TFModel (getenv ("MODEL"), "CustomObjects", getenv ("CUSTOM")).predict (x);
      assert (results, y, 1e-5);
    """
    if HAS_OCTAVE:
        octave(code, tmp_path, MODEL=folder, CUSTOM=custom)
