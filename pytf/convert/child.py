"""A converter's process: `python child.py SCRIPT FOLDER SETTINGS`."""

import importlib
import json
import os
import sys
import threading
from pathlib import Path


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def main(script: str, folder: Path, settings: str) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # The very pytf that started this, which need not be an installed one.
    sys.path.insert(0, str(Path(__file__).parents[2]))
    runner = importlib.import_module("pytf.convert.runner")
    del sys.path[0]
    runner.convert(script, folder, json.loads(settings))
    # TensorFlow takes most of a second to shut down.
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
