"""What makes a class or function public: labelled errors, release, and a place on the link."""

import functools
import os
import re
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar, cast

from pytf.base.errors import Error, FailedPreconditionError, as_error

Function = TypeVar("Function", bound=Callable[..., Any])

_live: "weakref.WeakSet[Object]" = weakref.WeakSet()
_inherited: list[dict[str, Any]] = []


@functools.cache
def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


@functools.cache
def pascal_case(name: str) -> str:
    return name.title().replace("_", "")


def option(name: str) -> str:
    """An option's name for a message that users of either language will read."""
    return f"{name} ({snake_case(name)}= in Python)"


def labelled(function: Function, label: str = "") -> Function:
    """Make a function's errors pytf errors that start with its name."""
    label = label or f"pytf.{function.__name__}"

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except Error as error:
            error.where = label
            raise
        except (OSError, MemoryError) as problem:
            translated = as_error(problem)
            translated.where = label
            raise translated from None

    return cast(Function, call)


def options_start(count: Callable[[Any, list[Any]], int]) -> Callable[[Function], Function]:
    """Say how many of a method's Octave arguments come before its Name/Value options.

    Only needed where the signature leaves it open. Counting keeps a string input that
    happens to spell an option's name from being taken for one.
    """

    def mark(method: Function) -> Function:
        method.__dict__["options_start"] = count
        return method

    return mark


class Record(dict[str, Any]):
    """A dict whose keys are also attributes. Octave sees a struct with PascalCase fields."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Records(list[Record]):
    """Records with the same keys. Octave sees a struct array, with its fields even if empty."""

    def __init__(self, keys: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        super().__init__(Record(zip(keys, row, strict=True)) for row in rows)
        self.fields = list(keys)


class Fetched(list[Any]):
    """The results of a run. Octave sees a lone one as an array, not as a cell."""


class Gradient(NamedTuple):
    """What `TFModel.gradient` returns. Octave sees a named tuple as several outputs."""

    gradient: Any
    output: Any


class Unsigned(int):
    """An integer that Octave sees as uint64, since a double could not hold it."""


class Object:
    """The base of the public classes.

    Releasing an object empties it. Its native parts are then freed with their last
    reference, so a call under way in another thread ends safely.
    """

    _gone = ""

    def __init_subclass__(cls) -> None:
        for name, member in list(vars(cls).items()):
            label = f"{cls.__name__}.{name}"
            if name == "__init__":
                setattr(cls, name, labelled(member, cls.__name__))
            elif name == "__call__":
                setattr(cls, name, labelled(member, f"{cls.__name__}.call"))
            elif name.startswith("_"):
                continue
            elif isinstance(member, property):
                parts: list[Any] = [f and labelled(f, label) for f in (member.fget, member.fset)]
                setattr(cls, name, property(parts[0], parts[1]))
            elif isinstance(member, classmethod):
                setattr(cls, name, classmethod(labelled(member.__func__, label)))
            else:
                setattr(cls, name, labelled(member, label))

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        self = super().__new__(cls)
        _live.add(self)
        return self

    def close(self) -> None:
        """Release the object. Closing twice is harmless; any other use is then an error.

        >>> with pytf.TF_Graph() as graph:
        ...     pass
        >>> graph
        TF_Graph (released)
        """
        self.__dict__ = {"_gone": "has been released"}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        try:
            return f"{type(self).__name__} {self._summary()}"
        except FailedPreconditionError:
            return f"{type(self).__name__} (released)"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled; see pytf.share")

    def _summary(self) -> str:
        raise NotImplementedError

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if self._gone and name.startswith("_") and not name.endswith("_"):
                raise FailedPreconditionError(f"this {type(self).__name__} {self._gone}")
            raise AttributeError(f"{type(self).__name__} has no attribute '{name}'")


def release_all() -> None:
    for live in list(_live):
        live.close()


def _disown_after_fork() -> None:
    # A child has none of the threads that these objects wait on, to run or to be freed.
    for live in list(_live):
        _inherited.append(live.__dict__)
        live.__dict__ = {
            "_gone": "belongs to the parent of this forked process; load the model here, "
            "pass it as an argument, or use pytf.share"
        }


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_after_fork)
