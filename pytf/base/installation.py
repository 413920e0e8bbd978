"""Where pytf's own files are, and what is installed beside it."""

import functools
import importlib.util
import re
import shutil
import sys
from pathlib import Path

from pytf.base.errors import FailedPreconditionError
from pytf.base.system.processes import command_line

PACKAGE = Path(__file__).resolve().parents[1]
_IN_WHEEL = PACKAGE / "octave_package"
OCTAVE_PACKAGE = _IN_WHEEL if _IN_WHEEL.is_dir() else PACKAGE.parent

# Each extra's modules, with the distributions that bring them.
EXTRAS = {
    "keras2": {"tf_keras": "tf-keras"},
    "litert": {"ai_edge_litert": "ai-edge-litert"},
    "onnx": {"onnxruntime": "onnxruntime", "tf2onnx": "tf2onnx"},
    "dask": {"distributed": "distributed"},
}
# Each of these distributions fills the folder `tensorflow`, so only one may be installed.
TENSORFLOWS = ("tensorflow-cpu", "tensorflow-rocm", "tf-nightly", "tf-nightly-cpu", "tensorflow")


def version() -> str:
    return re.findall(r"^Version: (.+)", (OCTAVE_PACKAGE / "DESCRIPTION").read_text(), re.M)[0]


def sample_model() -> str:
    """The folder of a tiny SavedModel: y = x * [2, 3, 4] + [1, 1, 1] for float32 rows x.

    >>> pytf.TFModel(pytf.sample_model()).predict([[1, 2, 3]])
    array([[ 3.,  7., 13.]], dtype=float32)
    """
    return str(PACKAGE / "sample_savedmodel")


@functools.cache
def installed_version(distribution: str) -> str:
    """A distribution's version, or "" if it is not installed."""
    from importlib import metadata

    return next((found.version for found in metadata.distributions(name=distribution)), "")


def tensorflow() -> tuple[str, str]:
    """The name and version of the distribution that supplies TensorFlow. The version may be ""."""
    name = next((name for name in TENSORFLOWS if installed_version(name)), "tensorflow")
    return name, installed_version(name)


def has_extra(extra: str) -> bool:
    return all(importlib.util.find_spec(module) for module in EXTRAS[extra])


def pip_command(action: str, *arguments: str) -> str:
    if importlib.util.find_spec("pip") or not shutil.which("uv"):
        return command_line([sys.executable, "-m", "pip", action, *arguments])
    return command_line(["uv", "pip", action, *arguments, "--python", sys.executable])


def install_command(*requirements: str) -> str:
    """The command that installs these, and leaves the installed TensorFlow as it is."""
    name, found = tensorflow()
    if name != "tensorflow" and requirements == ("tf-keras",):
        # It asks for the distribution `tensorflow`, which would be written over this one.
        return pip_command("install", "--no-deps", f"tf-keras=={minor_version(found)}.*")
    return pip_command("install", *requirements, *([f"{name}=={found}"] if found else []))


def minor_version(version: str) -> str:
    return ".".join(version.split(".")[:2])


def extra_command(extra: str) -> str:
    return install_command(*EXTRAS[extra].values())


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise FailedPreconditionError(
            f"{purpose} needs the extra '{extra}'; install it with: {extra_command(extra)}"
        )
