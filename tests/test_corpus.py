"""Public models with stock TensorFlow's answers, if PYTF_MODELS names a folder of them.

Each has a folder with `model*`, `cases.json`, `arrays.npz` and, if it has state, `sequence.json`.
"""

import base64
import json
import os
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from support import octave, refused

import pytf

CORPUS = Path(os.environ.get("PYTF_MODELS", "no corpus"))
FOLDERS = sorted(path.parent for path in CORPUS.glob("*/cases.json"))
CARE = CORPUS.with_name("models-that-need-care")
each_model = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def model_in(folder):
    return next(folder.glob("model*"))


def value(folder, tensor):
    if "array" in tensor:
        return np.load(folder / "arrays.npz")[tensor["array"]]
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


@each_model
def test_gradients_against_finite_differences(folder, quick_converters):
    case = max(
        json.loads((folder / "cases.json").read_text()),
        key=lambda c: c.get("signature") == "serving_default",
    )
    smooth = [
        [key for key, t in case[side].items() if "float" in t["dtype"]]
        for side in ("inputs", "outputs")
    ]
    if (
        not all(smooth)
        or ((folder / "sequence.json").exists() and "mnist" not in folder.name)
        or model_in(folder).suffix == ".tflite"
    ):
        pytest.skip("it has state, or no float input and output, or no graph")
    model = pytf.TFModel(model_in(folder), tags=case.get("tags"), signature=case.get("signature"))
    values = {key: value(folder, tensor) for key, tensor in case["inputs"].items()}
    source, result = smooth[0][0], smooth[1][0]
    weights = np.random.default_rng(0).normal(size=case["outputs"][result]["shape"])

    def errors(x):
        """No one step suits every model: a long one meets kinks, and a short one rounding."""
        try:
            slope = model.gradient(
                values | {source: x}, input=source, output=result, weights=weights
            )[0]
        except pytf.UnimplementedError as error:
            pytest.skip(error.reason)
        size = np.linalg.norm(slope.astype(float))
        for step in 10.0 ** np.arange(-7, 2) if size else ():
            ends = [
                model.predict(values | {source: x + s * slope / size})[result]
                for s in (step, -step)
            ]
            yield abs((weights * (ends[0].astype(float) - ends[1])).sum() / (2 * step * size) - 1)

    # At one point or the other, a softmax may be saturated or every ReLU off.
    assert min([*errors(values[source]), *errors(0.01 * values[source] + 0.001)]) < 0.02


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


@pytest.mark.skipif(not CARE.is_dir(), reason="PYTF_MODELS is not set")
def test_models_that_stock_tensorflow_refuses():
    assert pytf.TFModel(model_in(CARE / "serving_half_plus_two_gpu")).predict(2) == 3
    assert pytf.TFModel(model_in(CARE / "magika_h5")).predict(
        np.zeros(1536)
    ).sum() == pytest.approx(1)
    for name, pattern in {
        "foqus_custom_keras": "'mea_column_model'.*model.export",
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
