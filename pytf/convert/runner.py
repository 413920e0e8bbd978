"""Running a converter in a subprocess."""

import contextlib
import importlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from pytf.base import caller
from pytf.base.errors import BY_CODE, Error, InternalError, InvalidArgumentError

_ENVIRONMENT = {
    # With a GPU in sight, Keras would write cuDNN ops that a CPU cannot run.
    "CUDA_VISIBLE_DEVICES": "",
    "KERAS_BACKEND": "tensorflow",
    "ORT_DISABLE_TELEMETRY": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_USE_LEGACY_KERAS": "0",
}


def announce(work: str) -> None:
    caller.current().write(f"pytf: {work}; the result will be cached\n")


def convert(script: str, folder: Path, settings: dict[str, object]) -> None:
    """The subprocess's part. If the converter fails, its error is left in the folder."""
    try:
        importlib.import_module(f"pytf.convert.scripts.{script}").convert(folder, **settings)
    except Error as error:
        (folder / "error").write_text(json.dumps([error.code, error.reason]))
    except Exception as problem:
        reason = f"{type(problem).__name__}: {' '.join(str(problem).split())[:400]}"
        (folder / "error").write_text(json.dumps([InvalidArgumentError.code, reason]))


def run(script: str, folder: Path, given: bytes = b"", /, **settings: Any) -> None:
    """Have the converter `script` fill `folder`. It finds `given` in the file "given"."""
    child = Path(__file__).with_name("child.py")
    (folder / "given").write_bytes(given)
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [sys.executable, "-P", child, script, folder, json.dumps(settings)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=os.environ | _ENVIRONMENT,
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
            tail = log.read().decode(errors="replace").strip()[-400:]
            raise InternalError(f"the converter ended with status {process.returncode}: {tail}")


def collect(folder: Path) -> None:
    """Tidy up after a converter, and raise its error if it left one."""
    (folder / "given").unlink()
    if (folder / "error").exists():
        code, reason = json.loads((folder / "error").read_bytes())
        raise BY_CODE[code](reason)
