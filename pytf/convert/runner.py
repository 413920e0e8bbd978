"""Running a converter in a subprocess."""

import contextlib
import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

from pytf.base import caller
from pytf.base.errors import BY_CODE, Error, InternalError, InvalidArgumentError
from pytf.base.scratch import Scratch
from pytf.base.system import processes
from pytf.convert import cache

_ENVIRONMENT = {
    # With a GPU in sight, Keras would write cuDNN ops that a CPU cannot run.
    "CUDA_VISIBLE_DEVICES": "",
    "KERAS_BACKEND": "tensorflow",
    "ORT_DISABLE_TELEMETRY": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}


def note(text: str) -> None:
    caller.current().write(f"pytf: {text}\n")


def announce(work: str) -> None:
    note(f"{work}; the result will be cached")


class Failure(Exception):
    """A converter's plain account of an exception, whose own text goes only to the log."""


def log_file() -> Path:
    """The output of the last converter that failed."""
    return cache.cache_folder() / cache.LOG


def convert(script: str, folder: Path, settings: dict[str, object]) -> None:
    """The subprocess's part. If the converter fails, its error is left in the folder."""
    try:
        importlib.import_module(f"pytf.convert.scripts.{script}").convert(folder, **settings)
    except Error as error:
        (folder / "error").write_text(json.dumps([error.code, error.reason, ""]))
    except Exception as problem:
        reason = (
            str(problem) if isinstance(problem, Failure) else "TensorFlow's converter fails on it"
        )
        record = [InvalidArgumentError.code, reason, traceback.format_exc()]
        (folder / "error").write_text(json.dumps(record))


def _with_log(kind: type[Error], reason: str, log: str) -> Error:
    with contextlib.suppress(OSError):
        log_file().parent.mkdir(0o700, parents=True, exist_ok=True)
        log_file().write_text(re.sub(r"\x1b\[[\d;]*m", "", log), "utf-8", "replace")
        reason += f". The details are in '{log_file()}'"
    return kind(reason.replace("?.", "?"))


def run(script: str, folder: Path, given: bytes = b"", /, **settings: Any) -> None:
    """Have the converter `script` fill `folder`. It finds `given` in the file "given"."""
    child = Path(__file__).with_name("child.py")
    (folder / "given").write_bytes(given)
    with tempfile.TemporaryFile() as log, Scratch() as keras_home:
        # The user's own keras.json would change the defaults that a file relies on.
        own = {"KERAS_HOME": str(keras_home)}
        own["TF_USE_LEGACY_KERAS"] = str(int(settings.get("library") == "tf_keras"))
        process = subprocess.Popen(
            [sys.executable, "-P", child, script, folder, json.dumps(settings)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=os.environ | _ENVIRONMENT | own,
        )
        with process:
            try:
                while process.poll() is None:
                    caller.checkpoint()
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(0.1)
            finally:
                process.kill()
        collect(folder)
        if process.returncode:
            log.seek(0)
            reason = f"the converter crashed ({processes.cause_of_end(process.returncode)})"
            raise _with_log(InternalError, reason, log.read().decode(errors="replace"))


def collect(folder: Path) -> None:
    """Tidy up after a converter, and raise its error if it left one."""
    (folder / "given").unlink()
    if (folder / "error").exists():
        code, reason, log = json.loads((folder / "error").read_bytes())
        (folder / "error").unlink()
        raise _with_log(BY_CODE[code], reason, log) if log else BY_CODE[code](reason)
