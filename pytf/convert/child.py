"""The converters' process. It reads one job a line, and ends when its input does."""

import contextlib
import importlib
import json
import os
import queue
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

_jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()


def _listen(source: int) -> None:
    for line in open(source, "rb"):  # noqa: SIM115 (the process ends with it)
        _jobs.put(line)
    # TensorFlow takes most of a second to shut down.
    os._exit(0)


def _work(runner: Any, script: str, folder: Path, settings: Any, current_folder: str) -> None:
    with contextlib.suppress(OSError):
        os.chdir(current_folder)
    # TensorFlow removes its temporary files at exit, but this process is killed.
    with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as tempfile.tempdir:
        runner.convert(script, folder, settings)
    # Windows cannot remove a folder that a process is in.
    os.chdir(sys.prefix)


def main() -> None:
    # The user's code must not read the jobs. On Windows, a library would also hang as it loads.
    source = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_listen, args=[source], daemon=True).start()
    # The very pytf that started this, which need not be an installed one.
    sys.path.insert(0, str(Path(__file__).parents[2]))
    # Ctrl-C at a terminal comes here too, but it is for the parent to act on.
    importlib.import_module("pytf.base.system.processes").ignore_interrupts()
    runner = importlib.import_module("pytf.convert.runner")
    del sys.path[0]
    while True:
        script, folder, settings, current_folder, marker = json.loads(_jobs.get())
        _work(runner, script, Path(folder), settings, current_folder)
        os.remove(marker)


if __name__ == "__main__":
    main()
