"""`pytf doctor` on installations that are damaged in the ways that users' are."""

import importlib.metadata
import re
import sys

import pytest
from support import PROJECT, ROOT, finished, succeeded

from pytf.base import installation

DOCTOR = [sys.executable, "-m", "pytf", "doctor"]
NAME, VERSION = installation.tensorflow()


def problems_with(folder, **distributions):
    """The report when the folder comes first on the path, and lists these as installed."""
    for name, version in distributions.items():
        listing = folder / f"{name}-{version}.dist-info"
        listing.mkdir()
        (listing / "METADATA").write_text(f"Name: {name.replace('_', '-')}\nVersion: {version}\n")
    result = finished(DOCTOR, {"PYTHONPATH": folder})
    assert (result.returncode, result.stderr) == (1, "")
    return "\n".join(re.findall(r"(?m)^Problem: (.*)", result.stdout))


def test_a_sound_installation():
    result = succeeded(DOCTOR)
    assert result.stdout.endswith("No problems found.\n") and result.stderr == ""


def test_two_tensorflows_over_each_other(tmp_path):
    assert re.fullmatch(
        r"tensorflow-cpu 2.20.0 and tensorflow 2.21.0 are installed over each other;.* "
        r"uninstall -y tensorflow-cpu tensorflow && .* install tensorflow-cpu==2.20.0 .*",
        problems_with(tmp_path, tensorflow="2.21.0", tensorflow_cpu="2.20.0"),
    )


@pytest.mark.parametrize(
    ("listed", "pattern"),
    [
        ({"numpy": "2.6.0"}, rf"numpy.*<2.6 \(2.6.0\); run: .* install .numpy.*{NAME}=={VERSION}"),
        ({"tensorflow_cpu": "2.17.0"}, r"2.17.0 is not supported.* install .tensorflow-cpu>=2.18"),
        ({"tf_keras": "2.15.0"}, r"does not go with.* --no-deps '?tf-keras==2.\d+.\*"),
    ],
)
def test_wrong_versions(tmp_path, listed, pattern):
    assert re.search(pattern, problems_with(tmp_path, **listed))


def test_a_converter_that_cannot_start(tmp_path):
    (tmp_path / "absl.py").write_text("raise ImportError('no absl today')")
    assert re.search("the converter.*no absl today.*reinstall", problems_with(tmp_path))


def test_each_damaged_extra_is_named(tmp_path):
    for module in ("onnxruntime", "distributed"):
        (tmp_path / f"{module}.py").write_text("raise OSError('damaged')")
    found = re.findall(r"extra '(\w+)' fails \(.*damaged", problems_with(tmp_path))
    assert found == ["onnx", "dask"]


def test_advice_leaves_tensorflow_cpu_alone(tmp_path):
    (listing := tmp_path / "tensorflow_cpu-2.20.0.dist-info").mkdir()
    (listing / "METADATA").write_text("Name: tensorflow-cpu\nVersion: 2.20.0\n")
    code = "from pytf.base.installation import *; print(*map(extra_command, ['keras2', 'onnx']))"
    advice = succeeded([sys.executable, "-c", code], {"PYTHONPATH": tmp_path}).stdout
    assert (
        re.search(r"--no-deps '?tf-keras==2.20.\*", advice)
        and "tf2onnx tensorflow-cpu==2.20.0" in advice
    )


def test_nothing_invites_installing_the_other_project_called_pytf():
    assert importlib.metadata.version(PROJECT["name"]) and PROJECT["name"] == "octave-pytf"
    files = [ROOT / "README.md", ROOT / "pyproject.toml", *ROOT.glob("doc/pages/*.md")]
    for file in (*files, *ROOT.glob("pytf/**/*.py"), *ROOT.glob("inst/**/*.m")):
        assert not re.search(r"(?<![-\w])pytf\[|pip install\W+pytf", file.read_text("utf-8")), file
