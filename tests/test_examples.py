import re
import sys

import numpy as np
import pytest
import scipy.io
from support import ROOT, octave, succeeded

EXAMPLES = ROOT / "examples"


def printed(script, folder):
    # Drawing needs a graphics toolkit, and is left to `make pictures`.
    code = f'addpath ("{EXAMPLES}"); available_graphics_toolkits = @() {{}}; {script}'
    return octave(code, folder, PYTF_EXAMPLES=folder).stdout


def numbers(text):
    return [float(number) for number in re.findall(r"\d+\.?\d*", text)]


def test_the_digits(tmp_path):
    import keras

    succeeded([sys.executable, EXAMPLES / "train_digits.py", tmp_path / "digits"])
    demo = succeeded([sys.executable, EXAMPLES / "demo.py"], {"PYTF_EXAMPLES": tmp_path})
    in_python, in_octave = re.findall(r"([\d.]+)% of 450", demo.stdout)
    assert float(in_python) == float(in_octave) > 96
    assert demo.stdout.endswith("both: True\n") and demo.stderr == ""
    read, true = printed("saliency", tmp_path).splitlines()
    assert numbers(read) == numbers(true)
    assert numbers(printed("grad_cam", tmp_path)) == [6, 6, 6, 1]
    before, after = numbers(printed("fine_tune", tmp_path))
    assert before < 70 and after > 88
    data = scipy.io.loadmat(tmp_path / "digits" / "test.mat")
    sent_back = keras.models.load_model(tmp_path / "digits" / "tuned.keras")
    guesses = np.argmax(sent_back(np.roll(data["images"], 1, 2)[350:, ..., None]), 1)
    assert np.sum(guesses == data["labels"][350:, 0]) == after


def test_the_surrogates(tmp_path):
    succeeded([sys.executable, EXAMPLES / "train_surrogates.py", tmp_path])
    single, differences, exact = map(numbers, printed("fit_inputs", tmp_path).splitlines())
    right = pytest.approx([0.7, 0.4, 0.6, 0.3], abs=0.05)
    assert exact[:4] == right and differences[:4] == right and single[:4] != right
    assert exact[4] < differences[4]
    with_scipy = succeeded(
        [sys.executable, EXAMPLES / "fit_inputs.py"], {"PYTF_EXAMPLES": tmp_path}
    )
    assert list(map(numbers, with_scipy.stdout.splitlines())) == [right, right]
    measured, filtered = numbers(printed("kalman", tmp_path))
    assert filtered < measured / 3
    assert numbers(printed("vector_field", tmp_path))[0] < 0.1


def test_training_in_octave_alone(tmp_path):
    assert numbers(printed("train_network", tmp_path))[1] < 0.001


def test_handing_a_session_over():
    assert (
        succeeded([sys.executable, EXAMPLES / "hand_over.py"]).stdout
        == "before: [[1. 1. 1.]]\nafter:  [[0. 0. 0.]]\n"
    )
