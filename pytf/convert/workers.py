"""The processes in which converters run.

Importing TensorFlow takes longer than most conversions, so a process waits a while for the next.
"""

import atexit
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from pytf.base import caller
from pytf.base.system import processes
from pytf.binding.library import ENVIRONMENT as LIBRARY_ENVIRONMENT

_IDLE_SECONDS, _POLL_SECONDS = 60, 0.02
_ENVIRONMENT = {
    # With a GPU in sight, Keras would write cuDNN ops that a CPU cannot run.
    "CUDA_VISIBLE_DEVICES": "",
    "KERAS_BACKEND": "tensorflow",
    # The user's own keras.json would change the defaults that a file relies on.
    "KERAS_HOME": os.devnull,
    "ORT_DISABLE_TELEMETRY": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}


def _environment() -> dict[str, str]:
    """Loading TensorFlow's library sets some variables. That must not cost a waiting process."""
    return LIBRARY_ENVIRONMENT | os.environ | _ENVIRONMENT


class Worker:
    """One process. `is_legacy` says whether its `tf.keras` is Keras 2."""

    def __init__(self, is_legacy: bool) -> None:
        self.is_legacy, self.environment = is_legacy, _environment()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the process)
        self._process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("child.py")],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            env=self.environment | {"TF_USE_LEGACY_KERAS": str(int(is_legacy))},
        )
        self.timer = threading.Timer(0, int)

    @property
    def status(self) -> int | None:
        """None while it runs."""
        return self._process.poll()

    def work(self, script: str, folder: Path, settings: dict[str, Any]) -> bool:
        """Returns whether the job came to its end."""
        # The process deletes it. On Windows, a file that it made might still be open.
        (marker := folder / "busy").touch()
        jobs = self._process.stdin
        assert jobs
        job = [script, str(folder), settings, "", str(marker.absolute())]
        with contextlib.suppress(OSError):  # The current folder is gone.
            job[3] = os.getcwd()
        with contextlib.suppress(OSError):  # It has crashed already.
            jobs.write(json.dumps(job).encode() + b"\n")
            jobs.flush()
        while os.path.exists(marker):
            if self.status is not None:
                return False
            caller.checkpoint()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_POLL_SECONDS)
        return True

    def log(self) -> str:
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    def end(self) -> None:
        with contextlib.suppress(OSError), self._log, self._process:
            self._process.kill()


# At most one. Taking it is one step, so no lock is needed.
_idle: list[Worker] = []
# In a forked child: its parent's, which it must leave alone
_inherited: list[Worker] = []


def _taken() -> Worker | None:
    with contextlib.suppress(IndexError):
        (worker := _idle.pop()).timer.cancel()
        return worker
    return None


@atexit.register
def dismiss() -> None:
    """End the process that waits for work, if there is one."""
    if worker := _taken():
        worker.end()


def hire(library: str | None) -> Worker:
    """One that suits this Keras, if the job needs any."""
    if worker := _taken():
        suits = library is None or worker.is_legacy == (library == "tf_keras")
        if suits and worker.environment == _environment() and worker.status is None:
            return worker
        worker.end()
    return Worker(library == "tf_keras")


def keep(worker: Worker) -> None:
    dismiss()
    worker.timer = threading.Timer(_IDLE_SECONDS, dismiss)
    worker.timer.daemon = True
    _idle.append(worker)
    worker.timer.start()


@processes.after_fork
def _disown() -> None:
    _inherited.extend(_idle)
    _idle.clear()
