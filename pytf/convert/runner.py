"""Running a converter in a subprocess."""

import contextlib
import importlib
import json
import re
import traceback
from pathlib import Path
from typing import Any

from pytf.base import caller
from pytf.base.errors import BY_CODE, Error, InternalError, InvalidArgumentError
from pytf.base.system import processes
from pytf.convert import cache, workers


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
    (folder / "given").write_bytes(given)
    # Code of the user's or of the file's may change anything, and the doctor tries a fresh start.
    is_own = bool(settings.get("custom") or settings.get("trusted")) or script == "trial"
    library = settings.get("library")
    worker = workers.Worker(library == "tf_keras") if is_own else workers.hire(library)
    try:
        if not worker.work(script, folder, settings):
            reason = f"the converter crashed ({processes.cause_of_end(worker.status or 0)})"
            raise _with_log(InternalError, reason, worker.log())
        collect(folder)
    except BaseException:
        worker.end()
        raise
    if is_own:
        worker.end()
    else:
        workers.keep(worker)


def collect(folder: Path) -> None:
    """Tidy up after a converter, and raise its error if it left one."""
    (folder / "given").unlink()
    if (folder / "error").exists():
        code, reason, log = json.loads((folder / "error").read_bytes())
        (folder / "error").unlink()
        raise _with_log(BY_CODE[code], reason, log) if log else BY_CODE[code](reason)
