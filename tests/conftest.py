import os
import sys

import filelock
import hypothesis
import pytest
from support import OCTAVE, ROOT, succeeded

import pytf

hypothesis.settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=150
)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def shared_folder(tmp_path_factory):
    """One folder for all of xdist's workers, with a cache of its own."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    os.environ.update(
        PYTF_CACHE=str(folder / "cache"),
        PYTF_PYTHON=sys.executable,
        PYTF_TEST_ZOO=str(folder / "zoo"),
        OCTAVE_EXECUTABLE=OCTAVE,
    )
    return folder


@pytest.fixture(scope="session")
def zoo(shared_folder):
    folder = shared_folder / "zoo"
    with filelock.FileLock(shared_folder / "zoo.lock"):
        if not folder.exists():
            folder.mkdir()
            succeeded([sys.executable, ROOT / "tests" / "zoo.py", folder])
    return folder


@pytest.fixture
def load(zoo):
    return lambda name, **options: pytf.TFModel(zoo / name, **options)


@pytest.fixture
def session():
    return pytf.TF_Session.from_saved_model(pytf.sample_model())


@pytest.fixture
def graph():
    return pytf.TF_Graph()


@pytest.fixture(scope="session")
def tf():
    import tensorflow

    return tensorflow


@pytest.fixture(scope="module")
def oc():
    with pytf.octave() as hosted:
        hosted.addpath(str(ROOT / "tests"), nout=0)
        yield hosted
