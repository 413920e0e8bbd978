"""The converters' process. It reads one job a line, and ends when its input does."""

import importlib
import json
import os
import queue
import sys
import threading
from pathlib import Path

_jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()


def _listen() -> None:
    # The user's code must not read the jobs, so it gets another standard input.
    with open(os.dup(0), "rb") as lines, open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
        for line in lines:
            _jobs.put(line)
    # TensorFlow takes most of a second to shut down.
    os._exit(0)


def main() -> None:
    threading.Thread(target=_listen, daemon=True).start()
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
