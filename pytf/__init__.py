"""Run TensorFlow models from Python and GNU Octave.

>>> pytf.TFModel(pytf.sample_model()).predict([1, 2, 3])
array([[ 3.,  7., 13.]], dtype=float32)
"""

import importlib
from typing import TYPE_CHECKING, Any

from pytf.base.errors import *  # noqa: F403

# Each name is imported at its first use, so that a program pays only for what it needs.
_HOMES = {
    "TFModel": "model.model",
    "TF_Callable": "runtime.callable",
    "TF_Function": "runtime.function",
    "TF_Graph": "runtime.graph",
    "TF_Op": "runtime.op",
    "TF_Operation": "runtime.operation",
    "TF_OperationDescription": "runtime.description",
    "TF_Session": "runtime.session",
    "TF_SessionRunArgs": "runtime.run_args",
    "TF_Tensor": "runtime.tensor",
    "attach": "link.attaching",
    "doctor": "link.doctor",
    "example": "model.example",
    "octave": "link.hosting",
    "reset": "link.resetting",
    "sample_model": "base.installation",
    "share": "link.sharing",
    "unshare": "link.sharing",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from pytf.base.installation import sample_model as sample_model
    from pytf.link.attaching import attach as attach
    from pytf.link.doctor import doctor as doctor
    from pytf.link.hosting import octave as octave
    from pytf.link.resetting import reset as reset
    from pytf.link.sharing import share as share
    from pytf.link.sharing import unshare as unshare
    from pytf.model.example import example as example
    from pytf.model.model import TFModel as TFModel
    from pytf.runtime.callable import TF_Callable as TF_Callable
    from pytf.runtime.description import TF_OperationDescription as TF_OperationDescription
    from pytf.runtime.function import TF_Function as TF_Function
    from pytf.runtime.graph import TF_Graph as TF_Graph
    from pytf.runtime.op import TF_Op as TF_Op
    from pytf.runtime.operation import TF_Operation as TF_Operation
    from pytf.runtime.run_args import TF_SessionRunArgs as TF_SessionRunArgs
    from pytf.runtime.session import TF_Session as TF_Session
    from pytf.runtime.tensor import TF_Tensor as TF_Tensor


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("pytf.base.installation").version()
    if name not in _HOMES:
        raise AttributeError(f"module 'pytf' has no attribute '{name}'")
    value = globals()[name] = getattr(importlib.import_module(f"pytf.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted([*_HOMES, *(name for name in globals() if name.endswith("Error"))])
