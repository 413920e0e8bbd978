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
    "TF_Callable": "session.callable",
    "TF_Function": "graph.function",
    "TF_Graph": "graph.graph",
    "TF_Op": "session.op",
    "TF_Operation": "graph.operation",
    "TF_OperationDescription": "graph.description",
    "TF_Session": "session.session",
    "TF_SessionRunArgs": "session.run_args",
    "TF_Tensor": "session.tensor",
    "attach": "remote.sharing.proxy",
    "doctor": "diagnosis.doctor",
    "example": "model.example",
    "octave": "remote.octave.hosting",
    "reset": "resetting",
    "sample_model": "base.installation",
    "share": "remote.sharing.server",
    "unshare": "remote.sharing.server",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from pytf.base.installation import sample_model as sample_model
    from pytf.diagnosis.doctor import doctor as doctor
    from pytf.graph.description import TF_OperationDescription as TF_OperationDescription
    from pytf.graph.function import TF_Function as TF_Function
    from pytf.graph.graph import TF_Graph as TF_Graph
    from pytf.graph.operation import TF_Operation as TF_Operation
    from pytf.model.example import example as example
    from pytf.model.model import TFModel as TFModel
    from pytf.remote.octave.hosting import octave as octave
    from pytf.remote.sharing.proxy import attach as attach
    from pytf.remote.sharing.server import share as share
    from pytf.remote.sharing.server import unshare as unshare
    from pytf.resetting import reset as reset
    from pytf.session.callable import TF_Callable as TF_Callable
    from pytf.session.op import TF_Op as TF_Op
    from pytf.session.run_args import TF_SessionRunArgs as TF_SessionRunArgs
    from pytf.session.session import TF_Session as TF_Session
    from pytf.session.tensor import TF_Tensor as TF_Tensor


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("pytf.base.installation").version()
    if name not in _HOMES:
        raise AttributeError(f"module 'pytf' has no attribute '{name}'")
    value = globals()[name] = getattr(importlib.import_module(f"pytf.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted([*_HOMES, *(name for name in globals() if name.endswith("Error"))])
