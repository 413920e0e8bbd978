"""Each way of installing the committed tree, used away from the checkout."""

import re
import sys

import pytest
from support import OCTAVE, ROOT, octave, succeeded

pytestmark = pytest.mark.install
MAIN_JOB = "assert (TFModel (__tf_test_model__ ()).predict ([1 2 3]), single ([3 7 13]));"
BOTH_LANGUAGES = """
import pytf
model = pytf.TFModel(pytf.sample_model())
assert "site-packages" in pytf.__file__
with pytf.octave() as octave:
    assert octave.predict(model, [1, 2, 3]).tolist() == [[3, 7, 13]]
"""


@pytest.fixture(autouse=True)
def new_user(tmp_path, monkeypatch):
    """An Octave whose packages and data are in the test's folder, even if it runs as root."""
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.delenv("PYTF_PYTHON")
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".octaverc").write_text(
        f'pkg prefix "{tmp_path}/pkg" "{tmp_path}/pkg"; pkg local_list "{tmp_path}/list"; pkg global_list "{tmp_path}/list";'
    )


def installed_octave(code, **options):
    return succeeded([OCTAVE, "--quiet", "--no-history", "--eval", code], **options)


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_pip(tmp_path, route):
    source = f"git+file://{ROOT}"
    if route == "wheel":
        succeeded([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT])
        (source,) = tmp_path.glob("*.whl")
    tools = tmp_path / "an env é" / "bin"
    succeeded([sys.executable, "-m", "venv", tools.parent])
    succeeded([tools / "python", "-m", "pip", "install", source], timeout=1500)
    succeeded([tools / "python", "-c", BOTH_LANGUAGES])
    assert "No problems" in succeeded([tools / "pytf", "doctor"]).stdout
    succeeded([tools / "pytf", "install-octave"])
    assert str(tools) in installed_octave(f"pkg load pytf; {MAIN_JOB} pytf.doctor ()").stdout


def test_pkg_install(tmp_path):
    succeeded(
        ["git", "-C", ROOT, "archive", "--prefix=pytf/", "-o", tmp_path / "pytf.tar.gz", "HEAD"]
    )
    assert installed_octave("pkg install pytf.tar.gz; pkg load pytf").stderr == ""
    octave(
        'source .octaverc; pkg load pytf; refused (@() TF_Graph (), "pytf.setup")',
        tmp_path,
        shims=None,
    )
    installed_octave(f"pkg load pytf; pytf.setup (); {MAIN_JOB}", timeout=1500)
    tour = installed_octave(f"""
      pkg load pytf
      pkg describe -verbose pytf
      help TFModel.predict
      help pytf.doctor
      demo TFModel
      pkg test pytf
      pkg load pytf
      model = TFModel (__tf_test_model__ ()); core = pytf.doctor ().Pid;
      pkg unload pytf
      assert (kill (core, 0) != 0);
      clear model
      pkg load pytf
      {MAIN_JOB}
      pkg unload pytf
      pkg uninstall pytf
    """).stdout
    for expected in ("TF_Session", "BatchSize", "Problems", "3    7   13", r"PASS +16\s+FAIL +0"):
        assert re.search(expected, tour), tour
    assert not list((tmp_path / "pkg").iterdir())
