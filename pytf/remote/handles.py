"""The objects that the far end of a link holds, by number."""

import itertools
import threading
import time
from typing import Any
from weakref import WeakKeyDictionary

from pytf.base.errors import FailedPreconditionError

# They start from the clock, so that no core gives out a number that an earlier one did.
_numbers = itertools.count(time.time_ns() // 1000)


class Handles:
    """An object has one number, however many times it is handed out."""

    def __init__(self) -> None:
        self._objects: dict[int, Any] = {}
        self._numbers: WeakKeyDictionary[Any, int] = WeakKeyDictionary()
        self._holders: dict[int, int] = {}
        self._lock = threading.Lock()

    def hand_out(self, target: Any) -> tuple[int, str]:
        """The object's number, and the name of its class."""
        with self._lock:
            number = self._numbers.setdefault(target, next(_numbers))
            self._objects[number] = target
            self._holders[number] = self._holders.get(number, 0) + 1
        return number, target.__class__.__name__

    def get(self, number: int) -> Any:
        try:
            return self._objects[number]
        except KeyError:
            raise FailedPreconditionError(
                "the object is gone, as its core has ended or been reset; make or load it again"
                if number
                else "the object has been released"
            ) from None

    def release(self, number: int) -> None:
        with self._lock:
            if number not in self._holders:
                return
            self._holders[number] -= 1
            if self._holders[number]:
                return
            last_reference = self._objects.pop(number)
            del self._holders[number]
        # Freeing a session can take a while, so it happens here, outside the lock.
        del last_reference

    def clear(self) -> None:
        with self._lock:
            self._objects, self._numbers, self._holders = {}, WeakKeyDictionary(), {}
