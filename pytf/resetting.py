"""Starting afresh."""

from pytf.base.public import labelled, release_all
from pytf.base.system import memory
from pytf.binding import eager
from pytf.convert import workers
from pytf.graph import function
from pytf.remote.sharing import server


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
    workers.dismiss()
    eager.discard_context()
    function.latest_by_name.clear()
    memory.give_back_unused()
