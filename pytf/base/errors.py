"""The errors that pytf raises: one class for each of TensorFlow's status codes."""

from collections.abc import Iterable
from typing import ClassVar

BY_CODE: dict[int, type["Error"]] = {}


class Error(Exception):
    """The base of every pytf error. `identifier` is the same error's name in Octave."""

    code: ClassVar[int] = 2
    identifier: ClassVar[str] = "pytf:unknown"
    where = ""

    def __init_subclass__(cls, code: int) -> None:
        kind = cls.__name__.removesuffix("Error")
        cls.code, cls.identifier = code, f"pytf:{kind[0].lower()}{kind[1:]}"
        BY_CODE[code] = cls

    @property
    def reason(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}" if self.where else self.reason


# Each is named after its status code, and is for what TensorFlow uses that code for.
# ruff: noqa: D101
# fmt: off
class CancelledError(Error, code=1): ...
class UnknownError(Error, code=2): ...
class InvalidArgumentError(Error, code=3): ...
class DeadlineExceededError(Error, code=4): ...
class NotFoundError(Error, code=5): ...
class AlreadyExistsError(Error, code=6): ...
class PermissionDeniedError(Error, code=7): ...
class ResourceExhaustedError(Error, code=8): ...
class FailedPreconditionError(Error, code=9): ...
class AbortedError(Error, code=10): ...
class OutOfRangeError(Error, code=11): ...
class UnimplementedError(Error, code=12): ...
class InternalError(Error, code=13): ...
class UnavailableError(Error, code=14): ...
class DataLossError(Error, code=15): ...
class UnauthenticatedError(Error, code=16): ...
# fmt: on

_BY_PYTHON_ERROR: dict[type[Exception], type[Error]] = {
    FileNotFoundError: NotFoundError,
    PermissionError: PermissionDeniedError,
    OSError: UnavailableError,
    MemoryError: ResourceExhaustedError,
}


def as_error(problem: Exception) -> Error:
    """The pytf error that stands for any exception."""
    if isinstance(problem, Error):
        return problem
    for python_class, ours in _BY_PYTHON_ERROR.items():
        if isinstance(problem, python_class):
            return ours(str(problem) or "out of memory")
    return InternalError(f"{type(problem).__name__}: {problem}")


def listed(names: Iterable[str], most: int = 20) -> str:
    """Names quoted for a message, cut short if there are many."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return (", ".join(quoted[:most]) or "none") + rest


def not_found(kind: str, name: str, known: Iterable[str]) -> NotFoundError:
    """The error for a wrong name, which says what would work."""
    import difflib

    choices = list(known)
    name = name[:200]
    offer = f"the choices are {listed(choices)}" if choices else "there are none"
    if len(choices) > 20:
        close = difflib.get_close_matches(name, choices, 5)
        close += [c for c in choices if name.lower() in c.lower() and c not in close][:5]
        offer = f"close matches are {listed(close)}" if close else offer
    return NotFoundError(f"no {kind} '{name}'; {offer}")
