"""Where pytf's own files are, and what is installed beside it."""

import functools
import importlib.util
import re
import shlex
import sys
from pathlib import Path

from pytf.base.errors import FailedPreconditionError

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


def has_extra(extra: str) -> bool:
    return all(importlib.util.find_spec(module) for module in EXTRAS[extra])


def install_command(*distributions: str) -> str:
    return shlex.join([sys.executable, "-m", "pip", "install", *distributions])


def extra_command(extra: str) -> str:
    # Naming TensorFlow's version keeps pip from replacing it.
    found = installed_version("tensorflow")
    return install_command(*EXTRAS[extra].values(), *([f"tensorflow=={found}"] if found else []))


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise FailedPreconditionError(
            f"{purpose} needs the extra pytf[{extra}]; install it with: {extra_command(extra)}"
        )
