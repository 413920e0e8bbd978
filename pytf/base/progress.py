"""Progress bars for whoever is calling."""

from typing import Any

from tqdm.std import TqdmDefaultWriteLock, tqdm

from pytf.base import caller


class _Bar(tqdm):
    """It locks only among threads.

    The usual lock starts a process, and fixes the start method of the user's `multiprocessing`.
    """

    _lock = TqdmDefaultWriteLock.th_lock
    monitor_interval = 0


def bar(total: int, **options: Any) -> Any:
    return _Bar(total=total, file=caller.current(), miniters=1, ascii=True, ncols=78, **options)
