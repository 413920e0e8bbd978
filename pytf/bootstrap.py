"""Make an environment with pytf's dependencies: `python3 bootstrap.py FOLDER`.

Octave's `pytf.setup` runs this with whatever Python it finds, so it imports nothing of pytf's.
"""

import subprocess
import sys
from pathlib import Path


def requirements() -> "list[str]":
    import tomllib

    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    in_all = extras["all"][0].removeprefix("pytf[").removesuffix("]").split(",")
    return project["dependencies"] + [needed for extra in in_all for needed in extras[extra]]


def main(folder: Path) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"{sys.executable} is older than Python 3.11")
    print(f"Installing TensorFlow and the rest (about 3 GB) in {folder}", flush=True)
    (folder / "complete").unlink(missing_ok=True)
    pip = [str(folder / "bin" / "python"), "-m", "pip", "install", "--quiet"]
    for command in ([sys.executable, "-m", "venv", str(folder)], pip + requirements()):
        if subprocess.run(command).returncode:
            sys.exit(1)
    (folder / "complete").touch()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
