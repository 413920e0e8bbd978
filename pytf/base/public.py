"""What makes a class or function public: errors that name it, and objects that can be released."""

import functools
import re
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast

from pytf.base.errors import Error, FailedPreconditionError, as_error
from pytf.base.system import processes

Function = TypeVar("Function", bound=Callable[..., Any])
Inner = TypeVar("Inner")
Public = TypeVar("Public", bound="Object[Any]")

_live: "weakref.WeakSet[Object[Any]]" = weakref.WeakSet()
# In a forked child: what its parent's objects held, which must never be freed there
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


def _from(label: str, error: Error) -> Error:
    error.where = label
    return error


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
            # An error in a local variable would be in a cycle that keeps the arguments alive.
            raise _from(label, as_error(problem)) from None

    return cast(Function, call)


def options_start(count: Callable[[Any, list[Any]], int]) -> Callable[[Function], Function]:
    """Say how many of a method's Octave arguments come before its Name/Value options.

    This is needed only where the signature leaves it open. `count` gets the method's object and
    the arguments. It keeps a string input from being taken for the option that it spells.
    """

    def mark(method: Function) -> Function:
        method.__dict__["options_start"] = count
        return method

    return mark


class Object(Generic[Inner]):
    """The base of the public classes. Each checks its arguments, and leaves the work to `_inner`.

    Releasing an object empties it. Its inner object is then freed with its last reference, so a
    call under way in another thread ends safely.
    """

    _inner: Inner
    # Why the object can no longer be used, if it cannot
    _gone = ""

    def __init_subclass__(cls) -> None:
        """Make the errors of each public member start with its name."""
        super().__init_subclass__()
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


def inner_of(public: Object[Inner]) -> Inner:
    """Raises if the object has been released. None, if its class keeps no inner object."""
    return cast(Inner, getattr(public, "_inner", None))


def held_by(value: object, kind: type[Inner]) -> Inner | None:
    """The inner object, if a user's value is a public object that holds one of this kind."""
    inner = inner_of(value) if isinstance(value, Object) else None
    return inner if isinstance(inner, kind) else None


def wrapped(kind: type[Public], inner: object, earlier: Public | None = None) -> Public:
    """A public object for an inner one: `earlier` if that is not yet released, or a new one."""
    if earlier is None or "_inner" not in vars(earlier):
        earlier = kind.__new__(kind)
        vars(earlier)["_inner"] = inner
    return earlier


def release_all() -> None:
    for live in list(_live):
        live.close()


@processes.after_fork
def _disown_inherited() -> None:
    for live in list(_live):
        _inherited.append(live.__dict__)
        live.__dict__ = {
            "_gone": "belongs to the parent of this forked process; load the model here, "
            "pass it as an argument, or use pytf.share"
        }
