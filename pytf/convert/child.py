"""The converters' process. It reads one job a line, and ends when its input does."""

import importlib
import json
import os
import queue
import sys
import threading
from pathlib import Path

_jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()


def _listen(source: int) -> None:
    for line in open(source, "rb"):  # noqa: SIM115 (the process ends with it)
        _jobs.put(line)
    # TensorFlow takes most of a second to shut down.
    os._exit(0)


def main() -> None:
    # The user's code must not read the jobs. On Windows, a library would also hang as it loads.
    source = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_listen, args=[source], daemon=True).start()
    # The very pytf that started this, which need not be an installed one.
    sys.path.insert(0, str(Path(__file__).parents[2]))
    runner = importlib.import_module("pytf.convert.runner")
    del sys.path[0]
    while True:
        script, folder, settings, marker = json.loads(_jobs.get())
        runner.convert(script, Path(folder), settings)
        Path(marker).touch()


if __name__ == "__main__":
    main()
