"""Running real Octave and Python processes from the tests."""

import os
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from unittest import mock

import psutil
import pytest

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OCTAVE = os.environ.get("OCTAVE_EXECUTABLE", "octave-cli")
X, Y = "serving_default_x", "StatefulPartitionedCall"


def octave_command(code=None, shims=ROOT / "inst"):
    paths = [word for path in (shims, ROOT / "tests") if path for word in ("--path", str(path))]
    return [
        OCTAVE,
        "--norc",
        "--no-history",
        "--quiet",
        *paths,
        *(["--eval", code] if code else []),
    ]


def finished(command, variables=None, **options):
    environment = os.environ | {name: str(value) for name, value in (variables or {}).items()}
    options = {"timeout": 240, "stdin": subprocess.DEVNULL} | options
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, errors="replace", **options
    )


def succeeded(command, variables=None, **options):
    result = finished(command, variables, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def octave(code, cwd=None, shims=ROOT / "inst", **variables):
    """Run code that must succeed. Keywords become environment variables, for getenv."""
    return succeeded(octave_command(code, shims), variables, cwd=cwd)


def python(code, **variables):
    return succeeded([sys.executable, "-c", code], variables)


def started(command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def refused(pattern, kind=None):
    import pytf

    return pytest.raises(kind or pytf.Error, match=pattern)


def convert_here(script, folder, given=b"", /, **settings):
    """What `pytf.convert.runner.run` does, without the subprocess."""
    from tensorflow.python.framework.ops import _gradient_registry

    from pytf.convert import child, runner

    (folder / "given").write_bytes(given)
    # A new process would know none of the custom gradients of the models that this one has made.
    with mock.patch.dict(_gradient_registry._registry) as known:
        for name in settings.get("custom", ()):
            known.pop(name, None)
        child.convert(script, folder, settings)
    runner.collect(folder)


def as_tflite(saved_model):
    import tensorflow as tf

    file = saved_model.with_suffix(".tflite")
    file.write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(saved_model)).convert())
    return file
