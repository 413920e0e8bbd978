"""Make an environment with uv: `python3 bootstrap.py FOLDER [--python PROGRAM] ARGUMENT...`.

The arguments go to `uv pip install`. Octave's `pytf.setup` and the Makefile run this with whatever
Python they find, so it works on Python 3.6, and imports nothing of pytf's.
"""

import argparse
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def _run(words: "list[object]", failure: str, folder: "Path | None" = None) -> None:
    try:
        subprocess.run([str(word) for word in words], check=True, cwd=folder)
    except (OSError, subprocess.CalledProcessError):
        sys.exit(failure)


def _has(module: str) -> bool:
    # The folder that a removed package leaves is found too, but has no origin.
    return bool(getattr(importlib.util.find_spec(module), "origin", None))


def _fetched_uv(scratch: Path) -> Path:
    print("Fetching uv, which finds a Python and installs packages", flush=True)
    failure = "uv could not be fetched; install uv, or pip for this Python, and try again"
    pip: list[object]
    if _has("pip"):
        pip = [sys.executable, "-m", "pip"]
    elif _has("ensurepip"):
        _run([sys.executable, "-m", "venv", scratch / "pip"], failure)
        pip = [min(scratch.glob("pip/[bS]*/python*")), "-m", "pip"]
    else:
        # Only Debian and its kin leave out both. Unpacking their pip needs no privileges.
        _run(["apt-get", "download", "-qq", "python3-pip-whl"], failure, scratch)
        _run(["dpkg-deb", "--extract", next(scratch.glob("*.deb")), scratch], failure)
        pip = [sys.executable, next(scratch.rglob("pip-*.whl")) / "pip"]
    options: list[object] = ["install", "--quiet", "--only-binary=:all:", "--no-user", "--target"]
    # An old Python's own pip may not know the kind of wheel that uv comes in.
    _run([*pip, *options, scratch / "newer", "pip"], failure)
    # uv is a program of its own, so the Python that its wheel asks for does not matter.
    pip = [sys.executable, scratch / "newer" / "pip"]
    _run([*pip, *options, scratch / "uv", "--ignore-requires-python", "uv"], failure)
    return min(scratch.glob("uv/[bS]*/uv*"))


def main() -> None:
    # Octave may see only the standard output.
    os.dup2(1, 2)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", help="default: any that pytf supports, downloaded if need be")
    given, for_install = parser.parse_known_args()
    project = (Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8")
    supported = re.findall('requires-python = "(.+)"', project)[0]
    python = shutil.which(given.python) or given.python if given.python else supported
    folder = given.folder.absolute()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".pytf-", dir=folder.parent) as scratch:
        uv = shutil.which("uv") or _fetched_uv(Path(scratch))
        # Otherwise gigabytes would stay in uv's cache after the environment is deleted.
        os.environ.setdefault("UV_CACHE_DIR", os.path.join(scratch, "cache"))
        # Seeding adds pip, which pytf's messages about missing packages rely on.
        _run(
            [uv, "venv", "--no-project", "--seed", "--allow-existing", "--python", python, folder],
            f"no environment could be made with Python {python}; install a Python {supported}",
        )
        # Where Python may not write its bytecode, each conversion would take three times as long.
        _run(
            [uv, "pip", "install", "--compile-bytecode", "--python", folder, *for_install],
            "the packages could not be installed, for the reason above",
        )
    (folder / "complete").touch()


if __name__ == "__main__":
    main()
