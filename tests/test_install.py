"""Each way of installing the committed tree, used away from the checkout."""

import os
import re
import sys

import pytest
from support import OCTAVE, ROOT, finished, octave, succeeded

pytestmark = pytest.mark.install
MAIN_JOB = """
  model = TFModel ([getenv("PYTF_TEST_ZOO"), "/linear.keras"]);
  [g, y] = model.gradient ([1 2 3]);
  assert (sum (y), g * [1; 2; 3], 1e-5);
"""
BOTH_LANGUAGES = """
import os, numpy as np, pytf
assert "site-packages" in pytf.__file__
model = pytf.TFModel(os.environ["PYTF_TEST_ZOO"] + "/linear.keras")
g, y = model.gradient([1, 2, 3])
assert np.isclose(g @ [1, 2, 3], y.sum())
with pytf.octave() as octave:
    assert np.allclose(octave.predict(model, [1, 2, 3]), y)
"""


@pytest.fixture(autouse=True)
def new_user(zoo, tmp_path, monkeypatch):
    """A home folder of the test's own, with nothing cached."""
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "PYTF_PYTHON", "PYTF_CACHE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


def installed_octave(code, **options):
    return succeeded([OCTAVE, "--quiet", "--no-history", "--eval", code], **options)


def new_environment(folder, *packages):
    succeeded([sys.executable, "-m", "venv", folder])
    succeeded([folder / "bin" / "python", "-m", "pip", "install", *packages], timeout=1500)
    return folder / "bin"


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_pip(tmp_path, route):
    source = f"git+file://{ROOT}"
    if route == "wheel":
        succeeded([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT])
        (source,) = tmp_path.glob("octave_pytf-*.whl")
    tools = new_environment(tmp_path / "an env é", source)
    succeeded([tools / "python", "-c", BOTH_LANGUAGES])
    assert "No problems" in succeeded([tools / "pytf", "doctor"]).stdout
    assert f"package in {tmp_path}/" in succeeded([tools / "pytf", "install-octave"]).stdout
    assert str(tools) in installed_octave(f"pkg load pytf; {MAIN_JOB} pytf.doctor ()").stdout


def test_beside_tensorflow_cpu(tmp_path):
    """The manual's steps; then the damage that they avoid, and its repair."""
    tools = new_environment(tmp_path / "cpu", "tensorflow-cpu")

    def follow_the_doctor():
        advice = re.findall(r"run:? (/.*)", finished([tools / "pytf", "doctor"]).stdout)
        assert advice
        succeeded(" && ".join(advice), shell=True, timeout=1500)
        report = succeeded([tools / "pytf", "doctor"]).stdout
        assert "keras2, litert, onnx, dask" in report
        assert not re.search(r"(?m)^tensorflow==", succeeded([tools / "pip", "freeze"]).stdout)

    succeeded([tools / "pip", "install", "--no-deps", ROOT])
    follow_the_doctor()
    succeeded([tools / "python", "-c", BOTH_LANGUAGES])
    succeeded([tools / "pip", "install", "tensorflow"], timeout=1500)
    follow_the_doctor()


def test_pkg_install(tmp_path, monkeypatch):
    succeeded(
        ["git", "-C", ROOT, "archive", "--prefix=pytf/", "-o", tmp_path / "pytf.tar.gz", "HEAD"]
    )
    assert installed_octave("pkg install -local pytf.tar.gz; pkg load pytf").stderr == ""
    # The Python under test, without the packages of its environment
    python = os.path.realpath(sys.executable)
    monkeypatch.setenv("PATH", os.pathsep.join([os.path.dirname(python), os.environ["PATH"]]))
    octave('pkg load pytf; refused (@() TF_Graph (), "pytf.setup")', tmp_path, shims=None)
    setup = installed_octave(f"pkg load pytf; pytf.setup (); {MAIN_JOB}", timeout=1500)
    assert "3 GB" in setup.stdout and "+ tensorflow==" in setup.stdout
    tour = installed_octave(f"""
      pkg load pytf
      pkg describe -verbose pytf
      help TFModel.predict
      help pytf.doctor
      demo TFModel
      pkg test pytf
      pkg load pytf
      model = TFModel (pytf.sample_model ()); report = pytf.doctor (); core = report.Pid;
      assert (isempty (report.Problems) && numel (report.Extras) == 4);
      pkg unload pytf
      assert (kill (core, 0) != 0);
      clear model
      pkg load pytf
      {MAIN_JOB}
      pkg unload pytf
      pkg uninstall -local pytf
    """).stdout
    for expected in ("TF_Session", "BatchSize", "Problems", "3    7   13", r"PASS +16\s+FAIL +0"):
        assert re.search(expected, tour), tour
    assert not list(tmp_path.rglob("TFModel.m"))
