"""Running real Octave and Python processes from the tests."""

import json
import os
import subprocess
import sys
import time
import tomllib
import zipfile
from pathlib import Path

import h5py
import numpy as np
import psutil
import pytest

import pytf
from pytf.convert import runner
from pytf.formats import opening
from pytf.formats.options import Options
from pytf.formats.signature import signatures_of
from pytf.model import chosen_names
from pytf.model.engines import optimizing
from pytf.model.engines.frozen_copy import FrozenCopy
from pytf.model.live_signature import LiveSignature

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OCTAVE = os.environ.get("OCTAVE_EXECUTABLE", "octave-cli")
IS_WINDOWS = sys.platform == "win32"
HAS_OCTAVE = not IS_WINDOWS
USES_PIPES = os.environ.get("PYTF_TRANSPORT") == "pipes"
IN_SUBPROCESS = runner.run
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
    return pytest.raises(kind or pytf.Error, match=pattern)


def convert_here(script, folder, given=b"", /, **settings):
    """What `pytf.convert.runner.run` does, without the subprocess."""
    # The user's own code would leave its traces in this process.
    if settings.get("custom"):
        return IN_SUBPROCESS(script, folder, given, **settings)
    (folder / "given").write_bytes(given)
    runner.convert(script, folder, settings)
    runner.collect(folder)


def as_tflite(saved_model):
    import tensorflow as tf

    file = saved_model.with_suffix(".tflite")
    file.write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(saved_model)).convert())
    return file


def bare_engine(name, path, **options):
    """An engine without the check behind which `predict` would hide its wrong results."""
    options = Options(**options)
    with opening.found(path, options) as (kind, model):
        loaded = kind.open(model, options)
    signature = chosen_names.in_graph(
        loaded.session.graph, signatures_of(loaded.meta_graph, b""), options
    )
    copy = FrozenCopy(LiveSignature(loaded.session, signature, loaded.meta_graph))
    return next(iter(optimizing.ENGINES[name](copy).values()))()


def arrays_in(file):
    with np.load(file) as archive:
        return dict(archive)


def edit_keras_file(file, change, version=None):
    """Have `change` alter the file's config in place, and make the file claim this version."""
    if file.suffix == ".h5":
        with h5py.File(file, "r+") as root:
            change(config := json.loads(root.attrs["model_config"]))
            root.attrs.update(
                model_config=json.dumps(config),
                keras_version=version or root.attrs["keras_version"],
            )
        return
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(config := json.loads(members["config.json"]))
    members["config.json"] = json.dumps(config)
    members |= {"metadata.json": json.dumps({"keras_version": version})} if version else {}
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
