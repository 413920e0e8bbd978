import re
import sys

import pytest
from support import ROOT, octave, succeeded

EXAMPLES = ROOT / "examples"


def printed(script, folder):
    # Drawing needs a graphics toolkit, and is left to `make pictures`.
    code = f'addpath ("{EXAMPLES}"); available_graphics_toolkits = @() {{}}; {script}'
    return octave(code, folder, PYTF_EXAMPLES=folder).stdout


def numbers(text):
    return [float(number) for number in re.findall(r"\d+\.?\d*", text)]


def test_the_demo_and_saliency(tmp_path):
    succeeded([sys.executable, EXAMPLES / "train_digits.py", tmp_path / "digits"])
    demo = succeeded([sys.executable, EXAMPLES / "demo.py"], {"PYTF_EXAMPLES": tmp_path})
    in_python, in_octave = re.findall(r"([\d.]+)% of 450", demo.stdout)
    assert float(in_python) == float(in_octave) > 96
    assert demo.stdout.endswith("both: True\n") and demo.stderr == ""
    read, true = printed("saliency", tmp_path).splitlines()
    assert numbers(read) == numbers(true)


def test_the_surrogates(tmp_path):
    succeeded([sys.executable, EXAMPLES / "train_surrogates.py", tmp_path])
    differences, exact = map(numbers, printed("fit_inputs", tmp_path).splitlines())
    assert exact[:4] == pytest.approx([0.7, 0.4, 0.6, 0.3], abs=0.05) == differences[:4]
    assert exact[4] < differences[4]
    assert numbers(printed("vector_field", tmp_path))[0] < 0.1


def test_training_in_octave_alone(tmp_path):
    assert numbers(printed("train_network", tmp_path))[1] < 0.001


def test_handing_a_session_over():
    assert (
        succeeded([sys.executable, EXAMPLES / "hand_over.py"]).stdout
        == "before: [[1. 1. 1.]]\nafter:  [[0. 0. 0.]]\n"
    )
