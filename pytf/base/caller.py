"""Who is calling on this thread: Python code in this process, or the far end of a link."""

import sys
import threading

from pytf.base.errors import CancelledError


class Caller:
    """A caller in this process. It also serves as the text stream for notices and progress."""

    # Where relative paths start; "" is this process's current folder.
    folder = ""

    def has_given_up(self) -> bool:
        return False

    def write(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)

    def flush(self) -> None:
        pass

    def isatty(self) -> bool:
        return sys.stderr.isatty() or "ipykernel" in type(sys.stderr).__module__


class _Current(threading.local):
    """Each thread's caller."""

    caller = Caller()


_current = _Current()


def current() -> Caller:
    return _current.caller


def serve(caller: Caller) -> None:
    """Make `caller` the one that this thread works for."""
    _current.caller = caller


def checkpoint() -> None:
    """Stop long work here if the caller no longer waits for it."""
    if _current.caller.has_given_up():
        raise CancelledError("the call was interrupted")
