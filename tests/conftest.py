import importlib
import itertools
import os
import sys
from collections import Counter

import filelock
import hypothesis
import not_on_windows
import pytest
from support import IS_WINDOWS, OCTAVE, ROOT, convert_here, succeeded

import pytf
from pytf.cli.main import main

hypothesis.settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=150
)
hypothesis.settings.load_profile("quick")
collect_ignore = [] if "PYTF_MODELS" in os.environ else ["test_corpus.py"]
collect_ignore += list(not_on_windows.FILES) if IS_WINDOWS else []


def pytest_report_header():
    return f"further models: {os.environ.get('PYTF_MODELS', 'none, as PYTF_MODELS is not set')}"


def pytest_collection_modifyitems(config, items):
    left_out = [item for item in items if IS_WINDOWS and not_on_windows.reason_to_leave_out(item)]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test that cannot run has not passed."""
    report = yield
    if report.skipped:
        report.outcome, report.longrepr = "failed", f"no test may skip: {report.longrepr}"
    return report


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


@pytest.fixture
def quick_converters(monkeypatch):
    """Run the real converters in this process, which spares each the seconds of its imports."""
    monkeypatch.setattr("pytf.convert.runner.run", convert_here)


def pytest_addoption(parser):
    parser.addoption("--models", type=int, default=2, help="how many random Keras models to try")
    parser.addoption("--first-model", type=int, default=0, help="the seed of the first of them")
    parser.addoption(
        "--all-types", action="store_true", help="try each op on every type it may have"
    )


@pytest.fixture
def saved(tf, tmp_path):
    """Saves a function as a SavedModel, given its inputs' specs and the variables that it uses."""
    numbers = itertools.count()

    def save(function, *specs, **parts):
        module, folder = tf.Module(), tmp_path / f"saved{next(numbers)}"
        for name, part in parts.items():
            setattr(module, name, part)
        module.serve = tf.function(function, input_signature=specs, autograph=False)
        tf.saved_model.save(module, folder, signatures=module.serve)
        return folder

    return save


@pytest.fixture(params=["keras", "tf_keras"])
def any_keras(request, quick_converters):
    return importlib.import_module(request.param)


@pytest.fixture
def tf_keras(quick_converters):
    return importlib.import_module("tf_keras")


def pytest_terminal_summary(terminalreporter):
    """Add up what the random models' checks came to."""
    reports = [*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed")]
    counts = [value for r in reports for name, value in r.user_properties if name == "outcomes"]
    if counts:
        terminalreporter.section(f"{len(counts)} random models")
        for outcome, count in sorted(sum(map(Counter, counts), Counter()).items()):
            terminalreporter.line(f"{count:6} {outcome}")


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call
