"""Finding and loading the shared library in the tensorflow wheel."""

import contextlib
import ctypes
import functools
import importlib.util
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from pytf.base import requirements
from pytf.base.errors import FailedPreconditionError
from pytf.base.system import files

ENVIRONMENT = {
    # Errors reach the user through statuses; only a fatal one needs the log.
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    # Otherwise the first session's thread count holds for every later one.
    "TF_OVERRIDE_GLOBAL_THREADPOOL": "true",
}
_stderr_lock = threading.RLock()


@functools.cache
def wheel_folder() -> Path:
    spec = importlib.util.find_spec("tensorflow")
    if spec is None or spec.origin is None:
        raise FailedPreconditionError(
            f"TensorFlow is not installed in {sys.executable}; run pytf.setup () in Octave, "
            f"or: {requirements.tensorflow_repair()}"
        )
    return Path(spec.origin).parent


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Drop the banners that native libraries print as they start, which no setting stops."""
    with _stderr_lock, open(os.devnull, "wb") as nowhere:
        original = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)


@functools.cache
def load() -> tuple[ctypes.CDLL, ctypes.PyDLL]:
    """The library twice: for calls that release the GIL, and for quick ones that keep it."""
    path = str(files.tensorflow_library(wheel_folder()))
    for variable, value in ENVIRONMENT.items():
        os.environ.setdefault(variable, value)
    with silenced():
        return ctypes.CDLL(path), ctypes.PyDLL(path)
