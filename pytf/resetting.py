"""Starting afresh."""

import ctypes
import gc
import sys

from pytf.base.public import labelled, release_all
from pytf.binding import eager
from pytf.remote.sharing import server


def give_back_memory() -> None:
    gc.collect()
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)


@labelled
def reset() -> None:
    """Release every pytf object in this process, stop all sharing, and free their memory.

    >>> model = pytf.TFModel(pytf.sample_model())
    >>> pytf.reset()
    >>> model
    TFModel (released)
    """
    server.unshare_all()
    release_all()
    eager.discard_context()
    give_back_memory()
